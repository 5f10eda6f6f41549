"""XDF, as LabRecorder writes it and as rewp's sessions do."""

import gzip
import json
import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ....common.errors import InputError
from ....engine.marker import Marker
from ....schema.events import StatusEvent
from ....schema.limits import MIN_RATE
from ....schema.rigs import Rig
from ...commands import COMMAND, Command
from ...conditioning.rigs import recognise
from ...labels import marker_label
from ...source import Batch, Channel, Layout
from ..grid import batch_length
from ..guards import check_channel_count, reading
from .chunks import COMMANDS, DTYPES, MAGIC, VERSION, Chunk, Tag, chunks, read_count, read_strings
from .streams import Stream, parse_xml

_MARKER_TYPE = re.compile(r"marker|event|trigger|stim", re.IGNORECASE)
_EEG_TYPE = re.compile(r".*eeg.*|exg", re.IGNORECASE)
_VAGUE_TYPE = re.compile(r"|data|signal|raw", re.IGNORECASE)
_OTHER_CLOCK = 86_400.0
"""Markers this many seconds from the EEG are on another clock."""


@dataclass
class XdfRecording:
    """Stamps are put on the recorder's clock but keep their jitter, so that the engine treats them as it does live."""

    path: Path
    layout: Layout
    rig: Rig | None
    eeg: list[Stream]
    """One stream, and those that took over when it was restarted."""
    markers: list[Stream]
    is_session: bool
    """A session's markers come back in the order and at the moment that they arrived."""
    commands: list[Command] = field(default_factory=list)
    """All of a session's commands. Its batches hold them too, each in its place."""

    def __post_init__(self) -> None:
        self.sample_count = sum(stream.count for stream in self.eeg)

    def batches(self) -> Iterator[Batch]:
        with reading(self.path):
            yield from self._as_arrived() if self.is_session else self._by_stamp()

    def _as_arrived(self) -> Iterator[Batch]:
        pieces = _Pieces(self.layout)
        for stream, samples, stamps in self._read(self.eeg + self.markers):
            if pieces.is_full or (stream.format == "string" and (pieces.count or pieces.markers)):
                yield pieces.take()
            if stream.type == COMMANDS:
                yield Batch.of(*map(COMMAND.validate_json, samples[:, 0]))
            elif stream.format == "string":
                for (label, *sample), stamp in zip(samples, stamps.tolist(), strict=True):
                    pieces.markers.append(Marker(label, stamp, int(sample[0]) if sample else None))
            else:
                pieces.add(samples, stamps)
        if pieces.count or pieces.markers:
            yield pieces.take()

    def _by_stamp(self) -> Iterator[Batch]:
        waiting, pieces, left = deque(self._all_markers()), _Pieces(self.layout), self.sample_count
        length = batch_length(self.layout)
        if not self.eeg[-1].is_closed:
            message = f"{self.path.name} was cut short, by a crash or in copying. It is read as far as it is whole."
            pieces.notices.append(StatusEvent(code="file", message=message))
        for _, samples, stamps in self._read(self.eeg):
            if left == self.sample_count and waiting and len(stamps):
                pieces.notices += _clock_notices(waiting, float(stamps[0]))
            for start in range(0, len(stamps), length):
                part = stamps[start : start + length]
                pieces.add(samples[start : start + length], part)
                left -= len(part)
                if pieces.is_full or not left:
                    while waiting and (waiting[0].stamp <= part[-1] + 1 or not left):
                        pieces.markers.append(waiting.popleft())
                    yield pieces.take()
            if left <= 0:
                return
        raise InputError(f"{self.path.name} changed while it was being read. Try again once it is complete.")

    def _all_markers(self) -> list[Marker]:
        markers: list[Marker] = []
        standing: dict[int, np.ndarray] = {}
        for stream, samples, stamps in self._read(self.markers):
            if stream.rate and stream.format != "string" and len(stamps):
                # A trigger port sampled as a stream of its own: only a change to a new code is a marker.
                before = np.concatenate([standing.get(stream.number, samples[:1] * 0), samples[:-1]])
                standing[stream.number] = samples[-1:]
                onsets = (samples != before).any(axis=1) & (samples > 0).any(axis=1)
                samples, stamps = samples[onsets], stamps[onsets]
            names = [channel.name for channel in stream.described]
            markers += map(Marker, [marker_label(values, names) for values in samples.tolist()], stamps.tolist())
        return sorted((marker for marker in markers if marker.label), key=lambda marker: np.nan_to_num(marker.stamp))

    def _read(self, streams: list[Stream]) -> Iterator[tuple[Stream, np.ndarray, np.ndarray]]:
        wanted, previous = {stream.number: stream for stream in streams}, defaultdict(float)
        end = max((stream.last_position for stream in streams), default=0)
        with _open(self.path) as file:
            for chunk in chunks(file):
                if chunk.position > end:
                    return
                if chunk.tag == Tag.SAMPLES and (stream := wanted.get(chunk.stream)):
                    samples, stamps = stream.read(chunk, previous[stream.number])
                    if len(stamps):
                        previous[stream.number] = float(stamps[-1])
                        yield (
                            stream,
                            samples,
                            stamps if self.is_session else stream.synchronised(stamps, chunk.position),
                        )


