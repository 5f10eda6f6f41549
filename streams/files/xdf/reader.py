"""XDF, as LabRecorder writes it and as rewp's sessions do."""

import gzip
import heapq
import json
import math
import struct
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ....common.errors import InputError
from ....engine.marker import Marker
from ....engine.timing import steps_back
from ....schema.events import StatusEvent
from ....schema.rigs import Rig
from ...commands import COMMAND, Command
from ...conditioning.triggers import TriggerDecoder
from ...labels import marker_label
from ...source import Batch, Channel, Layout
from ..grid import READ_AS_FAR, batch_length
from ..guards import check_channel_count, reading
from ..rates import RATE_ERROR, measured_rate, rate_conflict, usual_rate
from .chunks import COMMANDS, MAGIC, VERSION, Chunk, Tag, chunks, read_count, read_strings
from .selection import select_streams, shared_labels
from .streams import Stream, parse_xml

_OTHER_CLOCK = 86_400.0
"""Markers this many seconds from the EEG are on another clock."""
_PORT_SAMPLES_A_SECOND = 20
"""More than any task sends markers, and fewer than any port is sampled at."""
_MEASURED_SECONDS = 30
"""The stretch at the start on which the stamps are compared with the declared rate."""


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
    started: datetime | None = None

    def __post_init__(self) -> None:
        self.sample_count = sum(stream.count for stream in self.eeg)
        self.files = [self.path]
        self.has_log_columns = False
        self._warnings: list[str] = []
        if not all(stream.is_closed for stream in (self.eeg + self.markers if self.is_session else self.eeg[-1:])):
            self._warnings.append(
                f"It was cut short by a crash or in copying, or is still being recorded. {READ_AS_FAR}"
            )

    @property
    def marks(self) -> list[tuple[float, str]]:
        """Each marker's stamp and label, in another program's file."""
        return [] if self.is_session else [(each.stamp, each.label) for _, sent in self._sent for each in sent]

    @property
    def shared_labels(self) -> dict[str, str]:
        """The labels that two marker streams use for different events, each with a message that says so."""
        return {} if self.is_session or len(self.markers) < 2 else shared_labels(self.path, self._sent)

    def check_rate(self) -> None:
        """Take the rate from the stamps if they plainly show another. The engine rejects any other mismatch."""
        stamps, declared = [], self.layout.rate
        for _, _, part in self._read(self.eeg[:1]):
            stamps += part.tolist()
            if len(stamps) > _MEASURED_SECONDS * declared:
                break
        measured = measured_rate(np.array(stamps))
        if (usual := usual_rate(measured)) and abs(measured / declared - 1) > RATE_ERROR:
            self.layout = replace(self.layout, rate=usual)
            self._warnings.append(rate_conflict(declared, measured))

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
        pieces.notices = self._notices()
        if pieces.count or pieces.markers or pieces.notices:
            yield pieces.take()

    def _notices(self) -> list[StatusEvent]:
        return [StatusEvent(code="file", message=f"{self.path.name}: {warning}") for warning in self._warnings]

    def _by_stamp(self) -> Iterator[Batch]:
        steps = self._steps_back()
        due = (_with_due_times(sent, steps) for _, sent in self._sent)
        waiting = deque(heapq.merge(*due, key=lambda entry: entry[0]))
        pieces, left, length = _Pieces(self.layout), self.sample_count, batch_length(self.layout)
        pieces.notices = self._notices()
        for _, samples, stamps in self._read(self.eeg):
            if left == self.sample_count and waiting and len(stamps):
                pieces.notices += _clock_notices([marker for _, marker in waiting], float(stamps[0]))
            for start in range(0, len(stamps), length):
                part = stamps[start : start + length]
                pieces.add(samples[start : start + length], part)
                left -= len(part)
                if pieces.is_full or not left:
                    # Markers on a clock that stepped back come once the engine has seen the EEG's step.
                    batch = pieces.take()
                    done = self.sample_count - left
                    clock = bisect_left(steps, done - len(batch.stamps))
                    reached = math.inf if bisect_left(steps, done) > clock else np.fmax.reduce(batch.stamps) + 1
                    while waiting and (not waiting[0][0] > (clock, reached) or not left):
                        batch.markers.append(waiting.popleft()[1])
                    yield batch
            if left <= 0:
                return
        raise InputError(f"{self.path.name} changed while it was being read. Try again once it is complete.")

    def _steps_back(self) -> list[int]:
        """The samples at which the EEG's stamps step back. They matter only if those of some markers do too."""
        if not any(steps_back(np.array([marker.stamp for marker in sent])) for _, sent in self._sent):
            return []
        return steps_back(np.concatenate([stamps for _, _, stamps in self._read(self.eeg)]))

    @cached_property
    def _sent(self) -> list[tuple[Stream, list[Marker]]]:
        """Each marker stream with its markers."""
        markers: dict[int, list[Marker]] = defaultdict(list)
        ports = {
            stream.number: [TriggerDecoder(each.name, stream.rate, None, None) for each in stream.layout.channels]
            for stream in filter(self._is_port, self.markers)
        }
        for stream, samples, stamps in self._read(self.markers):
            if stream.number in ports:
                found = _port_markers(stream, ports[stream.number], samples, stamps)
            else:
                names = [channel.name for channel in stream.described]
                found = map(Marker, [marker_label(values, names) for values in samples.tolist()], stamps.tolist())
            markers[stream.number] += (marker for marker in found if marker.label)
        return [(stream, markers[stream.number]) for stream in self.markers]

    def _is_port(self, stream: Stream) -> bool:
        """Whether a stream samples a trigger port. A task that only declares a rate sends far fewer samples."""
        seconds = self.sample_count / self.layout.rate
        return stream.format != "string" and stream.rate > 0 and stream.count > _PORT_SAMPLES_A_SECOND * seconds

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


