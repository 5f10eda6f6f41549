"""Telling the rows of a log that are feedbacks from instructions and from the other screens of a trial."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import InputError
from ...common.tables import column_key, is_missing, times
from ...schema.logs import LogColumns
from .fields import BY_NAME, MARKER_FIELDS, Named, name_columns, named_keys, row_fields
from .formats import read_log_table

if TYPE_CHECKING:
    import pandas as pd

_CODE_COLUMN = re.compile(r"trig|code|marker|port")


@dataclass(frozen=True)
class TaskLog:
    """The rows of a log that are feedbacks."""

    path: Path
    lines: list[int]
    fields: list[dict[str, Any]]
    """Each row as the fields of a marker."""
    onsets: np.ndarray | None
    """On the task's clock, in its unit."""
    starts_block: list[bool]
    codes: dict[str, list[str]]
    """The cells of the column that [log] gives for `code`, or else of each column whose name suggests one."""
    codes_are_named: bool

    @property
    def given(self) -> list[str]:
        """The fields that some row has."""
        return [field for field in MARKER_FIELDS if any(field in row for row in self.fields)]


def read_log(path: Path, columns: LogColumns | None = None, feedbacks: int = 0) -> TaskLog:
    """Read a log. `feedbacks` is how many the recordings hold, which shows if rows with no outcome are among them."""
    table = read_log_table(path, [*named_keys(columns), *BY_NAME])
    try:
        named = name_columns(table, columns)
        chosen = _feedback_rows(table, named, columns.where if columns else {}, feedbacks)
        if not chosen.any():
            raise InputError("No row is a feedback. Check the columns, and any `where`, that [log] gives.")
        rows = _with_earlier_values(table, chosen, named)
        if "reward" in named and is_missing(rows.loc[:, named["reward"][0]]).all():
            raise InputError(f"The column {named['reward'][0]!r} is empty for every feedback. Name another in [log].")
        onsets = times(rows[named["onset"][0]].str.strip("[]")) if "onset" in named else None
        fields = row_fields(rows, named)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    blocks = rows.loc[:, named["block"][0]].tolist() if "block" in named else [""] * len(rows)
    starts_block = [False, *(before != block for before, block in pairwise(blocks))]
    codes = {key: rows[key].tolist() for key in named.get("code") or filter(_CODE_COLUMN.search, rows)}
    return TaskLog(path, rows.index.tolist(), fields, onsets, starts_block, codes, "code" in named)


def _feedback_rows(table: "pd.DataFrame", named: Named, where: dict[str, str | bool], feedbacks: int) -> np.ndarray:
    filled = ~table.apply(is_missing).astype(bool)
    rows = np.asarray(filled.loc[:, named.get("onset", [])].all(axis=1))
    for name, value in where.items():
        rows = rows & (table[column_key(name)].map(_plain) == _plain(str(value))).to_numpy()
    keys = [key for field in MARKER_FIELDS for key in named.get(field, ())]
    with_outcome = rows & np.asarray(filled.loc[:, named.get("reward", keys)].any(axis=1))
    count = with_outcome.sum()
    if where or not count:
        return rows
    # jsPsych gives every screen a row and a time, so that the rows without an outcome are about as many or more.
    if rows.sum() >= 1.9 * count and count >= 0.8 * feedbacks:
        return with_outcome
    if "onset" in named:
        return rows
    # A missed trial has no outcome, but unlike a page of instructions it fills the columns that other trials fill.
    others = filled.drop(columns=keys).to_numpy()
    share = others[with_outcome].mean(axis=0)
    alike = (2 * others[:, share == 1].sum(axis=1) >= np.sum(share == 1)) & ~others[:, share == 0].any(axis=1)
    between = np.maximum.accumulate(with_outcome) & np.maximum.accumulate(with_outcome[::-1])[::-1]
    return with_outcome | (alike if np.sum(with_outcome | alike) == feedbacks else alike & between)


def _with_earlier_values(table: "pd.DataFrame", chosen: np.ndarray, named: Named) -> "pd.DataFrame":
    """The chosen rows. A field that none of them has is taken from the trial's earlier rows, such as its choice's."""
    rows = table.loc[chosen].copy()
    trial = chosen.cumsum() - chosen
    for key in (key for field in MARKER_FIELDS for key in named.get(field, ())):
        if is_missing(rows[key]).all():
            latest = table[key].mask(is_missing(table.loc[:, key])).groupby(trial).ffill().loc[chosen]
            # Values before only a few feedbacks are of other trials, such as those of a practice block.
            rows[key] = latest.fillna("") if latest.notna().mean() >= 0.5 else ""
    return rows


def _plain(cell: str) -> str:
    return cell.casefold().removesuffix(".0")