class _Pieces:
    """Gathers short chunks into one batch."""

    def __init__(self, layout: Layout) -> None:
        self._length, self._width = batch_length(layout), len(layout.channels)
        self._clear()

    @property
    def is_full(self) -> bool:
        return self.count >= self._length

    def add(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        self._samples.append(samples)
        self._stamps.append(stamps)
        self.count += len(stamps)

    def take(self) -> Batch:
        samples = np.concatenate(self._samples or [np.empty((0, self._width))])
        batch = Batch(samples, np.concatenate(self._stamps or [np.empty(0)]), self.markers, self.notices)
        self._clear()
        return batch

    def _clear(self) -> None:
        self._samples: list[np.ndarray] = []
        self._stamps: list[np.ndarray] = []
        self.markers: list[Marker] = []
        self.notices: list[StatusEvent] = []
        self.count = 0


def _clock_notices(markers: deque[Marker], start: float) -> list[StatusEvent]:
    if all(abs(marker.stamp - start) > _OTHER_CLOCK for marker in markers):
        message = (
            "The markers and the EEG were stamped by different clocks, and the file does not say how they relate, so "
            "no trial can be placed. Record with LSL's clock on both (muse-lsl: --lsltime), or record with rewp."
        )
        return [StatusEvent(code="clock", level="error", message=message)]
    return []


def read(path: Path, within: Path | None, choice: str | None = None) -> XdfRecording:
    session, streams, commands = _survey(path)
    if session is not None:
        if session["version"] > VERSION:
            raise InputError(f"{path.name} was recorded by a newer rewp. Upgrade rewp to read it.")
        saved = session["layout"]
        layout = Layout(**saved | {"channels": tuple(Channel(**channel) for channel in saved["channels"])})
        rig = session["rig"] and Rig.model_validate(session["rig"])
        eeg, markers = ([s for s in streams if (s.format == "string") == is_text] for is_text in (False, True))
        return XdfRecording(path, layout, rig, eeg, markers, is_session=True, commands=commands)
    eeg = _eeg_streams(path, streams, choice)
    check_channel_count(eeg[0].width)
    markers = [stream for stream in streams if stream not in eeg and _holds_markers(stream)]
    return XdfRecording(path, eeg[0].layout, None, eeg, markers, is_session=False)


def _open(path: Path) -> BufferedIOBase:
    return path.open("rb") if path.suffix.lower() == ".xdf" else gzip.open(path)


def _survey(path: Path) -> tuple[dict[str, Any] | None, list[Stream], list[Command]]:
    """What rewp wrote in the header, if it made the file, then the streams and a session's commands."""
    session, streams, commands = None, {}, []
    with _open(path) as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path.name} does not start as an XDF file does. Copy it again.")
        for chunk in chunks(file):
            if chunk.tag == Tag.FILE_HEADER:
                session = json.loads(parse_xml(chunk).findtext("rewp", "null"))
            elif chunk.tag == Tag.STREAM_HEADER:
                streams[chunk.stream] = Stream.from_header(chunk)
            elif chunk.stream in streams:
                _note(streams[chunk.stream], chunk)
                if chunk.tag == Tag.SAMPLES and session and streams[chunk.stream].type == COMMANDS:
                    commands += (COMMAND.validate_json(text) for _, (text,) in read_strings(chunk.content, 1))
    return session, list(streams.values()), commands


def _note(stream: Stream, chunk: Chunk) -> None:
    if chunk.tag == Tag.STREAM_FOOTER:
        stream.is_closed = True
    elif chunk.tag == Tag.CLOCK_OFFSET:
        stream.offsets.append((chunk.position, *struct.unpack("<dd", chunk.content)))
    elif chunk.tag == Tag.SAMPLES and (count := read_count(chunk.content, 0)[0]):
        stream.count += count
        stream.first_position, stream.last_position = stream.first_position or chunk.position, chunk.position


def _holds_markers(stream: Stream) -> bool:
    is_code = not stream.rate and stream.width == 1 and stream.format.startswith("int")
    return stream.format == "string" or is_code or bool(_MARKER_TYPE.search(stream.type))


def _eeg_streams(path: Path, streams: list[Stream], choice: str | None) -> list[Stream]:
    def listed(some: list[Stream]) -> str:
        told = [f"#{s.number} {s.name} ({s.type}, {s.width} channels, {s.rate:g} Hz, {s.count} samples)" for s in some]
        return "; ".join(told[:20]) or "none"

    signals = [s for s in streams if s.count and s.rate > 0 and s.format in DTYPES and s.width < 2**16]
    if choice:
        found = [stream for stream in signals if choice in (stream.name, str(stream.number))]
    else:
        typed = [stream for stream in signals if _EEG_TYPE.fullmatch(stream.type)]
        # Spectra and band powers are typed EEG too, but come slowly.
        fast = [stream for stream in signals if stream.rate >= MIN_RATE]
        known = [s for s in fast if _VAGUE_TYPE.fullmatch(s.type) and recognise(s.layout)]
        found = [s for s in fast if s in typed + known] or [s for s in fast if _VAGUE_TYPE.fullmatch(s.type)] or typed
    remedy = f"name it after the file, as in {path.name}#NAME or {path.name}#2"
    if not found:
        raise InputError(
            f"{path.name} holds no EEG{f' stream {choice!r}' if choice else ''}. Its streams: {listed(streams)}. "
            f"If one of them is the EEG, {remedy}."
        )
    found.sort(key=lambda stream: stream.first_position)
    if any(one.layout != other.layout or one.last_position > other.first_position for one, other in pairwise(found)):
        raise InputError(f"{path.name} holds several EEG streams: {listed(found)}. To choose one, {remedy}.")
    return found
