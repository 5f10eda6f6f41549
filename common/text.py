"""Text files as Windows, editors and spreadsheets save them."""

import re
import tomllib
from pathlib import Path
from typing import Any, TextIO

from ..schema.limits import MAX_TEXT_BYTES
from .errors import InputError, NotFoundError

_STRAIGHT_QUOTES = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u00a0\u2212", '"""\'\' -')


def decode(data: bytes) -> str:
    """UTF-16 if it has a byte order mark, UTF-8 if it is valid as that, and otherwise Windows-1252."""
    from ftfy import guess_bytes

    return guess_bytes(data)[0].removeprefix("\ufeff")


def read_text(path: Path) -> str:
    """The whole of a file that is small enough to hold, such as a table or a header."""
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path.name} is over {MAX_TEXT_BYTES >> 20} MB, the limit for a table or a header. Split it.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path.name} is a workbook or an archive, not text. Save it as CSV or plain text.")
    try:
        return decode(data)
    except UnicodeError as error:
        raise InputError(f"{path.name} is damaged or cut short ({error}). Save it again.") from error


def open_text(path: Path) -> TextIO:
    """Open a file that may be too long to hold. Its first lines that are not ASCII tell its encoding."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(1 << 16) + file.readline(1 << 16), b"")
        telling = next((lines for lines in stretches if not lines.isascii()), b"")
    if not telling:
        return path.open(encoding="utf-8", errors="replace")
    from ftfy import guess_bytes

    # The zero completes a line feed in UTF-16, and is harmless in the other encodings.
    _, encoding = guess_bytes(telling + b"\0" * (len(telling) % 2))
    return path.open(encoding=encoding, errors="replace")


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, also as a word processor leaves it, with curled quotes and spaces that do not break."""
    text = re.sub(r"\r\n?", "\n", text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(text.translate(_STRAIGHT_QUOTES))
