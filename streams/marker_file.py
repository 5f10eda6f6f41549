"""The file that says what a task's markers mean, and on which rig it ran."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..common.errors import InputError
from ..common.tables import column_key, find_header, numbers, read_table
from ..common.text import parse_toml, read_text
from ..engine.marker import label_key
from ..schema.base import RequestModel, explain
from ..schema.limits import MAX_JSON_BYTES, MAX_MAPPED_LABELS, MAX_NAME
from ..schema.logs import LogColumns
from ..schema.markers import MarkerFields, MarkerMap
from ..schema.neural import RewpSettings
from ..schema.report import ReportSettings
from ..schema.rigs import Rig
from .conditioning.rigs import read_rig, rig_from
from .files.formats import RecordingSource
from .runs import Run, open_runs

_EXAMPLE = '"S 31" = { event = "feedback", reward = 1 }'

_SETTINGS: dict[str, type[RequestModel]] = {"log": LogColumns, "report": ReportSettings, "rewp": RewpSettings}
"""The tables that a file may hold beside [markers] and [rig]. Each fills the field of `Setup` that has its name."""

Entries = list[tuple[str, Any]]


@dataclass(frozen=True)
class Setup:
    marker_map: MarkerMap = field(default_factory=dict)
    rig: str | Rig | None = None
    report: ReportSettings = field(default_factory=ReportSettings)
    log: LogColumns | None = None
    rewp: RewpSettings = field(default_factory=RewpSettings)

    def open_runs(
        self,
        sources: "RecordingSource | Sequence[RecordingSource]",
        logs: Path | str | Sequence[Path | str] | None = None,
        within: Path | None = None,
    ) -> list[Run]:
        """Open one person's runs through this rig, and join their logs as the map and [log] say."""
        sources = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
        logs = [logs] if isinstance(logs, Path | str) else logs
        return open_runs(
            sources, self.rig, within=within, logs=logs or (), columns=self.log, marker_map=self.marker_map or None
        )


def read_setup(markers: Path | None, rig: str | None = None) -> Setup:
    """Read a marker map: TOML, JSON or a table. `rig`, a preset's name or a rig file, overrides the map's own."""
    if markers is None:
        return Setup({}, read_rig(rig))
    if markers.is_file() and markers.stat().st_size > 4 * MAX_JSON_BYTES:
        raise InputError(f"{markers.name} is too large to be a marker map. Check the order of the arguments.")
    entries, sections = _parse(markers)
    settings = {name: _settings(markers, name, sections[name]) for name in _SETTINGS if name in sections}
    own_rig = sections.get("rig")
    marker_map = _meanings(markers, entries) if entries or not (own_rig or settings) else {}
    return Setup(marker_map, read_rig(rig) or rig_from(own_rig, f"{markers.name}, [rig]"), **settings)


