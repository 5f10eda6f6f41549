"""A session's raw EEG and markers, appended to an XDF file that is whole after every flush."""

import json
import os
import struct
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from ....engine.marker import Marker
from ....schema.rigs import Rig
from ...source import Batch, Layout
from .chunks import BOUNDARY, DTYPES, MAGIC, VERSION, Tag, chunks, counted, framed, stamped

MAX_BACKLOG_BYTES = 64 << 20

_FORMATS = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
_LABELS, _TRIGGERS = "labels", "triggers"
_BOUNDARY_SECONDS = 10
_CHUNK_BYTES = 8 << 20

_Arrival = tuple[np.ndarray, np.ndarray, list[Marker]]


@dataclass
class _Stream:
    number: int
    count: int = 0
    first: float = 0
    last: float = 0


class XdfWriter:
    """One thread may `write` while a second calls `flush` and a third `sync`.

    Samples keep the number type that they came in, so a stream is declared when its first sample comes.
    """

    def __init__(self, path: Path, layout: Layout, rig: Rig | None = None) -> None:
        self.lost_samples = 0
        """Dropped because the disk refused them for too long."""
        self._layout = layout
        self._arrivals: deque[_Arrival] = deque()
        self._streams: dict[str, _Stream] = {}
        self._size = self._since_boundary = 0
        self._refused = False
        self._flushing, self._syncing = threading.RLock(), threading.Lock()
        session = {"version": VERSION, "layout": asdict(layout), "rig": rig and rig.model_dump(exclude_defaults=True)}
        header = _xml(version="1.0", datetime=datetime.now(UTC).isoformat(timespec="seconds"), rewp=json.dumps(session))
        self._backlog = bytearray(MAGIC + framed(Tag.FILE_HEADER, None, _info(header)))
        # "x" refuses to write over an earlier recording.
        self._file = open(path, "xb", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        with suppress(OSError):
            self.flush()

    def write(self, batch: Batch) -> None:
        # Copied, since a source may use its buffers again.
        self._arrivals.append((batch.samples.copy(), batch.stamps.copy(), batch.markers[:]))

    def flush(self) -> None:
        """Append what was written. After an OSError the file is still whole, and a later flush carries on."""
        with self._flushing:
            for samples, stamps, markers in self._joined():
                self._add_markers(markers)
                self._add_samples(samples, stamps)
            done = 0
            try:
                while done < len(self._backlog):
                    with memoryview(self._backlog)[done:] as rest:
                        done += self._file.write(rest)
            except OSError:
                self._refused = True
                self._file.seek(self._size)
                self._file.truncate()
                raise
            self._size += done
            self._backlog, self._refused = bytearray(), False

    def sync(self) -> None:
        with self._syncing:
            if not self._file.closed:
                os.fsync(self._file.fileno())

    def close(self) -> None:
        """The file is closed even if the last flush raises."""
        with self._flushing:
            if self._file.closed:
                return
            try:
                self.flush()
                if not self._streams.keys() - {_LABELS, _TRIGGERS}:
                    self._stream("float32")
                for stream in self._streams.values():
                    footer = _xml(first_timestamp=stream.first, last_timestamp=stream.last, sample_count=stream.count)
                    self._backlog += framed(Tag.STREAM_FOOTER, stream.number, _info(footer))
                self.flush()
                self.sync()
            finally:
                with self._syncing:
                    self._file.close()

    def _joined(self) -> Iterator[_Arrival]:
        """Arrivals joined into few chunks. Markers start a new one, which keeps their place among the samples."""
        groups: list[list[_Arrival]] = []
        for _ in range(len(self._arrivals)):
            arrival = self._arrivals.popleft()
            if arrival[2] or not groups:
                groups.append([])
            groups[-1].append(arrival)
        for group in groups:
            full = [arrival for arrival in group if len(arrival[1])] or group[:1]
            yield np.concatenate([each[0] for each in full]), np.concatenate([each[1] for each in full]), group[0][2]

    def _add_markers(self, markers: list[Marker]) -> None:
        for has_sample, run in groupby(markers, lambda marker: marker.sample is not None):
            rows, stamps = [], []
            for marker in run:
                texts = [text.encode(errors="replace") for text in (marker.label, str(marker.sample))[: 1 + has_sample]]
                rows.append(struct.pack("<Bd", 8, marker.stamp) + b"".join(counted(len(text)) + text for text in texts))
                stamps.append(marker.stamp)
            # Markers are small, and worth keeping long after there is no room for samples.
            if len(self._backlog) < MAX_BACKLOG_BYTES * 9 // 8:
                self._add_chunk(_TRIGGERS if has_sample else _LABELS, np.array(stamps), b"".join(rows))

    def _add_samples(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        form = _FORMATS.get(samples.dtype, "double64")
        row = stamped(DTYPES[form], len(self._layout.channels))
        step = _CHUNK_BYTES // row.itemsize
        for start in range(0, len(stamps), step):
            rows = np.empty(min(step, len(stamps) - start), row)
            if len(self._backlog) >= MAX_BACKLOG_BYTES and self._refused:
                self.lost_samples += len(rows)
                continue
            rows["stamp_bytes"], rows["stamp"] = 8, stamps[start : start + step]
            rows["values"] = samples[start : start + step]
            self._add_chunk(form, rows["stamp"], rows.tobytes())
            self._since_boundary += len(rows)
        if self._since_boundary >= _BOUNDARY_SECONDS * self._layout.rate:
            self._backlog += framed(Tag.BOUNDARY, None, BOUNDARY)
            self._since_boundary = 0

    def _add_chunk(self, kind: str, stamps: np.ndarray, rows: bytes) -> None:
        stream = self._stream(kind)
        self._backlog += framed(Tag.SAMPLES, stream.number, counted(len(stamps)) + rows)
        stream.first, stream.last = stream.first if stream.count else float(stamps[0]), float(stamps[-1])
        stream.count += len(stamps)

    def _stream(self, kind: str) -> _Stream:
        if kind not in self._streams:
            number = len(self._streams) + 1
            self._streams[kind] = _Stream(number)
            self._backlog += framed(Tag.STREAM_HEADER, number, _info(_described(kind, self._layout)))
            # All stamps are on one clock already. Readers warn of a stream that has no offset at all.
            self._backlog += framed(Tag.CLOCK_OFFSET, number, struct.pack("<dd", 0, 0))
        return self._streams[kind]


def trim(path: Path) -> None:
    """Remove the part of a chunk that a crash may have left at the end. rewp reads past it; pyxdf does not always."""
    with path.open("r+b") as file:
        if end := max((chunk.end for chunk in chunks(file)), default=0):
            file.truncate(end)


def _described(kind: str, layout: Layout) -> str:
    name = layout.name or "rewp"
    if kind in (_LABELS, _TRIGGERS):
        name, stream_type, rate, form = f"{name}-{'markers' if kind == _LABELS else kind}", "Markers", 0, "string"
        channels = [_xml(label=label) for label in ("label", "sample")[: 1 + (kind == _TRIGGERS)]]
    else:
        stream_type, rate, form = layout.type or "EEG", layout.rate, kind
        channels = [_xml(label=channel.name, type=channel.type, unit=channel.unit) for channel in layout.channels]
    fields = _xml(name=name, type=stream_type, channel_count=len(channels), nominal_srate=rate, channel_format=form)
    return (
        f"{fields}<desc><channels>{''.join(f'<channel>{channel}</channel>' for channel in channels)}</channels></desc>"
    )


def _xml(**fields: object) -> str:
    printable = {tag: "".join(filter(str.isprintable, str(value))) for tag, value in fields.items()}
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in printable.items())


def _info(fields: str) -> bytes:
    return f'<?xml version="1.0"?><info>{fields}</info>'.encode()
