"""From the columns of a log or of a BIDS events.tsv to the fields of markers."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from ...common.errors import InputError
from ...common.tables import column_key, is_missing, numbers
from ...schema.base import explain
from ...schema.limits import MAX_METADATA_COLUMNS, MAX_METADATA_TEXT
from ...schema.logs import LogColumns
from ...schema.markers import MarkerFields

if TYPE_CHECKING:
    import pandas as pd

Named = dict[str, list[str]]
"""For each field, the keys of the columns that hold it. Only `options` can have several."""

_NUMERIC = ("reward", "position", "rt", "valence", "expected", "rpe")
MARKER_FIELDS = (*_NUMERIC, "options", "choice", "stimulus", "id")
BY_NAME = ("reward", "options", "choice")
"""The fields that a column of the same name holds, unless [log] says otherwise."""
_BY_NAME_WITHOUT_TABLE = ("onset", "stimulus", "rt", "valence", "expected", "rpe")
"""Those that it holds only where there is no [log] at all, since programs use these names for other things too."""
_LONGEST_RT = 30
"""Seconds. A column whose median is above this is in milliseconds, as jsPsych and E-Prime write it."""
_BLANK = ("", "n/a", "null", "nan", "undefined")
"""What is no value even in a column of words, where `none` may name a condition."""
_SPLITTERS: list[Callable[[str], list[str]]] = [
    *(re.compile(separator).split for separator in (r"\|", ";", ",", r"\s+(?:vs\.?\s+)?", "/", "_", "-")),
    list,
]
"""The ways to list options in one cell, down to `AB`."""


def named_keys(columns: LogColumns | None) -> list[str]:
    """The keys of the columns that [log] names."""
    return [key for keys in _given(columns).values() for key in keys]


def name_columns(table: "pd.DataFrame", columns: LogColumns | None) -> Named:
    """Which columns hold which fields: as [log] says, or else by their names."""
    given = _given(columns)
    for field, keys in [*given.items(), ("where", list(map(column_key, columns.where if columns else ())))]:
        if absent := [key for key in keys if key not in table]:
            found = ", ".join(filter(None, table.attrs["names"].values()))[:600] or "none"
            raise InputError(f"It has no column {absent[0]!r}, which [log] gives for {field}. Name one of: {found}.")
    taken = {key for keys in given.values() for key in keys}
    by_name = {field: field for field in (*BY_NAME, *(() if columns else _BY_NAME_WITHOUT_TABLE))}
    if not columns and "rt" not in table:
        by_name["rt"] = "response_time"  # The name in BIDS.
    found = {field: [key] for field, key in by_name.items() if key in table and key not in taken}
    named = {field: keys for field, keys in found.items() if _could_hold(table.loc[:, keys[0]], field)} | given
    return {field: keys for field, keys in named.items() if keys}


def row_fields(table: "pd.DataFrame", named: Named) -> list[dict[str, Any]]:
    """Each row as the fields of a marker, without `event`. The columns that hold no field become `metadata`."""
    values: dict[str, list[Any]] = {}
    for field in (field for field in MARKER_FIELDS if field in named and field != "options"):
        column = _named(table, named[field][0])
        values[field] = _amounts(column, field) if field in _NUMERIC else [_name(cell) for cell in column]
    if "options" in named:
        values["options"] = _options(table, named["options"], values.get("choice", []))
    if "choice" in values:
        offered = values.get("options", [None] * len(table))
        missing = is_missing(_named(table, named["choice"][0]))
        values["choice"] = list(map(_chosen, table.index, values["choice"], offered, missing))

    used = {key for field in MARKER_FIELDS for key in named.get(field, ())}
    own = {table.attrs["names"][key]: _typed(table.loc[:, key]) for key in table if key not in used}
    own = {name: cells for name, cells in own.items() if any(cell is not None for cell in cells)}
    if len(own) > MAX_METADATA_COLUMNS:
        raise InputError(f"It has {len(own)} columns of its own, and the limit is {MAX_METADATA_COLUMNS}. Remove some.")
    rows = []
    for at, line in enumerate(table.index):
        metadata = {name: cells[at] for name, cells in own.items() if cells[at] is not None}
        fields = {field: cells[at] for field, cells in values.items()} | {"metadata": metadata or None}
        try:
            checked = MarkerFields.model_validate(fields | {"event": "feedback"})
        except ValidationError as error:
            raise InputError(f"Line {line}: {explain(error)}. Correct it, or name another column in [log].") from error
        rows.append(checked.model_dump(exclude_none=True, exclude={"event"}))
    return rows


def _given(columns: LogColumns | None) -> Named:
    table = columns.model_dump(exclude_none=True, exclude={"where"}) if columns else {}
    listed = {field: [names] if isinstance(names, str) else names for field, names in table.items()}
    return {field: [column_key(name) for name in names if name] for field, names in listed.items()}


def _could_hold(column: "pd.Series", field: str) -> bool:
    """Whether most cells suit the field. A `valence` of ratings or words is the task's own column."""
    cells = column.loc[~is_missing(column)]
    if field == "valence":
        suits = cells.str.fullmatch(r"[-+\u2212]?1([.,]0*)?")
    elif field in (*_NUMERIC, "onset"):
        suits = cells.str.contains(r"\d|^(?:true|false)$", case=False)
    else:
        suits = ~cells.str.startswith("<") & (cells.str.len() <= 200) | (field == "options")
    return bool(len(cells)) and suits.mean() > 0.5