def is_marker_map(path: Path) -> bool:
    """Whether a file is meant as a marker map, even one with a mistake in it. Logs and BIDS sidecars are not."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".csv", ".tsv", ".txt") or path.stat().st_size > 4 * MAX_JSON_BYTES:
        return suffix == ".toml"
    if path.name.lower().endswith("_eeg.json"):
        return False  # The sidecar of an export names the map that was used.
    try:
        text = read_text(path)
    except InputError:
        return False
    if text.lstrip().startswith("{"):
        return bool(re.search(r'"(markers|marker_map)"\s*:\s*\{|"event"\s*:\s*"|:\s*"feedback"', text, re.IGNORECASE))
    header = find_header(text, lambda keys: len({"label", "event"} & set(keys)))
    keys = set(map(column_key, header.names))
    return ({"label", "event"} <= keys and "onset" not in keys) or "[markers]" in text


def _settings(path: Path, name: str, table: Any) -> Any:
    try:
        return _SETTINGS[name].model_validate(table)
    except ValidationError as error:
        known = ", ".join(_SETTINGS[name].model_fields)
        raise InputError(f"{path.name}, [{name}]: {explain(error)}. Its settings are: {known}.") from error


def _parse(path: Path) -> tuple[Entries, dict[str, Any]]:
    """The map's entries, and the file's other tables by name."""
    text = read_text(path)
    is_json = text.lstrip().startswith("{") or path.suffix.lower() == ".json"
    if path.suffix.lower() in (".csv", ".tsv") or (path.suffix.lower() == ".txt" and not is_json and "=" not in text):
        return _table_entries(path), {}
    try:
        document = json.loads(text, object_pairs_hook=_no_repeats) if is_json else parse_toml(text)
    except (ValueError, RecursionError) as error:
        hint = "Correct it." if is_json else f"Under [markers], each line looks like {_EXAMPLE}"
        raise InputError(f"{path.name} is not valid {'JSON' if is_json else 'TOML'}: {error}. {hint}") from error
    if not isinstance(document, dict):
        raise InputError(f"{path.name} must be one JSON object, from each label to its fields.")
    sections = {column_key(key): value for key, value in document.items()}
    # A session's request holds its map under `marker_map`, and a bare map has no section.
    if "marker_map" in sections:
        return _items(path, sections["marker_map"]), sections
    tables = ("rig", *_SETTINGS)
    if "markers" not in sections:
        return [(key, value) for key, value in document.items() if column_key(key) not in tables], sections
    if stray := sorted(sections.keys() - {"markers", *tables, "title", "description"}):
        known = ", ".join(f"[{name}]" for name in ("markers", *tables))
        raise InputError(f"{path.name} has {stray[0]!r} outside {known}. Move it there, or remove it.")
    entries = _items(path, sections["markers"])
    # A `rig = "..."` typed at the end of the file falls under [markers].
    rig = next((value for key, value in entries if key == "rig" and isinstance(value, str)), sections.get("rig"))
    return [(key, value) for key, value in entries if (key, value) != ("rig", rig)], sections | {"rig": rig}


def _no_repeats(pairs: Entries) -> dict[str, Any]:
    document = dict(pairs)
    if repeated := [key for key, value in pairs if document[key] is not value and document[key] != value]:
        raise ValueError(f"{repeated[0]!r} is given twice")
    return document


def _items(path: Path, table: Any) -> Entries:
    if not isinstance(table, dict):
        raise InputError(f"In {path.name}, `markers` must be a table of labels, each like {_EXAMPLE}")
    return [_undotted(label, fields) for label, fields in table.items()]


def _undotted(label: str, fields: Any) -> tuple[str, Any]:
    """To TOML, a bare 31.0 is the key 0 inside the key 31."""
    if isinstance(fields, dict) and list(fields) == ["0"]:
        return label, fields["0"]
    return label, fields


def _table_entries(path: Path) -> Entries:
    table = read_table(path, ["label", "event"])
    columns: dict[str, list[Any]] = {name: table[name].tolist() for name in MarkerFields.model_fields if name in table}
    if "reward" not in columns and (unknown := [name for name in table if name not in (*columns, "label")]):
        raise InputError(f"{path.name} has a column {unknown[0]} but none named reward. Name the rewards' column so.")
    try:
        for name in columns.keys() & {"reward", "position", "rt", "valence", "expected", "rpe"}:
            columns[name] = [value if value == value else "" for value in numbers(table[name]).tolist()]
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    return [
        (label, {name: cells[row] for name, cells in columns.items() if cells[row] != ""})
        for row, label in enumerate(table["label"])
    ]


def _meanings(path: Path, entries: Entries) -> MarkerMap:
    if not 0 < len(entries) <= MAX_MAPPED_LABELS:
        raise InputError(f"{path.name} has {len(entries)} labels. Give 1 to {MAX_MAPPED_LABELS}, each like {_EXAMPLE}")
    meanings: dict[str, tuple[str, MarkerFields]] = {}
    for label, given in entries:
        if not 0 < len(label.strip()) <= MAX_NAME:
            raise InputError(f"{path.name} has a label of {len(label.strip())} characters. Use 1 to {MAX_NAME}.")
        try:
            fields = MarkerFields.model_validate(_tidied(given))
        except ValidationError as error:
            hint = f"A label looks like {_EXAMPLE}" if path.suffix.lower() == ".toml" else "Correct its entry."
            raise InputError(f"{path.name}, label {label!r}: {explain(error)}. {hint}") from error
        other, meaning = meanings.setdefault(label_key(label), (label.strip(), fields))
        if meaning != fields:
            raise InputError(
                f"{path.name} gives two meanings to one label: {other!r} and {label!r} are the same marker. Remove one."
            )
    return dict(meanings.values())


def _tidied(given: Any) -> Any:
    if not isinstance(given, dict):
        return {"event": given.strip().casefold()} if isinstance(given, str) else given
    fields = {column_key(key): value.strip() if isinstance(value, str) else value for key, value in given.items()}
    if isinstance(event := fields.get("event"), str):
        fields["event"] = event.casefold()
    if isinstance(options := fields.get("options"), str):
        fields["options"] = [option.strip() for option in options.split("|")]
    return fields
