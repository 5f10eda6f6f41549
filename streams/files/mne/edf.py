"""EDF, EDF+ and BioSemi's 24-bit BDF: a text header, then records that each hold a stretch of every signal."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mne.io.edf.edf import RawBDF, RawEDF

from ....common.errors import InputError
from ....common.text import decode
from ....engine.timing import UNKNOWN_GAP
from ...source import Channel
from ..annotations import add_annotations
from ..grid import READ_AS_FAR, GridRecording
from ..guards import check_channel_count
from .raw import KeepsAnnotations, in_samples, samples_of

_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8)
"""Bytes of each signal's label, transducer, unit, four limits, filters, and samples in a record."""
_TRIGGER = re.compile(r"status|trig(ger)?s?\s*\d*|sti\s*\d+", re.IGNORECASE)
_ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
_LEAST_PADDING = 8
"""Samples at the end over which every channel must be constant to count as padding."""


class _Edf(KeepsAnnotations, RawEDF):
    pass


class _Bdf(KeepsAnnotations, RawBDF):
    pass


@dataclass(frozen=True)
class _Signal:
    """What the header says of a signal and MNE does not pass on."""

    name: str
    unit: str
    lowest: float
    length: int
    """Samples in a record."""


def read(path: Path, within: Path | None) -> GridRecording:
    fixed, listed = _header(path)
    is_bdf = fixed.startswith("\xff")
    signals = [signal for signal in listed if signal.name not in _ANNOTATIONS and signal.length]
    check_channel_count(len(signals))
    # The rate that most signals share is the EEG's. MNE would resample the EEG to that of a faster one.
    lengths = Counter(signal.length for signal in signals if not _TRIGGER.fullmatch(signal.name))
    length = max(lengths, key=lambda each: (lengths[each], each), default=signals[0].length)
    signals = [signal for signal in signals if signal.length <= length or _TRIGGER.fullmatch(signal.name)]
    # MNE takes a stim channel's bits as they are stored. That is right for a recorder's Status, which has the EEG's
    # range, and wrong for codes that an exporter scaled.
    stim = [s.name for s in signals if _TRIGGER.fullmatch(s.name) and (s.lowest < -1 if is_bdf else s.length != length)]
    excluded = [signal.name for signal in listed if signal not in signals]
    options: dict[str, Any] = {"stim_channel": stim, "exclude": excluded, "encoding": "latin-1"}
    raw = (_Bdf if is_bdf else _Edf)(path, **options, verbose="error")

    channels = {at: _channel(signal, length) for at, signal in enumerate(signals)}
    recording = samples_of(raw, path, channels, raw._raw_extras[0]["units"], record=length)
    records, declared = recording.sample_count // length, int(fixed[236:244])
    if records < declared:
        recording.warnings.append(f"It is cut short, with {records} of its {declared} records. {READ_AS_FAR}")

    found = in_samples(raw.all_annotations, raw)
    annotations = [(place, size, decode(text.encode("latin-1"))) for place, size, text in found]
    if fixed[195:197] == "+D":
        starts = _record_starts(path, listed, records, 3 if is_bdf else 2) * recording.layout.rate
        pauses = np.diff(starts) - length
        for record in np.flatnonzero(np.abs(pauses) > 0.5).tolist():
            seconds = float(pauses[record]) / recording.layout.rate
            recording.gaps[(record + 1) * length] = seconds if seconds > 0 else UNKNOWN_GAP
        annotations = [(_without_pauses(place, starts, length), size, text) for place, size, text in annotations]
    add_annotations(recording, annotations)

    # Writers fill the last record with a constant.
    picks = np.array([at for at, channel in channels.items() if not channel.type] or [0])
    last = np.transpose(raw.get_data(picks, recording.sample_count - length, verbose="error"))
    moving = np.flatnonzero((last != last[-1]).any(axis=1))
    if len(moving) and (padding := length - 1 - int(moving[-1])) >= _LEAST_PADDING:
        recording.gaps[recording.sample_count - padding] = UNKNOWN_GAP
    return recording


def _header(path: Path) -> tuple[str, list[_Signal]]:
    """The header's first 256 characters, and its signals."""
    with path.open(encoding="latin-1", newline="") as file:
        fixed = file.read(256).replace("\0", " ")
        if len(fixed) < 256 or not fixed.startswith(("0 ", "\xffBIOSEMI")):
            raise InputError(f"{path.name} does not start with an EDF or BDF header. Copy or export it again.")
        if not float(fixed[244:252]):
            raise InputError(f"{path.name} holds annotations but no EEG. Give the recording that they belong to.")
        count = int(fixed[252:])
        fields = [[file.read(width).strip(" \0") for _ in range(count)] for width in _FIELD_WIDTHS]
    return fixed, [
        _Signal(name, unit, float(lowest.replace(",", ".")), int(length))
        for name, _, unit, lowest, *_, length in zip(*fields, strict=True)
    ]


def _channel(signal: _Signal, length: int) -> Channel:
    if _TRIGGER.fullmatch(signal.name):
        return Channel(signal.name, "trigger")
    return Channel(signal.name, "" if signal.length == length else "misc", signal.unit)


def _record_starts(path: Path, signals: list[_Signal], records: int, sample_bytes: int) -> np.ndarray:
    """Seconds from the first record to each. EDF+D gives them as each record's first annotation, which MNE skips."""
    offsets = sample_bytes * np.cumsum([0, *(signal.length for signal in signals)])
    first = 256 * (len(signals) + 1) + offsets[[signal.name in _ANNOTATIONS for signal in signals].index(True)]
    starts = []
    with path.open("rb") as file:
        for record in range(records):
            file.seek(first + record * offsets[-1])
            starts.append(float(file.read(32).partition(b"\x14")[0]))
    return np.array(starts) - starts[0]


def _without_pauses(place: float, starts: np.ndarray, length: int) -> float:
    """The sample at a time that counts the pauses too. All are in samples."""
    record = max(0, int(np.searchsorted(starts, place + 0.5, "right")) - 1)
    inside = place - starts[record]
    # A marker inside a pause goes on the last sample before it, so that its trial is rejected for the gap.
    return record * length + (min(inside, length - 1) if record < len(starts) - 1 else inside)
