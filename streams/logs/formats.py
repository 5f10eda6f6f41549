"""Logs as PsychoPy, E-Prime, jsPsych and Psychtoolbox save them, each brought to one table of text."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import InputError
from ...common.tables import column_key, read_table
from ...common.text import read_text
from ..files.guards import check_matlab, reading

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".tsv", ".txt", ".dlm", ".json", ".mat")
_OWN_FORMATS = {
    ".edat": "Give the .txt file that E-Prime saved beside it, or export it as text from E-DataAid.",
    ".psydat": "Give the .csv file that PsychoPy saved beside it.",
    ".log": "Give a table with a row for each trial, such as the .csv file that PsychoPy saved beside it.",
}
_EPRIME_FRAME = re.compile(r"Level: (\d+)\s+\*\*\* LogFrame Start \*\*\*(.*?)\*\*\* LogFrame End \*\*\*", re.DOTALL)


def read_log_table(path: Path, expected: Sequence[str] = ()) -> "pd.DataFrame":
    """A log as `read_table` gives a table. The column keys in `expected` help to find it among what else is there.

    The index is the line number, or the row's number in a JSON or MATLAB file.
    """
    if remedy := _OWN_FORMATS.get(path.suffix.lower().rstrip("23")):
        raise InputError(f"{path.name} is not a table. {remedy}")
    if path.suffix.lower() == ".mat":
        with reading(path):
            return rows_table(path, enumerate(_matlab_rows(path, expected), 1))
    text = read_text(path)
    if "*** LogFrame Start ***" in text:
        return rows_table(path, _eprime_rows(text))
    if path.suffix.lower() == ".json" or re.match(r"\s*\[\s*\{", text):
        with reading(path):
            return rows_table(path, enumerate(_json_rows(path, text), 1))
    return read_table(path, [], expected)


def _eprime_rows(text: str) -> list[tuple[int, dict[str, str]]]:
    """E-Prime writes a frame when it ends, so a block follows its trials. They take its values, as in E-DataAid."""
    rows: list[tuple[int, dict[str, str]]] = []
    levels: list[int] = []
    line, counted = 1, 0
    for frame in _EPRIME_FRAME.finditer(text):
        line, counted = line + text.count("\n", counted, frame.start()), frame.start()
        level, values = int(frame[1]), dict(re.findall(r"(?m)^[ \t]*([^:\n]+):(.*)", frame[2]))
        first = len(rows)
        while first and levels[first - 1] > level:
            first -= 1
        inner = [(start, values | own) for start, own in rows[first:]] or [(line, values)]
        rows[first:], levels[first:] = inner, [level] * len(inner)
    return rows


def _json_rows(path: Path, text: str) -> list[dict[str, Any]]:
    document = json.loads(text)
    rows = document.get("trials") if isinstance(document, dict) else document
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{path.name} is not a list of trials. Save the data with jsPsych's json() or csv().")
    return rows


def _matlab_rows(path: Path, expected: Sequence[str]) -> list[dict[str, Any]]:
    """The trials of a struct array, or of vectors of one length in a struct or at the top of the file."""
    from pymatreader import read_mat

    def tables(struct: dict[str, Any]) -> Iterable[dict[str, Any]]:
        vectors = {name: value for name, value in struct.items() if isinstance(value, list | np.ndarray)}
        vectors = {name: value for name, value in vectors.items() if len(value) > 1 and not name.startswith("__")}
        for length in {len(value) for value in vectors.values()}:
            yield {name: value for name, value in vectors.items() if len(value) == length}
        for value in struct.values():
            if isinstance(value, dict):
                yield from tables(value)

    check_matlab(path)
    found = list(tables(read_mat(path)))
    if not found:
        raise InputError(f"{path.name} holds no trials in a struct or in vectors. Save them as CSV with writetable.")
    best = max(found, key=lambda table: (len(set(map(column_key, table)) & set(expected)), len(table)))
    return [dict(zip(best, row, strict=True)) for row in zip(*best.values(), strict=True)]


def rows_table(path: Path, numbered: Iterable[tuple[int, dict[str, Any]]]) -> "pd.DataFrame":
    """A table of text, as `read_table` gives it, from numbered rows of any values."""
    import pandas as pd

    rows = {number: {name: _text(value) for name, value in row.items()} for number, row in numbered}
    table = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object).fillna("").astype(str)
    names = list(table.columns)
    table.columns = pd.Index(map(column_key, names))
    if table.columns.has_duplicates:
        raise InputError(
            f"{path.name} has two columns named {table.columns[table.columns.duplicated()][0]}. Rename one."
        )
    table.attrs["names"] = dict(zip(table.columns, names, strict=True))
    return table


def _text(value: Any) -> str:
    """A value as a CSV export would show it."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, float):
        return "" if np.isnan(value) else repr(value).removesuffix(".0")
    if value is None or value == []:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
