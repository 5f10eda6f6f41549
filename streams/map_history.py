"""Which marker map holds at each point of a session whose map was changed or corrected."""

from collections.abc import Sequence

from ..engine.marker import label_key
from ..schema.markers import MarkerFields, MarkerMap
from .commands import Command, MapChange, RunStart

Meanings = dict[str, tuple[str, MarkerFields]]
"""A marker map by `label_key`, with the spelling of each label."""


def with_corrections(commands: Sequence[Command]) -> list[Command]:
    """The commands, with each correction applied to the maps before it."""
    history: list[Meanings] = []
    for command in commands:
        if isinstance(command, RunStart | MapChange):
            meanings = _meanings(command.marker_map)
            if isinstance(command, MapChange) and command.correction and history:
                changed = [key for key in history[-1] | meanings if _get(history[-1], key) != _get(meanings, key)]
                history = _overruled(_backfilled(history), meanings, changed)
            history.append(meanings)
    return _with_history(commands, history)


def in_hindsight(commands: Sequence[Command], given: MarkerMap) -> list[Command]:
    """The commands as a later reader takes them: corrected, and with each label's first meaning from the start.

    A map `given` by the reader overrules the record for each label to which it gives a meaning that the label never
    had. So the map that a session began or ended with leaves its changes in place.
    """
    corrected = with_corrections(commands)
    history = _backfilled([_meanings(c.marker_map) for c in corrected if isinstance(c, RunStart | MapChange)])
    if given:
        meanings = _meanings(given)
        keys = {key for earlier in [meanings, *history] for key in earlier}
        new = [key for key in keys if all(_get(earlier, key) != _get(meanings, key) for earlier in history)]
        history = _overruled(history, meanings, new)
    return _with_history(commands, history)


def with_one_map(commands: Sequence[Command], marker_map: MarkerMap) -> list[Command]:
    """The commands with one map in place of all of theirs."""
    return _with_history(commands, [_meanings(marker_map)] * len(commands))


def _meanings(marker_map: MarkerMap) -> Meanings:
    return {label_key(label): (label, fields) for label, fields in marker_map.items()}


def _get(meanings: Meanings, key: str) -> MarkerFields | None:
    return meanings[key][1] if key in meanings else None


def _backfilled(history: list[Meanings]) -> list[Meanings]:
    """Give each label its first meaning in the maps before the one that introduced it."""
    first: dict[str, tuple[int, tuple[str, MarkerFields]]] = {}
    for position, meanings in enumerate(history):
        for key, entry in meanings.items():
            first.setdefault(key, (position, entry))
    return [
        meanings | {key: entry for key, (since, entry) in first.items() if since > position}
        for position, meanings in enumerate(history)
    ]


def _overruled(history: list[Meanings], meanings: Meanings, keys: Sequence[str]) -> list[Meanings]:
    """Give these labels the same meaning, or lack of one, in every map."""
    overruled = set(keys)
    new = {key: entry for key, entry in meanings.items() if key in overruled}
    return [{key: entry for key, entry in earlier.items() if key not in overruled} | new for earlier in history]


def _with_history(commands: Sequence[Command], history: list[Meanings]) -> list[Command]:
    maps = (dict(meanings.values()) for meanings in history)
    resolved: list[Command] = []
    for command in commands:
        if isinstance(command, RunStart):
            command = command.model_copy(update={"marker_map": next(maps)})
        elif isinstance(command, MapChange):
            command = MapChange(marker_map=next(maps))
        resolved.append(command)
    return resolved
