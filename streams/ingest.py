"""EEG that a sender pushes over a websocket."""

import struct
import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from ..common.errors import InputError
from ..schema.limits import MAX_MESSAGE_BYTES
from .clock_steps import ClockStepCorrector
from .source import Batch, Feed, Layout

OTHER_CLOCK = 120.0
"""Stamps that are this many seconds from the service's clock are taken to be on another."""
CLOCK_MESSAGES = 50
"""The offset of such a clock is estimated from this many of the latest messages."""
INDEX_TOLERANCE = 60.0
"""By how many seconds of samples a message's index may disagree with the time that has passed."""


class IngestFeed(Feed):
    """Holds pushed EEG until the session pulls it. With no channels, it is the feed of a session without EEG.

    `received` is the sender's index of the next sample, and `since` the time on `clock` at which it had reached that.
    """

    patience = 20.0
    """Senders keep their EEG through an outage, so a trial is worth a longer wait than with LSL."""

    def __init__(self, layout: Layout, clock: Callable[[], float], received: int = 0, since: float = 0) -> None:
        self.layout = layout
        self.received = received
        self._clock = clock
        self._last_arrival = since
        self._last_stamp: float | None = None
        self._offsets: deque[float] = deque(maxlen=CLOCK_MESSAGES)
        self._steps = ClockStepCorrector(layout.rate)
        self._chunks: list[Batch] = []
        self._waiting = 0
        self._wanted = 0
        self._woken = False
        self._arrival = threading.Condition()

    def push(self, message: bytes) -> None:
        """Take the index of the message's first sample, its stamps, and then its samples."""
        channels = len(self.layout.channels)
        if not channels:
            return super().push(message)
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
            if count and (known := self._already_received(first, float(stamps[0]))) < count:
                self._add(samples[known:], stamps[known:])
                self.received = first + count

    def has_room(self) -> bool:
        return 4 * self._waiting * len(self.layout.channels) <= MAX_MESSAGE_BYTES

    def pull(self, wanted: int | None, timeout: float) -> Batch:
        with self._arrival:
            self._wanted = wanted or max(1, int(self.layout.rate))
            self._arrival.wait_for(lambda: self._woken or self._waiting >= self._wanted, timeout)
            chunks, self._chunks = self._chunks, []
            self._waiting = 0
            self._woken = False
        if not chunks:
            return Batch.of()
        return Batch(
            np.concatenate([chunk.samples for chunk in chunks]),
            np.concatenate([chunk.stamps for chunk in chunks]),
            [marker for chunk in chunks for marker in chunk.markers],
            [notice for chunk in chunks for notice in chunk.notices],
        )

    def wake(self) -> None:
        with self._arrival:
            self._woken = True
            self._arrival.notify()

    def place(self, stamp: float | None, service_time: float) -> float:
        with self._arrival:
            return self.now(service_time) if stamp is None else self._steps.place(stamp, service_time)

    def now(self, service_time: float) -> float:
        """A message arrives no sooner than its last sample was taken, so the quickest one shows the clock's offset."""
        with self._arrival:
            offset = max(self._offsets, default=0.0)
        return service_time + offset if abs(offset) > OTHER_CLOCK else service_time

    def _already_received(self, first: int, stamp: float) -> int:
        """How many samples of a message were sent before. Its index is checked against the time that has passed."""
        ahead = (first - self.received) / self.layout.rate
        by_stamps = 0.0 if self._last_stamp is None else stamp - self._last_stamp
        if ahead > self._clock() - self._last_arrival + INDEX_TOLERANCE and not 0.5 * ahead < by_stamps < 3600:
            raise InputError(
                f"The message starts at sample {first}, but the next one is {self.received}, and too little time has "
                "passed for so many to be lost. Send the index of its first sample as a little-endian uint64."
            )
        # A repeat has the stamps that it had before. With later ones, the sender has started its count anew.
        return 0 if by_stamps > 0 and by_stamps - ahead > 1 else max(0, self.received - first)

    def _add(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        self._last_arrival = self._clock()
        chunk = Batch(samples, stamps)
        self._steps.correct(chunk, self._last_arrival)
        self._chunks.append(chunk)
        self._waiting += len(stamps)
        if self._waiting >= self._wanted:
            self._arrival.notify()
        if np.isfinite(last := float(stamps[-1])):
            self._last_stamp = last
            self._offsets.append(float(chunk.stamps[-1]) - self._last_arrival)
