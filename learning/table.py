"""A table of choices."""

from dataclasses import dataclass
from math import isnan
from pathlib import Path

from ..common.errors import InputError
from ..common.tables import numbers, read_table
from ..schema.limits import MAX_OPTIONS, MAX_REWARD
from .trial import Trial

_NO_ANSWER = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-"}


@dataclass(frozen=True)
class Row:
    participant: str
    trial: Trial


def read_choices(path: Path) -> list[Row]:
    """The file's order is taken for the order in time. A missed trial has no choice and no reward."""
    table = read_table(path, required=["options", "choice", "reward"])
    if table.empty:
        raise InputError(f"{path.name} has a header but no trials. Give it one row for each trial.")
    table = table.reindex(columns=["participant", "block", "stimulus", "options", "choice", "reward", "rt"])
    table = table.assign(reward=numbers(table["reward"]), rt=numbers(table["rt"]))
    rows: list[Row] = []
    blocks: dict[str, tuple[str, int]] = {}
    text = table.drop(columns=["reward", "rt"]).astype(object).fillna("").itertuples(name=None)
    for (line, person, block, stimulus, listed, choice), reward, rt in zip(
        text, table["reward"], table["rt"], strict=True
    ):
        where = f"{path.name}, line {line}"
        # Spreadsheets often name a participant or a block only on its first row.
        participant = person or (rows[-1].participant if rows else "unnamed")
        name, number = blocks.get(participant, (block, 1))
        blocks[participant] = name, number = (block, number + 1) if block and block != name else (name, number)
        options = tuple(dict.fromkeys(option.strip() for option in listed.split("|") if option.strip()))
        if len(options) > MAX_OPTIONS:
            raise InputError(f"{where}: {len(options)} options, and the limit is {MAX_OPTIONS}. List only those shown.")
        if abs(reward) > MAX_REWARD:
            raise InputError(f"{where}: a reward of {reward:g} is past the limit of {MAX_REWARD:g}. Use a larger unit.")
        choice = _among(choice, options, where)
        missed = choice is None and bool(options)
        reward, rt = None if missed or isnan(reward) else reward, None if isnan(rt) else rt
        rows.append(Row(participant, Trial(options, choice, reward, stimulus or None, rt, number)))
    return rows


def _among(choice: str, options: tuple[str, ...], where: str) -> str | None:
    """The option that the cell names, though a spreadsheet may have changed its case or written 2 as 2.0."""
    if choice in options:
        return choice
    alike = [option for option in options if _plain(option) == _plain(choice)]
    if len(alike) == 1:
        return alike[0]
    if choice.casefold() in _NO_ANSWER:
        return None
    if not options:
        return choice
    raise InputError(
        f"{where}: the choice {choice[:50]!r} is not among the options {'|'.join(options)[:100]!r}. "
        "Join options with |, as in A|B, and leave the choice of a missed trial empty."
    )


def _plain(name: str) -> str:
    return name.casefold().removesuffix(".0").removesuffix(",0")
