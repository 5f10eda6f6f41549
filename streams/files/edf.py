"""EDF, EDF+ and BioSemi's 24-bit BDF: a text header, then records that each hold a stretch of every signal."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ..source import Channel, Layout
from .annotations import add_annotations
from .grid import READ_AS_FAR, SEAM, GridRecording
from .guards import check_channel_count

_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8)
_ANNOTATION_LIST = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")
_TRIGGER = re.compile(r"status|trig(ger)?s?\s*\d*|sti\s*\d+", re.IGNORECASE)
_LEAST_PADDING = 8


@dataclass(frozen=True)
class _Signal:
    name: str
    unit: str
    gain: float
    offset: float
    length: int
    """Samples in a record."""
    span: slice
    """Its bytes in a record."""


@dataclass(frozen=True)
class _File:
    path: Path
    start: int
    records: int
    declared_records: int
    """Too low, or -1, after a crash of the recorder. Every whole record is good all the same."""
    record_bytes: int
    sample_bytes: int
    duration: float
    discontinuous: bool
    signals: list[_Signal]


def read(path: Path, within: Path | None) -> GridRecording:
    file = _header(path)
    notes = [signal for signal in file.signals if signal.name.lower() in ("edf annotations", "bdf annotations")]
    signals = [signal for signal in file.signals if signal not in notes and signal.length]
    check_channel_count(len(signals))
    # The rate that most signals share is the EEG's.
    length = max(Counter(signal.length for signal in signals).items(), key=lambda pair: pair[::-1])[0]
    layout = Layout(
        float(length / Fraction(file.duration).limit_denominator(10**7)),
        tuple(_channel(at, signal, length) for at, signal in enumerate(signals)),
    )

    def blocks(wanted: int) -> Iterator[np.ndarray]:
        step = -(-wanted // length)
        return (
            _samples(file, signals, length, at, min(step, file.records - at)) for at in range(0, file.records, step)
        )

    recording = GridRecording(path, layout, file.records * length, blocks)
    if file.records < file.declared_records:
        recording.warnings.append(
            f"It is cut short, with {file.records} of its {file.declared_records} records. {READ_AS_FAR}"
        )
    if notes:
        _annotate(recording, file, notes, length)

    # Writers fill the last record with a constant.
    last = _samples(file, [s for s in signals if not _TRIGGER.fullmatch(s.name)], length, file.records - 1, 1)
    moving = np.flatnonzero((last != last[-1]).any(axis=1))
    if len(moving) and (padding := length - 1 - int(moving[-1])) >= _LEAST_PADDING:
        recording.gaps[recording.sample_count - padding] = SEAM
    return recording


def _header(path: Path) -> _File:
    with path.open("rb") as file:
        fixed = file.read(256)
        if len(fixed) < 256 or not fixed.startswith((b"0 ", b"\xffBIOSEMI")):
            raise InputError(f"{path.name} does not start with an EDF or BDF header. Copy or export it again.")
        count = int(_number(fixed[252:]))
        check_channel_count(count)
        fields = [[file.read(width) for _ in range(count)] for width in _FIELD_WIDTHS]
    sample_bytes, start, signals, at = 3 if fixed[0] == 255 else 2, 256 * (count + 1), [], 0
    if path.stat().st_size < start:
        raise InputError(f"{path.name} is cut short inside its header. Copy it again.")
    for name, _, unit, *limits, _, per_record in zip(*fields, strict=True):
        low, high, digital_low, digital_high = map(_number, limits)
        length = int(_number(per_record))
        if length < 0:
            raise ValueError("a signal has a negative length")
        gain, offset = 1.0, 0.0
        # Recorders give a Status channel the EEG's range, though its bits are the code. Exporters scale codes to fit.
        if not _TRIGGER.fullmatch(_text(name)) or (digital_high != digital_low and (low >= -1 or sample_bytes == 2)):
            gain = (high - low) / ((digital_high - digital_low) or np.inf)
            offset = low - gain * digital_low
        signals.append(_Signal(_text(name), _text(unit), gain, offset, length, slice(at, at + length * sample_bytes)))
        at += length * sample_bytes
    whole, declared, duration = (
        (path.stat().st_size - start) // at,
        int(_number(fixed[236:244])),
        _number(fixed[244:252]),
    )
    if not duration:
        raise InputError(f"{path.name} holds annotations but no EEG. Give the recording that they belong to.")
    return _File(path, start, whole, declared, at, sample_bytes, duration, fixed[195:197] == b"+D", signals)


def _text(field: bytes) -> str:
    return field.replace("µ".encode(), b"u").decode("latin-1").strip(" \0")


def _number(field: bytes) -> float:
    return float(_text(field).replace(",", "."))


def _channel(at: int, signal: _Signal, length: int) -> Channel:
    if _TRIGGER.fullmatch(signal.name):
        return Channel(signal.name, "trigger")
    return Channel(signal.name or str(at + 1), "" if signal.length >= length else "misc", signal.unit)


def _samples(file: _File, signals: list[_Signal], length: int, first: int, count: int) -> np.ndarray:
    size = file.record_bytes
    # One byte early, so that each 24-bit sample can be read as the top of a 32-bit one.
    raw = np.fromfile(file.path, np.uint8, count * size + 1, offset=file.start + first * size - 1)
    samples = np.empty((len(signals), count, length))
    for row, signal in zip(samples, signals, strict=True):
        shape, strides = (count, signal.length), (size, file.sample_bytes)
        if file.sample_bytes == 3:
            values = np.ndarray(shape, "<i4", raw, signal.span.start, strides) >> 8
        else:
            values = np.ndarray(shape, "<i2", raw, signal.span.start + 1, strides)
        if signal.length != length:
            # A slower signal holds its value. Of a faster one the peak is kept, so that no pulse is lost.
            values = np.maximum.reduceat(values, np.arange(length) * signal.length // length, axis=1)
        np.multiply(values, signal.gain, out=row)
        row += signal.offset
    return np.ascontiguousarray(samples.reshape(len(signals), count * length).T)


def _annotate(recording: GridRecording, file: _File, notes: list[_Signal], length: int) -> None:
    starts, found, rate = np.arange(file.records) * file.duration, [], recording.layout.rate
    with file.path.open("rb", buffering=0) as stream:
        for record in range(file.records):
            for signal in notes:
                stream.seek(file.start + record * file.record_bytes + signal.span.start)
                lists = _ANNOTATION_LIST.findall(stream.read(signal.span.stop - signal.span.start))
                # A record's first list has an empty first text, and says when the record starts.
                if signal is notes[0] and lists and lists[0][2].startswith(b"\x14"):
                    starts[record] = float(lists[0][0])
                for onset, duration, texts in lists:
                    labels = filter(None, texts.decode("utf-8", "replace").split("\x14"))
                    found += [(float(onset), float(duration or 0), label) for label in labels]
    if not file.discontinuous:
        starts = starts[0] + np.arange(file.records) * file.duration
    pauses = np.diff(starts) - file.duration
    for record in np.flatnonzero(np.abs(pauses) > 0.5 / rate).tolist():
        recording.gaps[(record + 1) * length] = float(pauses[record]) if pauses[record] > 0 else SEAM

    def place(onset: float) -> tuple[float, float]:
        record = max(0, int(np.searchsorted(starts, onset + 0.5 / rate, "right")) - 1)
        within = (onset - starts[record]) * rate
        # A marker inside a pause goes on the last sample before it, so that its trial is rejected for the gap.
        return record * length, min(within, length - 1) if within >= length and record < file.records - 1 else within

    add_annotations(recording, [(sum(place(onset)), duration * rate, label) for onset, duration, label in found])
