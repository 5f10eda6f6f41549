"""Tables as people and spreadsheets save them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from .errors import InputError
from .text import read_text

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = ",;\t| "
_LINES_ABOVE_HEADER = 100
_SPARE_CELLS = 16
"""How many empty cells a row may have past the named columns, as editing by hand leaves them."""
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "-"]
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Header:
    """The row that names a table's columns."""

    names: list[str]
    line: int
    """Counted from 1."""
    separator: str

    @property
    def keys(self) -> list[str]:
        return [column_key(name) for name in self.names]


def column_key(name: str) -> str:
    """The key under which spellings of one column's name meet.

    >>> column_key(" Trial  Type ")
    'trial_type'
    """
    return "_".join(name.casefold().split())


def _names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def find_header(text: str, fitness: Callable[[list[str]], float], perfect: float = np.inf) -> Header:
    """The first line, with its separator, whose column keys fit best. If none fits at all, the widest.

    The search ends at a line whose fitness is `perfect`.
    """
    best, best_rank = Header([], 1, ","), (-1.0, False, 0)
    for at, line in enumerate(islice(io.StringIO(text, newline=None), _LINES_ABOVE_HEADER), 1):
        for separator in (each for each in _SEPARATORS if each in line or each == ","):
            header = Header(_names(line, separator), at, separator)
            fit = fitness(header.keys)
            # Any sentence splits at its spaces, so they separate only where nothing else does as well.
            rank = (fit, separator != " ", 0 if fit else sum(map(bool, header.names)))
            if rank > best_rank:
                best, best_rank = header, rank
        if best_rank >= (perfect, True):
            break
    return best


def read_table(path: Path | str, required: Sequence[str], expected: Sequence[str] = ()) -> "pd.DataFrame":
    """Cells as stripped text, indexed by line number, under the `column_key` of each column's name.

    The header is the line that names most of the `required` and `expected` columns. `attrs["names"]` has the names
    as the file spells them.
    """
    path = Path(path)
    text = re.sub(r"\r\n?", "\n", read_text(path))
    header = find_header(text, lambda keys: len(set(keys) & {*required, *expected}))
    keys = header.keys
    if missing := [name for name in required if name not in keys]:
        found = ", ".join(filter(None, header.names))[:200] or "none"
        raise InputError(
            f"{path.name} has no column {', '.join(missing)} (found: {found}). "
            f"It needs a header row that names {', '.join(required)}."
        )
    if twice := [key for at, key in enumerate(keys) if key and key in keys[:at]]:
        raise InputError(f"{path.name} has two columns named {twice[0]}. Rename or remove one.")
    try:
        cells = text_cells(text, header)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    # Tables that were joined end to end repeat their header.
    rows = cells.loc[(cells != "").any(axis=1) & (cells != header.names).any(axis=1)]
    table = rows.set_axis(keys, axis=1).loc[:, [bool(key) for key in keys]].astype(str)
    table.attrs["names"] = dict(zip(keys, header.names, strict=True))
    return table


def text_cells(text: str, header: Header) -> "pd.DataFrame":
    """The stripped cells under the header of a text whose lines end in line feeds, indexed by line number."""
    body, width = "".join(text.split("\n", header.line)[header.line :]), len(header.names)
    (cells,) = parse_rows(iter([body]), header, _SPARE_CELLS, len(body) + 2, dtype=object, na_filter=False)
    if len(cells) <= body.count("\n"):  # Some quoted cells hold line breaks.
        breaks = np.array(["".join(row).count("\n") for row in cells.to_numpy()], int)
        cells.index += breaks.cumsum() - breaks
    cells = cells.map(lambda cell: _GUARD.sub(r"\1", cell).strip()) if "'" in body else cells.map(str.strip)
    check_width(cells.iloc[:, width:] != "", header)
    return cells.iloc[1:, :width]