def _port_markers(
    stream: Stream, decoders: list[TriggerDecoder], samples: np.ndarray, stamps: np.ndarray
) -> list[Marker]:
    """The codes that start in a chunk of a sampled trigger port. Of several channels, each puts its name first."""
    markers = []
    for at, (channel, decoder) in enumerate(zip(stream.layout.channels, decoders, strict=True)):
        decoder.decode(samples[:, at], stamps, decoded := Batch.of())
        prefix = f"{channel.name or f'channel {at + 1}'}/" if stream.width > 1 else ""
        markers += (Marker(prefix + each.label, each.stamp, None, each.whole_port) for each in decoded.markers)
    return sorted(markers, key=lambda marker: marker.stamp)


def _with_due_times(markers: list[Marker], eeg_steps: list[int]) -> Iterator[tuple[tuple[int, float], Marker]]:
    """Each marker, in the order sent, with the number of times that its clock has stepped back and when it is due.

    Stamps that go back as often as the EEG's share its clock. Otherwise the markers were only sent out of order, and
    each is due with any that follows it.
    """
    stamps = np.array([marker.stamp for marker in markers])
    own_steps = steps_back(stamps)
    parts = np.split(stamps, own_steps if len(own_steps) == len(eeg_steps) else [])
    due = [(clock, at) for clock, part in enumerate(parts) for at in np.fmin.accumulate(part[::-1])[::-1].tolist()]
    return zip(due, markers, strict=True)


def _clock_notices(markers: list[Marker], start: float) -> list[StatusEvent]:
    if all(abs(marker.stamp - start) > _OTHER_CLOCK for marker in markers):
        message = (
            "The markers and the EEG were stamped by different clocks, and the file does not say how they relate, so "
            "no trial can be placed. Record with LSL's clock on both (muse-lsl: --lsltime), or record with rewp."
        )
        return [StatusEvent(code="clock", level="error", message=message)]
    return []


def read(path: Path, within: Path | None, choices: Sequence[str] = ()) -> XdfRecording:
    """`choices` are the names or numbers of the streams to take, where the file has several of a kind."""
    header, streams, commands = _survey(path)
    started = None
    with suppress(ValueError):
        started = datetime.fromisoformat(header.findtext("datetime", ""))
    if (session := json.loads(header.findtext("rewp", "null"))) is not None:
        if session["version"] > VERSION:
            raise InputError(f"{path.name} was recorded by a newer rewp. Upgrade rewp to read it.")
        saved = session["layout"]
        layout = Layout(**saved | {"channels": tuple(Channel(**channel) for channel in saved["channels"])})
        rig = session["rig"] and Rig.model_validate(session["rig"])
        eeg, markers = ([s for s in streams if (s.format == "string") == is_text] for is_text in (False, True))
        return XdfRecording(path, layout, rig, eeg, markers, is_session=True, commands=commands, started=started)
    eeg, markers = select_streams(path, streams, choices)
    check_channel_count(eeg[0].width)
    recording = XdfRecording(path, eeg[0].layout, None, eeg, markers, is_session=False, started=started)
    recording.check_rate()
    return recording


def _open(path: Path) -> BufferedIOBase:
    return path.open("rb") if path.suffix.lower() == ".xdf" else gzip.open(path)


def _survey(path: Path) -> tuple[Element, list[Stream], list[Command]]:
    """The file's header, its streams, and the commands of a session."""
    header, streams, commands = Element("info"), {}, []
    with _open(path) as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path.name} does not start as an XDF file does. Copy it again.")
        for chunk in chunks(file):
            if chunk.tag == Tag.FILE_HEADER:
                header = parse_xml(chunk)
            elif chunk.tag == Tag.STREAM_HEADER:
                streams[chunk.stream] = Stream.from_header(chunk)
            elif chunk.stream in streams:
                _note(streams[chunk.stream], chunk)
                if chunk.tag == Tag.SAMPLES and streams[chunk.stream].type == COMMANDS:
                    commands += (COMMAND.validate_json(text) for _, (text,) in read_strings(chunk.content, 1))
    return header, list(streams.values()), commands


def _note(stream: Stream, chunk: Chunk) -> None:
    if chunk.tag == Tag.STREAM_FOOTER:
        stream.is_closed = True
    elif chunk.tag == Tag.CLOCK_OFFSET:
        stream.offsets.append((chunk.position, *struct.unpack("<dd", chunk.content)))
    elif chunk.tag == Tag.SAMPLES and (count := read_count(chunk.content, 0)[0]):
        stream.count += count
        stream.first_position, stream.last_position = stream.first_position or chunk.position, chunk.position
