"""The tables that BIDS keeps beside a recording, or in a folder above it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.errors import InputError
from ...common.tables import numbers, read_table
from ...schema.logs import LogColumns
from ..logs.fields import MARKER_FIELDS, name_columns, named_keys, row_fields
from ..logs.markers import with_fields
from .annotations import add_annotations
from .grid import GridRecording
from .guards import confine, reading
from .trial_table import apply_trial_table, is_trial_table

if TYPE_CHECKING:
    import pandas as pd

_LABEL_COLUMNS = ("trial_type", "value", "event_type", "type", "label", "marker")
_TIME_COLUMNS = ("onset", "duration", "sample")
_LIKE_A_LABEL = ("code|trig", "event|type|label|mark", "cond|stim|name", "")
"""What the name of another column of labels may hold, from the likeliest to any name."""
_LOWER_FOLDER = re.compile(r"i?eeg|meg|(sub|ses)-\w+", re.IGNORECASE)
_SAME_EVENT = 2
"""Samples by which a row's rounded onset may miss the recording's own marker."""


def with_sidecars(recording: GridRecording, within: Path | None, columns: LogColumns | None) -> GridRecording:
    """Take markers from events.tsv, in place of the file's own, and channel types from channels.tsv.

    The other columns of events.tsv become fields of the markers, as `columns` or their names say, or else metadata.
    """
    if events := _sidecar(recording.path, "events", within):
        with reading(events):
            if is_trial_table(table := read_table(confine(events, within), ["onset"])):
                apply_trial_table(recording, table)
            else:
                _apply_events(recording, table, events.name, columns)
    if channels := _sidecar(recording.path, "channels", within):
        with reading(channels):
            _apply_channels(recording, read_table(confine(channels, within), ["name", "type"]))
    recording.files += filter(None, (events, channels))
    return recording


def add_extras(recording: GridRecording, extras: Sequence[Mapping[str, Any]], columns: LogColumns | None) -> None:
    """Give each marker the columns of events.tsv that mne-bids has put in the `extras` of its annotation."""
    from ..logs.formats import rows_table

    table = rows_table(recording.path, enumerate(map(dict, extras), 1))
    rows = zip(recording.marks, _fields(recording, table, columns), strict=True)
    recording.marks = [(place, with_fields(label, fields)) for (place, label), fields in rows]


def _sidecar(main: Path, kind: str, within: Path | None) -> Path | None:
    stem = re.sub(r"(_split-\d+)?(_i?eeg|_meg|[-_]raw)?\.\w+(\.gz)?$", "", main.name, flags=re.IGNORECASE)
    beside = {path.name.casefold(): path for path in main.parent.iterdir()}
    names = [f"{start}{joint}{kind}.tsv" for start in (stem, main.stem) for joint in "_.-"]
    # A bare events.tsv cannot belong to each of several recordings.
    if f"{kind}.tsv" in beside and _is_alone(main):
        names.append(f"{kind}.tsv")
    own = next((beside[name.casefold()] for name in names if name.casefold() in beside), None)
    return own or _inherited(main.absolute().parent, set(stem.casefold().split("_")), kind, within)


def _is_alone(main: Path) -> bool:
    from .formats import is_main_file

    return not any(path != main and is_main_file(path) for path in main.parent.iterdir())


def _inherited(folder: Path, entities: set[str], kind: str, within: Path | None) -> Path | None:
    """By BIDS's inheritance principle, the nearest table up to the data set's root that names only these entities."""
    if not any(entity.startswith("sub-") for entity in entities):
        return None
    while within is None or folder.resolve().is_relative_to(within.resolve()):
        for path in sorted(folder.glob(f"*{kind}.tsv"), key=lambda path: -path.name.count("_")):
            *named, suffix = path.stem.casefold().split("_")
            if suffix == kind and entities.issuperset(named) and (named or not _LOWER_FOLDER.fullmatch(folder.name)):
                return path
        if not _LOWER_FOLDER.fullmatch(folder.name):
            break
        folder = folder.parent
    return None


def _apply_events(recording: GridRecording, table: "pd.DataFrame", name: str, columns: LogColumns | None) -> None:
    if table.empty:
        return
    table = table.mask(table.isin(["n/a", "N/A"]), "")
    rate = recording.layout.rate
    seconds = recording.sample_count / rate
    places = numbers(table["onset"], at_most=seconds) * rate
    lengths = numbers(table["duration"], at_most=seconds) * rate if "duration" in table else np.zeros(len(table))
    if np.mean(places > recording.sample_count) > 0.5:
        raise InputError(
            f"Most onsets in {name} lie past the end of the recording, at {seconds:.0f} s. "
            "Give them in seconds from its first sample."
        )
    if untimed := table.index[np.isnan(places)].tolist():
        recording.warnings.append(f"{len(untimed)} events in {name} have no onset, as on line {untimed[0]}.")

    known = [key for key in _LABEL_COLUMNS if key in table and any(table[key])]
    fields = _fields(recording, table.drop(columns=[*_TIME_COLUMNS, *known[:2]], errors="ignore"), columns)
    if known:
        labels, recording.marks = _labels([table[key].tolist() for key in known]), []
    elif _lend_fields(recording, places, fields):
        return
    else:
        key = _label_column(table)
        labels = table[key].tolist() if key else ["event"] * len(table)
        source = f"by its column {key}" if key else "as 'event'"
        recording.warnings.append(f"{name} has no column trial_type or value, so its rows are labelled {source}.")
    rows = zip(places.tolist(), lengths.tolist(), labels, fields, strict=True)
    timed = [row for row in rows if row[2] and np.isfinite(row[0])]
    first = len(recording.marks)
    add_annotations(recording, [row[:3] for row in timed])
    for at, row in enumerate(timed, first):
        recording.marks[at] = (row[0], with_fields(recording.marks[at][1], row[3]))


def _fields(recording: GridRecording, table: "pd.DataFrame", columns: LogColumns | None) -> list[dict[str, Any]]:
    """A [log] that names none of these columns is meant for a log, and not for this table."""
    if columns and any(key in table for key in named_keys(columns)):
        columns = LogColumns(**columns.model_dump(include=set(MARKER_FIELDS)))
        recording.has_log_columns = True
    else:
        columns = None
    return row_fields(table, name_columns(table, columns))


def _labels(columns: list[list[str]]) -> list[str]:
    """`trial_type/value` for each row, which a marker map meets whole or by either part."""
    rows = [
        [re.sub(r"^(-?\d+)[.,]0*$", r"\1", cell) for cell in cells if cell][:2] for cells in zip(*columns, strict=True)
    ]
    values = defaultdict(set)
    for cells in filter(None, rows):
        values[cells[0]].add(cells[-1])

    def label(kind: str, value: str) -> str:
        # Beside a type that is itself a code, converters put a running number, which could pass for another code.
        is_code = re.fullmatch(r"(.*/)?[sr]?\s*\d+", kind, re.IGNORECASE) and len(values[kind]) == 1
        return kind if is_code or kind.casefold() == value.casefold() else f"{kind}/{value}"

    return [label(cells[0], cells[-1]) if cells else "" for cells in rows]


def _lend_fields(recording: GridRecording, places: np.ndarray, fields: list[dict[str, Any]]) -> bool:
    """Where most rows coincide with the recording's own markers, give those markers the rows' fields."""
    rows = {}
    for at, (place, _) in enumerate(recording.marks):
        distances = np.nan_to_num(np.abs(places - place), nan=np.inf)
        if distances.min() <= _SAME_EVENT:
            rows[at] = int(distances.argmin())
    if 2 * len(set(rows.values())) <= len(places):
        return False
    for at, row in rows.items():
        recording.marks[at] = (recording.marks[at][0], with_fields(recording.marks[at][1], fields[row]))
    return True


def _label_column(table: "pd.DataFrame") -> str | None:
    """The likeliest column to say what the events are, among those whose values repeat."""
    keys = [key for key in table if key not in (*_TIME_COLUMNS, *MARKER_FIELDS, "response_time") and all(table[key])]
    keys = [key for key in keys if len(set(table[key])) <= max(2, len(table) / 2) or re.search(_LIKE_A_LABEL[0], key)]
    return next((key for pattern in _LIKE_A_LABEL for key in keys if re.search(pattern, key)), None)


def _apply_channels(recording: GridRecording, table: "pd.DataFrame") -> None:
    types = {
        name: kind for name, kind in zip(table["name"], table["type"], strict=True) if kind.lower() not in ("", "n/a")
    }
    channels = tuple(replace(each, type=types.get(each.name, each.type)) for each in recording.layout.channels)
    recording.layout = replace(recording.layout, channels=channels)