def parse_rows(
    pieces: Iterator[str], header: Header, spare: int, rows_at_once: int, **options: Any
) -> Iterator["pd.DataFrame"]:
    """Parse the text under a header. Rows are indexed by line number, and the header's own line comes as an empty row.

    Columns go by position, with `spare` more than the header names. `options` are those of `pandas.read_csv`.
    """
    import pandas as pd

    # pandas is about 15% faster when it may type each stretch of a column by itself. `numbers` reads such a mix.
    warnings.filterwarnings("ignore", category=pd.errors.DtypeWarning, module=__name__)
    first = next(pieces, "")
    try:
        # The empty line keeps pandas from taking a long first row as the measure of the others.
        chunks: Any = pd.read_csv(
            _PieceReader(chain(["\n", first], pieces)),
            sep=header.separator,
            names=range(len(header.names) + spare),
            # Looking for such spaces makes parsing about 30% slower.
            skipinitialspace=header.separator == " " or f"{header.separator} " in first,
            skip_blank_lines=False,
            chunksize=rows_at_once,
            **options,
        )
        with chunks:
            for rows in chunks:
                rows.index += header.line
                yield rows
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(header.line + int(found[1]) - 1, header) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise InputError(f"Line {header.line + int(found[1])}: a quote is never closed. Close it.") from error
        raise InputError(f"It cannot be read as a table ({error}). Save it again as CSV.") from error


class _PieceReader(io.TextIOBase):
    """Pieces of text as the file that pandas asks for."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = filter(None, pieces)

    def read(self, size: int | None = -1, /) -> str:
        return next(self._pieces, "")


def check_width(spare_filled: "pd.DataFrame", header: Header) -> None:
    """Refuse the first row that has something in a cell past the named columns."""
    if len(lines := spare_filled.index[spare_filled.any(axis=1)]):
        raise _too_wide(lines[0], header)


def _too_wide(line: object, header: Header) -> InputError:
    return InputError(
        f"Line {line} has more cells than the {len(header.names)} column names. Put quotes around any cell that holds "
        f"{header.separator!r}, and do not use commas both as decimal marks and between cells."
    )


def is_missing(column: "pd.Series") -> "pd.Series":
    """Which cells of text are empty, or say so in the manner of some program."""
    return column.str.casefold().isin(_MISSING)


def numbers(column: "pd.Series | pd.DataFrame", at_most: float = np.inf) -> np.ndarray:
    """A column's values, with NaN for an empty cell. The decimal mark may be a point or a comma.

    A cell such as 3,000 is refused as ambiguous, unless the rest of the column or the limit `at_most` settles it.
    """
    import pandas as pd

    assert isinstance(column, pd.Series)  # To a type checker, `table[name]` may be either.
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float)
    if column.dtype == object and (is_text := column.map(type).eq(str)).any() and not is_text.all():
        mixed = column.mask(is_text).to_numpy(float, copy=True)
        mixed[is_text.to_numpy()] = numbers(column.loc[is_text], at_most)
        return mixed
    cells = column.fillna("").astype(str).str.strip()
    text = cells.str.replace("\u2212", "-").str.replace(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|^'", "", regex=True)
    if text.str.contains(",", regex=False).any():
        text = _with_decimal_points(text, at_most)
    values = np.asarray(pd.to_numeric(text, errors="coerce"), float)
    unread = cells.loc[~np.isfinite(values)]
    if len(wrong := unread[~is_missing(unread)]):
        raise InputError(
            f"Line {wrong.index[0]}: {column.name} is {wrong.iloc[0][:50]!r}, which is not a number. "
            "Write one such as 0.5, or leave the cell empty."
        )
    return values


def times(column: "pd.Series") -> np.ndarray:
    """A column of times: dates and times of day as seconds since 1970, and numbers as they are, in whatever unit."""
    import pandas as pd

    if pd.api.types.is_numeric_dtype(column) or not column.head(1000).astype(str).str.contains(r"\d:\d\d:\d").any():
        return numbers(column, at_most=0)
    text = column.fillna("").str.strip().str.replace(",", ".").str.replace(r"^(?=\d\d?:)", "2000-01-01 ", regex=True)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if len(wrong := text[dates.isna() & ~is_missing(text)]):
        raise InputError(
            f"Line {wrong.index[0]}: {column.name} is {wrong.iloc[0][:50]!r}, which is not a time like "
            "2024-01-31 10:00:00.250. Use the file as it was recorded, since spreadsheets rewrite dates."
        )
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _with_decimal_points(text: "pd.Series", at_most: float) -> "pd.Series":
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
    if commas.str.replace(",", "").astype(float).abs().max() > at_most:
        return text.str.replace(",", ".", regex=False)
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
_GUARD = re.compile(_FORMULA.pattern.replace("(?=", "'(?=", 1))
"""The apostrophe that `write_csv` puts before what looks like a formula, and that `read_table` takes away again."""
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _inert(cell: Any) -> Any:
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell) else cell