def _named(table: "pd.DataFrame", key: str) -> "pd.Series":
    """The column under the name that its file gives it, for messages."""
    return table.loc[:, key].rename(table.attrs["names"][key])


def _amounts(column: "pd.Series", field: str) -> list[float | None]:
    # PsychoPy writes a list even of one response time.
    cells = column.str.strip("[]").replace({r"(?i)^true$": "1", r"(?i)^false$": "0"}, regex=True)
    values = numbers(cells)
    known = values[~np.isnan(values)]
    if field == "rt" and len(known):
        # Programs write a negative time where there was no response.
        values = np.where(values < 0, np.nan, values / (1000 if np.median(known) > _LONGEST_RT else 1))
    return [None if np.isnan(value) else int(value) if value.is_integer() else value for value in values.tolist()]


def _name(cell: str) -> str | None:
    """An option or a stimulus without the brackets and quotes of a list, or the decimals that a spreadsheet adds.

    >>> _name("['left']"), _name("2.0"), _name("n/a")
    ('left', '2', None)
    """
    bare = re.sub(r"""^\[(.*)\]$""", r"\1", cell.strip())
    bare = re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", re.sub(r"""^(['"])(.*)\1$""", r"\2", bare))
    return None if bare.casefold() in _BLANK else bare


def _options(table: "pd.DataFrame", keys: list[str], choices: list[str | None]) -> list[list[str] | None]:
    """The options of each row. One column is split in the way that most often finds the choice among them."""
    if len(keys) > 1:
        return [list(filter(None, map(_name, row))) or None for row in table[keys].to_numpy()]
    cells = [re.sub(r"^[\[(](.*)[\])]$", r"\1", cell) if _name(cell) else "" for cell in table[keys[0]]]

    def split(splitter: Callable[[str], list[str]]) -> list[list[str] | None]:
        parts = {cell: list(filter(None, map(_name, splitter(cell)))) or None for cell in set(cells)}
        return [parts[cell] for cell in cells]

    def fitness(rows: list[list[str] | None]) -> tuple[int, bool]:
        found = sum(_among(choice, row) is not None for choice, row in zip(choices, rows, strict=False))
        return found, any(row and len(row) > 1 for row in rows)

    return max(map(split, _SPLITTERS if choices else _SPLITTERS[:3]), key=fitness)


def _among(choice: str | None, options: list[str] | None) -> str | None:
    """The option that a choice names, though a spreadsheet may have changed its case or dropped a plus sign."""
    if not choice or not options:
        return None
    alike = (option for option in options if option.casefold().lstrip("+") == choice.casefold().lstrip("+"))
    return choice if choice in options else next(alike, None)


def _chosen(line: int, choice: str | None, options: list[str] | None, looks_missing: bool) -> str | None:
    if option := _among(choice, options):
        return option
    if choice and options and not looks_missing:
        raise InputError(
            f"Line {line}: the choice {choice[:50]!r} is not among the options {'|'.join(options)[:100]!r}. "
            "Write the options as A|B, and name the choice's column `position` in [log] if it holds an index."
        )
    return None if looks_missing else choice


def _typed(column: "pd.Series") -> list[bool | int | float | str | None]:
    """A column of metadata as booleans or numbers if it is all such, and otherwise as text."""
    cells = [None if cell.casefold() in _BLANK else cell for cell in column.tolist()]
    distinct = set(filter(None, cells))
    if {cell.casefold() for cell in distinct} <= {"true", "false"}:
        return [cell and cell.casefold() == "true" for cell in cells]
    # A code such as 007, or one too long for a float, stays as it is.
    if any(re.search(r"\d", cell) for cell in distinct) and not any(re.fullmatch(r"0\d+|\d{16,}", c) for c in distinct):
        try:
            values = numbers(column)
        except InputError:
            pass
        else:
            kind = int if np.all(np.nan_to_num(values) % 1 == 0) else float
            return [None if np.isnan(value) else kind(value) for value in values.tolist()]
    return [cell and cell[:MAX_METADATA_TEXT] for cell in cells]
