"""What reaches a session over REST and websockets."""

import struct
import threading
from collections import deque
from collections.abc import Iterable

import numpy as np

from ...common.errors import BusyError, InputError
from ...engine.marker import Marker
from ...schema.limits import MAX_MARKERS_PER_SECOND, MAX_MESSAGE_BYTES
from ...schema.markers import SentMarker
from ...streams.source import Batch, Layout
from .recorder import REMEMBERED_KEYS, key_line


class MarkerInbox:
    def __init__(self, keys: Iterable[str]) -> None:
        self._seen = dict.fromkeys(keys)
        self._waiting: list[tuple[Marker, str | None]] = []
        self._lock = threading.Lock()

    @property
    def full(self) -> bool:
        return len(self._waiting) >= MAX_MARKERS_PER_SECOND

    def put(self, markers: list[SentMarker], now: float) -> None:
        with self._lock:
            if len(self._waiting) + len(markers) > MAX_MARKERS_PER_SECOND:
                raise BusyError(f"A session takes {MAX_MARKERS_PER_SECOND} markers at a time. Send these again.")
            for sent in markers:
                if sent.key is not None:
                    if (line := key_line(sent.key)) in self._seen:
                        continue
                    self._seen[line] = None
                    if len(self._seen) > REMEMBERED_KEYS:
                        del self._seen[next(iter(self._seen))]
                label = sent.marker if isinstance(sent.marker, str) else sent.marker.model_dump_json(exclude_none=True)
                self._waiting.append((Marker(label, now if sent.stamp is None else sent.stamp), sent.key))

    def take(self) -> tuple[list[Marker], list[str]]:
        if not self._waiting:
            return [], []
        with self._lock:
            waiting, self._waiting = self._waiting, []
        return [marker for marker, _ in waiting], [key for _, key in waiting if key is not None]


class IngestFeed:
    """EEG that a sender pushes. With no channels, it is the feed of a session without EEG."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.received = 0
        """The sender's index of the next sample. It counts on over all of a session's runs."""
        self._chunks: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._waiting, self._wanted = 0, 0
        self._arrival, self._nudged = threading.Condition(), False

    @property
    def full(self) -> bool:
        return 4 * self._waiting * len(self.layout.channels) > MAX_MESSAGE_BYTES

    def push(self, message: bytes) -> None:
        """Take a binary message: the index of its first sample, the stamps, then the samples."""
        channels = len(self.layout.channels)
        count, spare = divmod(len(message) - 8, 8 + 4 * channels)
        if count < 0 or spare:
            raise InputError(
                f"{len(message)} bytes are no EEG message for {channels} channels. Send a uint64 index, "
                f"then n float64 stamps, then n x {channels} float32 samples."
            )
        (first,) = struct.unpack_from("<Q", message)
        stamps = np.frombuffer(message, "<f8", count, 8)
        samples = np.frombuffer(message, "<f4", offset=8 + 8 * count).reshape(count, channels)
        with self._arrival:
            known = max(0, self.received - first)
            if known < count:
                self._chunks.append((samples[known:], stamps[known:]))
                self.received = first + count
                self._waiting += count - known
                if self._waiting >= self._wanted:
                    self._arrival.notify()

    def nudge(self) -> None:
        """End the present `pull`, since there is other work."""
        with self._arrival:
            self._nudged = True
            self._arrival.notify()

    def pull(self, wanted: int | None, timeout: float) -> Batch:
        with self._arrival:
            self._wanted = wanted or max(1, int(self.layout.rate))
            self._arrival.wait_for(lambda: self._nudged or self._waiting >= self._wanted, timeout)
            self._nudged = False
            chunks, self._chunks, self._waiting = self._chunks, deque(), 0
        if not chunks:
            return Batch(np.empty((0, len(self.layout.channels)), np.float32), np.empty(0))
        samples, stamps = zip(*chunks, strict=True)
        return Batch(np.concatenate(samples), np.concatenate(stamps))

    def close(self) -> None:
        """There is nothing to release."""
