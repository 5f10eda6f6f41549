"""The tables that BIDS keeps beside a recording."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...common.tables import numbers, read_table
from ...engine.marker import label_key
from .annotations import add_annotations
from .grid import GridRecording
from .guards import confine, reading

_LABEL_COLUMNS = ("trial_type", "value", "event_type", "type", "label", "marker")


def with_sidecars(recording: GridRecording, within: Path | None) -> GridRecording:
    """Markers from events.tsv, in place of the file's own, and channel types from channels.tsv."""
    for kind, apply in (("events", _apply_events), ("channels", _apply_channels)):
        if path := _sidecar(recording.path, kind):
            with reading(path):
                apply(recording, confine(path, within))
    return recording


def _sidecar(main: Path, kind: str) -> Path | None:
    stem = re.sub(r"(_split-\d+)?(_i?eeg|_meg|[-_]raw)?\.\w+(\.gz)?$", "", main.name, flags=re.IGNORECASE)
    beside = {path.name.casefold(): path for path in main.parent.iterdir()}
    names = [f"{start}{joint}{kind}.tsv" for start in (stem, main.stem) for joint in "_.-"]
    # A bare events.tsv cannot belong to each of several recordings.
    if f"{kind}.tsv" in beside and _is_alone(main):
        names.append(f"{kind}.tsv")
    return next((beside[name.casefold()] for name in names if name.casefold() in beside), None)


def _is_alone(main: Path) -> bool:
    from .formats import is_main_file

    return not any(path != main and is_main_file(path) for path in main.parent.iterdir())


def _apply_events(recording: GridRecording, path: Path) -> None:
    table = read_table(path, ["onset"])
    if table.empty:
        return
    table = table.mask(table.isin(["n/a", "N/A"]), "")
    columns = [table[name].tolist() for name in _LABEL_COLUMNS if name in table]
    if not columns:
        raise InputError(f"{path.name} does not say what its events are. Add a column trial_type or value.")
    parts = [[cell for cell in cells if cell][:2] for cells in zip(*columns, strict=True)]
    values = defaultdict(set)
    for cells in filter(None, parts):
        values[cells[0]].add(cells[-1])
    labels = [_label(cells, varies=len(values[cells[0]]) > 1) if cells else "" for cells in parts]

    rate = recording.layout.rate
    places = numbers(table["onset"]) * rate
    lengths = numbers(table["duration"]) * rate if "duration" in table else np.zeros(len(table))
    if np.mean(places > recording.sample_count) > 0.5:
        raise InputError(
            f"Most onsets in {path.name} lie past the end of the recording, at {recording.sample_count / rate:.0f} s. "
            "Give them in seconds from its first sample."
        )
    if untimed := table.index[np.isnan(places)].tolist():
        recording.warnings.append(f"{len(untimed)} events in {path.name} have no onset, as on line {untimed[0]}.")
    recording.marks = []
    add_annotations(recording, [row for row in zip(places.tolist(), lengths.tolist(), labels, strict=True) if row[2]])


def _label(cells: list[str], varies: bool) -> str:
    """`trial_type/value`, which a marker map meets whole or by either part."""
    kind, value = cells[0], re.sub(r"^(-?\d+)[.,]0*$", r"\1", cells[-1])
    # Beside a type that is itself a trigger code, converters put a running number, which could pass for another code.
    is_code = re.fullmatch(r"[sr]?\d+", label_key(kind))
    return kind if label_key(kind) == label_key(cells[-1]) or (is_code and not varies) else f"{kind}/{value}"


def _apply_channels(recording: GridRecording, path: Path) -> None:
    table = read_table(path, ["name", "type"])
    types = {
        name: kind for name, kind in zip(table["name"], table["type"], strict=True) if kind.lower() not in ("", "n/a")
    }
    channels = tuple(replace(each, type=types.get(each.name, each.type)) for each in recording.layout.channels)
    recording.layout = replace(recording.layout, channels=channels)
