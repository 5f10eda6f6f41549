"""Rigs: the presets, the files that users write, and what a rig makes of a source's channels."""

import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ...common.channels import electrode
from ...common.errors import InputError
from ...common.tables import column_key
from ...common.text import parse_toml, read_text
from ...schema.base import explain
from ...schema.limits import MAX_NAME, MAX_STREAM_CHANNELS
from ...schema.rigs import Rig
from ..source import Layout
from .kinds import guess_kinds

T = TypeVar("T")


def presets() -> dict[str, Rig]:
    return {name: _preset(name) for name in _tables()}


def read_rig(name: str | None) -> str | Rig | None:
    """Read the preset or file that `--rig` names. Never call it for a request, which may not name a path."""
    if name is None or name.casefold() in _tables():
        return name
    if not Path(name).is_file():
        raise InputError(f"{name} is neither a rig file nor a preset. The presets are {', '.join(_tables())}.")
    text = read_text(Path(name))
    try:
        table = {column_key(key): value for key, value in parse_toml(text).items()}
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a rig file: {error}. Save it as TOML.") from None
    if not table:
        raise InputError(f"{name} sets nothing. Write the rig's fields in it; docs/rigs.md lists them.")
    return rig_from(table.get("rig", table), name)


def rig_from(given: Any, source: str) -> str | Rig | None:
    """Validate a preset's name or a rig's fields as a user typed them. `source` names the file in messages."""
    if given is None or isinstance(given, str):
        return given
    try:
        return Rig.model_validate({column_key(k): v for k, v in given.items()} if isinstance(given, dict) else given)
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}. docs/rigs.md lists a rig's fields.") from None


def recognise(layout: Layout) -> str | None:
    """The preset that a source matches."""
    labels = set(_labels(layout))

    def fits(match: dict[str, Any]) -> bool:
        return (
            fnmatchcase(layout.name.casefold(), match.get("name", "*").casefold())
            and fnmatchcase(layout.type.casefold(), match.get("type", "*").casefold())
            and labels.issuperset(match.get("labels", ()))
            and match.get("count", len(layout.channels)) == len(layout.channels)
            and match.get("rate", layout.rate) == layout.rate
        )

    return next((name for name, table in _tables().items() if any(map(fits, table.get("match", ())))), None)


def resolve(layout: Layout, rig: str | Rig | None = None, triggers: str | bool = True) -> Rig:
    """The rig in full: every channel's name and kind, and the trigger channels. Resolving it again changes nothing."""
    if len(layout.channels) > MAX_STREAM_CHANNELS:
        raise InputError(
            f"The source has {len(layout.channels)} channels, and the limit is {MAX_STREAM_CHANNELS}. "
            "Send or save only those that you need."
        )
    given = rig if isinstance(rig, Rig) else Rig(preset=rig or None)
    preset_name = (given.preset or recognise(layout) or "generic").casefold()
    preset = _preset(preset_name)

    labels = given.channels or preset.channels or _labels(layout)
    if len(labels) != len(layout.channels):
        raise InputError(
            f"The rig names {len(labels)} channels, but the source has {len(layout.channels)}. "
            "List them all, in the source's order, or use `rename` for a few."
        )
    labels = _overlay(labels, [labels], {} if given.channels else preset.rename, strict=False)
    names = _unique(_overlay(labels, [labels, _labels(layout)], given.rename))
    aliases = [names, labels]

    kinds = _overlay(guess_kinds(names, layout.channels), aliases, preset.kinds, strict=False)
    kinds = _overlay(kinds, aliases, given.kinds)
    if triggers is True and given.triggers is None:
        chosen = [index for index, kind in enumerate(kinds) if kind == "trigger"]
    else:
        wanted = [triggers] if isinstance(triggers, str) else (given.triggers or []) if triggers else []
        chosen = [_index(aliases, name) for name in wanted]
    for index in chosen:
        kinds[index] = "trigger"

    settings = preset.model_dump() | given.model_dump(exclude_defaults=True)
    resolved = {"preset": preset_name, "channels": names, "rename": {}, "kinds": dict(zip(names, kinds, strict=True))}
    return Rig.model_validate(settings | resolved | {"triggers": [names[index] for index in chosen]})


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))


def _preset(name: str) -> Rig:
    if name not in _tables():
        raise InputError(f'There is no rig preset "{name}". Choose one of {", ".join(_tables())}.')
    table = _tables()[name]
    table = _tables().get(table.get("preset", ""), {}) | table
    return Rig.model_validate({key: value for key, value in table.items() if key not in ("match", "preset")})


def _labels(layout: Layout) -> list[str]:
    return [channel.name.strip() or str(number) for number, channel in enumerate(layout.channels, 1)]


def _unique(labels: Sequence[str]) -> list[str]:
    """Number the repeats, since a model finds its channels by name."""
    names: dict[str, str] = {}
    for label in labels:
        name, copy = label[:MAX_NAME], 1
        while electrode(name) in names:
            copy += 1
            name = f"{label[: MAX_NAME - 6]} ({copy})"
        names[electrode(name)] = name
    return list(names.values())


def _overlay(
    values: Sequence[T], aliases: Sequence[Sequence[str]], changes: Mapping[str, T], strict: bool = True
) -> list[T]:
    """One value for each channel, with the named channels' replaced. A preset may name channels that are absent."""
    changed = list(values)
    for name, value in changes.items():
        try:
            changed[_index(aliases, name)] = value
        except InputError:
            if strict:
                raise
    return changed


def _index(aliases: Sequence[Sequence[str]], name: str) -> int:
    """The channel that goes by `name` in any list of names: spelt exactly so, or else as the same electrode."""
    for key in (str, electrode):
        for names in aliases:
            keys = list(map(key, names))
            if key(name) in keys:
                return keys.index(key(name))
    raise InputError(f'The source has no channel "{name}". Name one of {", ".join(aliases[0])}.')
