"""Text files as Windows, editors and spreadsheets save them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..schema.limits import MAX_TEXT_BYTES
from .errors import InputError, NotFoundError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u00a0\u2212", '"""\'\' -')


def encoding_of(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path.name} is not text in a known encoding. Save it as plain text in UTF-8.")
    # The library's own ranking goes by language, and takes short Greek words in UTF-8 for Windows text.
    return min((name for match in matches for name in match.could_be_from_charset), key=_ENCODINGS.index)


def read_text(path: Path) -> str:
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} is over {MAX_TEXT_BYTES >> 20} MB, the limit for a table or a header. Split it.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path.name} is a workbook or an archive, not text. Save it as CSV or plain text.")
    return data.decode(encoding_of(data, path)).removeprefix("\ufeff")


def parse_toml(text: str) -> dict[str, Any]:
    """Also as a word processor leaves it, with curled quotes and spaces that do not break."""
    text = re.sub(r"\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(text.translate(_STRAIGHT_QUOTES))
