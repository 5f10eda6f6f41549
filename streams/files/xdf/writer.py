"""A session's raw EEG, markers and commands, appended to an XDF file that is whole after every flush."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

import numpy as np

from ....schema.rigs import Rig
from ...source import Batch, Layout
from .chunks import Tag, chunks
from .encoder import XdfEncoder

MAX_BACKLOG_BYTES = 64 << 20
"""EEG that the disk refuses is kept in memory up to this size. Markers are small, and get an eighth more."""


class XdfWriter:
    """One thread may `write` while a second calls `flush` and a third `sync`."""

    def __init__(self, path: Path, layout: Layout, rig: Rig | None = None) -> None:
        self.path = path
        self.layout = layout
        self.lost_samples = 0
        """How many samples were dropped because the disk refused them for too long."""
        self.unsaved_samples = 0
        """How many samples are not in the file: those that are lost, and those that wait in memory."""
        self.synced_size = 0
        """How many bytes of the file would survive a power cut."""
        self._encoder = XdfEncoder(layout, rig)
        self._arrivals: deque[Batch] = deque()
        self._backlog = bytearray(self._encoder.header())
        self._size = 0
        self._latest_stamp = 0.0
        self._eeg_header_at: int | None = None
        self._units_changed = False
        self._refused = False
        self._has_footers = False
        self._flushing = threading.RLock()
        self._syncing = threading.Lock()
        # "x" refuses to write over an earlier recording.
        self._file = FileIO(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))
        with suppress(OSError):
            self.flush()

    def write(self, batch: Batch) -> None:
        """Queue a batch. This never waits for the disk."""
        self._arrivals.append(batch.copy())

    def flush(self) -> None:
        """Append what was queued. After an OSError the file is still whole, and a later flush carries on."""
        with self._flushing:
            self._encode_arrivals()
            if not self._backlog:
                return
            self._refused = True
            _append_whole(self._file, self._size, self._backlog)
            self._size += len(self._backlog)
            self._backlog = bytearray()
            self._refused = False
            self.unsaved_samples = self.lost_samples
            if self._units_changed and self._eeg_header_at is not None:
                # The signal showed its true unit only after its stream had been declared.
                self._file.seek(self._eeg_header_at)
                self._file.write(self._encoder.eeg_header())
                self._units_changed = False

    def contents(self) -> tuple[int, bytes]:
        """The recording so far: how many bytes of it the file holds, and the rest, which is still in memory."""
        with self._flushing:
            self._encode_arrivals()
            return self._size, bytes(self._backlog)

    def sync(self) -> None:
        with self._syncing:
            if not self._file.closed:
                size = self._size
                os.fsync(self._file.fileno())
                self.synced_size = size

    def close(self) -> None:
        """Write the footers and close the file. After an OSError it stays open, so that this can be tried again."""
        with self._flushing:
            if not self._has_footers:
                self._encode_arrivals()
                self._backlog += self._encoder.eeg_declaration()
                self._backlog += self._encoder.footers()
                self._has_footers = True
            self.flush()
            self.sync()
            with self._syncing:
                self._file.close()

    def _encode_arrivals(self) -> None:
        for batch in _joined([self._arrivals.popleft() for _ in range(len(self._arrivals))]):
            if len(batch.stamps):
                self._latest_stamp = float(batch.stamps[0])
            self.unsaved_samples += len(batch.stamps)
            self._backlog += self._encoder.commands(batch.commands, self._latest_stamp)
            if len(self._backlog) < MAX_BACKLOG_BYTES * 9 // 8 or not self._refused:
                self._backlog += self._encoder.markers(batch.markers)
            if len(self._backlog) < MAX_BACKLOG_BYTES or not self._refused:
                self._units_changed |= self._encoder.units.check(batch.samples, batch.stamps)
                if self._eeg_header_at is None and len(batch.stamps):
                    self._eeg_header_at = self._size + len(self._backlog)
                self._backlog += self._encoder.samples(batch.samples, batch.stamps)
            else:
                self.lost_samples += len(batch.stamps)


def append(path: Path, batches: Sequence[Batch]) -> None:
    """Add commands and markers to a recording that is no longer being written.

    A crash may have left part of a chunk at its end. That is removed, since other programs do not always read past it.
    """
    end, streams = 0, [0]
    with path.open("rb") as file:
        for chunk in chunks(file):
            end = chunk.end
            if chunk.tag == Tag.STREAM_HEADER:
                streams.append(chunk.stream)
    encoder = XdfEncoder(Layout(0, ()), first_stream=max(streams) + 1)
    encoded = b"".join(encoder.commands(batch.commands, 0) + encoder.markers(batch.markers) for batch in batches)
    with FileIO(path, "r+b") as file:
        _append_whole(file, end, encoded + encoder.footers())
        os.fsync(file.fileno())


def _append_whole(file: FileIO, size: int, data: bytes | bytearray) -> None:
    """Write `data` after the first `size` bytes. If the disk refuses any of it, none of it stays."""
    file.seek(size)
    try:
        done = 0
        while done < len(data):
            with memoryview(data)[done:] as rest:
                done += file.write(rest)
    except OSError:
        file.seek(size)
        raise
    finally:
        file.truncate()


def _joined(arrivals: list[Batch]) -> Iterator[Batch]:
    """Arrivals joined into few batches. Markers and commands start a new one, which keeps their place in the order."""
    groups: list[list[Batch]] = []
    for arrival in arrivals:
        if arrival.markers or arrival.commands or not groups:
            groups.append([])
        groups[-1].append(arrival)
    for group in groups:
        filled = [arrival for arrival in group if len(arrival.stamps)] or group[:1]
        samples = np.concatenate([arrival.samples for arrival in filled])
        stamps = np.concatenate([arrival.stamps for arrival in filled])
        yield Batch(samples, stamps, group[0].markers, [], group[0].commands)
