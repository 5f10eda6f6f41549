"""Reads the table of choices that `rewp fit` takes, with a row for each trial."""

from dataclasses import dataclass
from math import isnan
from pathlib import Path

import pandas as pd

from ...common.errors import InputError
from ...common.tables import numbers, read_table
from ...schema.limits import MAX_OPTIONS, MAX_REWARD
from ..trial import Trial

_NOTHING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}
_TEXT = ["participant", "block", "stimulus", "options", "choice"]


@dataclass(frozen=True)
class Choices:
    """The trials of each participant in a table."""

    people: dict[str, list[Trial]]
    """In the file's order, which is taken for the order in time. A missed trial has no choice and no reward."""
    rows: list[str]
    """The participant of each row."""
    warnings: list[str]


def read_choices(path: Path) -> Choices:
    table = read_table(path, required=["options", "choice", "reward"])
    if table.empty:
        raise InputError(f"{path.name} has a header but no trials. Give it one row for each trial.")
    return choices_in(table, path.name)


def choices_in(table: pd.DataFrame, file: str) -> Choices:
    """From a table of text, as `read_table` gives it. `file` is its name in messages."""
    warnings = _unused_columns(list(table.columns))
    table = table.reindex(columns=[*_TEXT, "reward", "trial"], fill_value="")
    if margins := _margins(table):
        warnings.append(f"Left out, with no options and no choice: line {', '.join(map(str, margins[:10]))}.")
        table = table.drop(index=margins)
    rewards = numbers(table["reward"].replace({r"(?i)^true$": "1", r"(?i)^false$": "0"}, regex=True)).tolist()
    if {name.casefold() for name in table["stimulus"].unique()} <= _NOTHING:
        table["stimulus"] = ""

    people: dict[str, list[Trial]] = {}
    rows: list[str] = []
    blocks: dict[str, tuple[str, int]] = {}
    for line, person, block, stimulus, listed, choice, reward in zip(
        table.index, *(table[name].tolist() for name in _TEXT), rewards, strict=True
    ):
        where = f"{file}, line {line}"
        # Spreadsheets often name a participant or a block only on its first row.
        rows.append(participant := person or (rows[-1] if rows else "unnamed"))
        block = "" if block.casefold() in _NOTHING else _plain(block)
        name, number = blocks.get(participant, (block, 1))
        blocks[participant] = name, number = (block, number + 1) if block and block != name else (name, number)
        options = tuple(dict.fromkeys(option.strip() for option in listed.split("|") if option.strip()))
        if len(options) > MAX_OPTIONS:
            raise InputError(f"{where}: {len(options)} options, and the limit is {MAX_OPTIONS}. List only those shown.")
        if abs(reward) > MAX_REWARD:
            raise InputError(f"{where}: a reward of {reward:g} is past the limit of {MAX_REWARD:g}. Use a larger unit.")
        choice = _among(choice, options, where)
        missed = choice is None and bool(options)
        paid = None if missed or isnan(reward) else reward
        people.setdefault(participant, []).append(Trial(options, choice, paid, stimulus or None, block=number))
    return Choices(people, rows, warnings + _disorder(table.assign(participant=rows)))


def _unused_columns(columns: list[str]) -> list[str]:
    """Warn where a column may matter. One such as `subject` would go unread, and everyone be taken for one person."""
    unknown = [name for name in columns if name not in {*_TEXT, "reward", "trial", "rt"}]
    absent = [name for name in ("participant", "stimulus") if name not in columns]
    warnings = ["Only the last choice of a trial with several stages is fitted."] if "stage1_choice" in columns else []
    if unknown and absent:
        warnings.append(
            f"There is no column {' or '.join(absent)}. If one of {', '.join(unknown)[:200]} holds it, rename that, "
            "or name it in a [log] table and give that with --markers."
        )
    return warnings


def _margins(table: pd.DataFrame) -> list[int]:
    """The lines above and below the trials that hold units, totals or notes."""
    chose = (table["options"] != "") | (table["choice"] != "")
    trial = chose | (table["participant"].isin(table.loc[chose, "participant"]) & (table["participant"] != ""))
    inside = trial.cummax() & trial.iloc[::-1].cummax().iloc[::-1]
    return [line for line, kept in zip(table.index, inside, strict=True) if not kept] if any(chose) else []


def _disorder(table: pd.DataFrame) -> list[str]:
    """Warn of a table that was sorted by another column. Trial numbers that repeat have only started again."""
    counted = table.assign(trial=pd.to_numeric(table["trial"], errors="coerce")).dropna()
    for (participant, _), block in counted.groupby(["participant", "block"], sort=False):  # pyright: ignore[reportGeneralTypeIssues]
        if block["trial"].is_unique and not block["trial"].is_monotonic_increasing:
            line = block["trial"].diff().lt(0).idxmax()
            return [
                f"Line {line}: the trials of {participant} are out of order. "
                "Rows are taken in the file's order, so sort them by participant, block and trial."
            ]
    return []


def _among(choice: str, options: tuple[str, ...], where: str) -> str | None:
    """The option that the cell names, though a spreadsheet may have changed its case, or written +2 as 2.0."""
    if choice in options:
        return choice
    alike = [option for option in options if _plain(option) == _plain(choice)]
    if len(alike) == 1:
        return alike[0]
    if choice.casefold() in _NOTHING:
        return None
    if not options:
        return choice
    raise InputError(
        f"{where}: the choice {choice[:50]!r} is not among the options {'|'.join(options)[:100]!r}. "
        "Join options with |, as in A|B, and leave the choice of a missed trial empty."
    )


def _plain(name: str) -> str:
    return name.casefold().removeprefix("+").removesuffix(".0").removesuffix(",0")
