"""Tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from .errors import InputError
from .text import encoding_of, read_text

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 100
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Header:
    names: list[str]
    line: int
    """Counted from 1."""
    separator: str


def column_key(name: str) -> str:
    """
    >>> column_key(" Trial  Type ")
    'trial_type'
    """
    return "_".join(name.casefold().split())


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def find_header(text: str, fitness: Callable[[list[str]], float]) -> Header:
    """The first line, with its separator, whose column keys fit best. Of equally fit lines, the widest."""
    lines = islice(io.StringIO(text, newline=None), _LINES_ABOVE_HEADER)
    headers = [
        Header(_names(line, separator), at, separator) for at, line in enumerate(lines, 1) for separator in _SEPARATORS
    ]

    def rank(header: Header) -> tuple[float, bool, int]:
        fit = fitness([column_key(name) for name in header.names])
        # Any sentence splits at its spaces, so they separate only where nothing else does as well.
        return fit, header.separator != " ", 0 if fit else sum(map(bool, header.names))

    return max(headers, key=rank, default=Header([], 1, ","))


def read_table(path: Path | str, required: Sequence[str]) -> "pd.DataFrame":
    """Cells as stripped text, under case-folded column names, indexed by line number."""
    import pandas as pd

    path = Path(path)
    text = read_text(path)
    header = find_header(text, lambda keys: len(set(keys) & set(required)))
    keys = [column_key(name) for name in header.names]
    if missing := [name for name in required if name not in keys]:
        found = ", ".join(filter(None, header.names))[:200] or "none"
        raise InputError(
            f"{path.name} has no column {', '.join(missing)} (found: {found}). "
            f"It needs a header row that names {', '.join(required)}."
        )
    if twice := [key for at, key in enumerate(keys) if key and key in keys[:at]]:
        raise InputError(f"{path.name} has two columns named {twice[0]}. Rename or remove one.")
    rows = dict(_rows(path, text, header))
    table = pd.DataFrame(list(rows.values()), index=pd.Index(rows, dtype=int), columns=keys, dtype=str)
    return table.loc[:, [bool(key) for key in keys]]


def _rows(path: Path, text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None).readlines()[header.line :]
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    width, line = len(header.names), header.line + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[width:]):
                raise InputError(
                    f"{path.name}, line {line}: {len(cells)} cells under {width} column names. "
                    f"Put quotes around any cell that holds {header.separator!r}."
                )
            if reader.line_num == len(lines) and header.line + reader.line_num > line and row[-1].endswith("\n"):
                raise csv.Error("a quote is never closed")
            # Tables that were joined end to end repeat their header.
            if any(cells) and cells != header.names:
                yield line, cells[:width] + [""] * (width - len(cells))
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path.name}, line {line}: {error}. Check the quotes from there on.") from error


def read_head(path: Path) -> tuple[str, str]:
    """The start of a text file that may be too long to hold, and its encoding."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    encoding = encoding_of(head[: head.rfind(b"\n") // 2 * 2] if len(head) == 1 << 16 else head, path)
    return head.decode(encoding, "replace").removeprefix("\ufeff"), encoding


def numbers(column: "pd.Series | pd.DataFrame") -> np.ndarray:
    """A column's values, with NaN for an empty cell. The decimal mark may be a point or a comma."""
    import pandas as pd

    assert isinstance(column, pd.Series)  # To a type checker, `table[name]` may be either.
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)
    cells = column.fillna("").astype(str).str.strip()
    text = cells.str.replace("\u2212", "-").str.replace(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|^'", "", regex=True)
    if text.str.contains(",", regex=False).any():
        text = _with_decimal_points(text)
    values = np.asarray(pd.to_numeric(text, errors="coerce"), float)
    unread = cells[~np.isfinite(values)]
    if len(wrong := unread[~unread.str.casefold().isin(_MISSING)]):
        raise InputError(
            f"Line {wrong.index[0]}: {column.name} is {wrong.iloc[0][:50]!r}, which is not a number. "
            "Write one such as 0.5, or leave the cell empty."
        )
    return values


def _with_decimal_points(text: "pd.Series") -> "pd.Series":
    """Tell from the whole column whether its commas are decimal marks or group thousands."""
    commas, points = (text.loc[text.str.contains(mark, regex=False)] for mark in ",.")
    if not commas.str.fullmatch(_GROUPED % "," + r"(?:\.\d*)?").all():
        grouped = text.str.fullmatch(_GROUPED % r"\." + r"(?:,\d*)?")
        # A point that cannot be grouping thousands shows that the column mixes both decimal marks.
        if grouped[points.index].all():
            text = text.str.replace(".", "", regex=False)
        return text.str.replace(",", ".", regex=False)
    if len(points) or commas.str.count(",").max() > 1:
        return text.str.replace(",", "", regex=False)
    value = commas.iloc[0]
    raise InputError(
        f"Line {commas.index[0]}: {text.name} is {value!r}, which may mean {value.replace(',', '')} or "
        f"{value.replace(',', '.')}. Save the column with decimal points and no thousands separator."
    )


def write_csv(frame: "pd.DataFrame", target: Path | str | IO[str]) -> None:
    """Write a table, without its index, such that a spreadsheet takes none of its text for a formula."""
    safe = frame.rename(columns=_inert)
    for at, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(at, np.array([_inert(cell) for cell in frame.iloc[:, at]], object))
    safe.to_csv(target, index=False, encoding="utf-8", lineterminator="\n")


_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _inert(cell: Any) -> Any:
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell) else cell
