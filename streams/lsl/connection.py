"""Connections to LSL streams. Each has a thread that follows its clock and reconnects when the stream is lost."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from typing import ClassVar

import numpy as np

from ...common.errors import InputError
from ...schema.events import Level, StatusEvent
from ...schema.rigs import LslQuery
from ..labels import marker_label
from .clocks import Arrival, slewed
from .inlet import QUERY_SECONDS, SLOW_QUERY_SECONDS, Inlet, Role, describe, find, matching
from .library import local_clock, pylsl

TICK = 0.2
"""Seconds between two rounds of a connection's thread."""
SILENCE = 3.0
"""Seconds after which a stream is asked whether it is still there. A pulled cable closes no connection."""
MAX_BACKLOG_BYTES = 512 << 20
HELD = 0.1
"""Within this many seconds, the same code on a regularly sampled marker stream is one marker."""


class StreamConnection(ABC):
    """An inlet that is replaced when its stream restarts. What happens to it is appended to `notices`."""

    role: ClassVar[Role]
    code: ClassVar[str]

    def __init__(self, query: LslQuery, timeout: float, notices: deque[StatusEvent]) -> None:
        self._query = query
        self._notices = notices
        self.inlet = Inlet(find(query, self.role, timeout), max(timeout, 2))
        self.inlet.synchronise()
        self._lost = False
        self._received_at = self._probed_at = self._synchronised_at = local_clock()
        self._last_error = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"lsl {query.lsl}", daemon=True)

    def start(self) -> None:
        self.inlet.subscribe()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self.inlet.stream.close_stream()

    @abstractmethod
    def _poll(self) -> None:
        """Do the open stream's periodic work, waiting for up to `TICK`."""

    def _run(self) -> None:
        while not self._closing.is_set():
            if self._lost:
                self._reconnect()
                continue
            try:
                self._poll()
                self._follow_clock()
            except pylsl.util.LostError:
                self._mark_lost()
            except Exception as error:  # The thread must not end in silence, with the stream seemingly open.
                self._report_once(f"{describe(self.inlet.info)} cannot be read: {error}")
                self._closing.wait(TICK)
            if not self.inlet.local and local_clock() - max(self._received_at, self._probed_at) > SILENCE:
                if not pylsl.resolve_byprop("uid", self.inlet.info.uid(), timeout=SLOW_QUERY_SECONDS):
                    self._reconnect()
                self._probed_at = local_clock()

    def _follow_clock(self) -> None:
        if not self.inlet.local:
            with suppress(pylsl.util.TimeoutError):
                measured, now = self.inlet.stream.time_correction(0), local_clock()
                self.inlet.correction = slewed(self.inlet.correction, measured, now - self._synchronised_at)
                self._synchronised_at = now

    def _mark_lost(self) -> None:
        if not self._lost:
            self._lost = True
            self._notify("lost", "error", f'LSL stream "{self._query.lsl}" is lost. It is taken up when it returns.')

    def _reconnect(self) -> None:
        """Look for the stream again, and switch to the outlet that continues it, if there is one."""
        wait = QUERY_SECONDS if local_clock() - self._received_at < SILENCE else SLOW_QUERY_SECONDS
        found = matching(pylsl.resolve_streams(wait), self._query, self.role)
        if not self._lost and any(info.uid() == self.inlet.info.uid() for info in found):
            return
        try:
            if successor := self._successor(found):
                self._switch_to(Inlet(successor, 2))
        except InputError as error:
            self._report_once(str(error))

    def _report_once(self, message: str) -> None:
        if message != self._last_error:
            self._last_error = message
            self._notify("changed", "error", message)

    def _successor(self, found: list[pylsl.StreamInfo]) -> pylsl.StreamInfo | None:
        """The outlet that continues ours. One on another machine, or one that ran beside ours, is another rig's."""
        old = self.inlet.info
        last_data = self._received_at - self.inlet.correction
        near = [info for info in found if info.hostname() == old.hostname()]
        candidates = [info for info in near if info.source_id() == old.source_id()] or [
            info for info in near if not old.created_at() < info.created_at() < last_data
        ]
        if found and len(candidates) != 1:
            raise InputError(
                f"It is not clear that {', '.join(sorted(map(describe, found)))} continues {describe(old)}. "
                "Start that one again and close any others, or open a new session."
            )
        return candidates[0] if candidates else None

    def _switch_to(self, inlet: Inlet) -> None:
        if self.role == "eeg" and inlet.layout != self.inlet.layout:
            raise InputError(
                f"{describe(inlet.info)} is back with other channels, units or rate, so it is not used. "
                "Restore its settings, or open a new session."
            )
        inlet.subscribe()
        inlet.synchronise()
        self._mark_lost()
        renamed = inlet.info.source_id() != self.inlet.info.source_id()
        note = f", now with source_id {inlet.info.source_id()}" if renamed else ""
        self._notify("back", "info", f'LSL stream "{self._query.lsl}" is back{note}.')
        self.inlet = inlet
        self._last_error = ""
        self._received_at = local_clock()
        self._lost = False

    def _notify(self, what: str, level: Level, message: str) -> None:
        self._notices.append(StatusEvent(code=f"{self.code}_{what}", level=level, message=message))


class EegConnection(StreamConnection):
    """The session's thread reads the inlet directly, which saves a hand-over between threads.

    While that thread is busy, this one moves samples to a backlog, because liblsl drops the oldest samples when its
    buffer is full, and all of them when the outlet closes.
    """

    role, code = "eeg", "stream"

    def __init__(self, query: LslQuery, timeout: float, notices: deque[StatusEvent]) -> None:
        super().__init__(query, timeout, notices)
        if self.inlet.info.channel_format() == pylsl.cf_string:
            raise InputError(f"{describe(self.inlet.info)} holds text, not EEG. Are the two streams' names swapped?")
        self._reading = threading.Lock()
        self._read_at = local_clock()
        self._backlog: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._backlog_bytes = self._dropped = 0

    @property
    def open(self) -> bool:
        return not self._lost

    def read(self, wanted: int, timeout: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Wait for `wanted` samples, and return all that have come with their stamps as sent, or None."""
        with self._reading:
            self._read_at = local_clock()
            if not self._backlog:
                return self._pull(wanted, timeout)
            self._fill_backlog()
            samples, stamps = map(np.concatenate, zip(*self._backlog, strict=True))
            if self._dropped:
                self._notify(
                    "overflow", "error", f"Decoding fell so far behind that {self._dropped} samples were lost."
                )
            self._backlog.clear()
            self._backlog_bytes = self._dropped = 0
            return samples, stamps

    def _pull(self, wanted: int, timeout: float) -> tuple[np.ndarray, np.ndarray] | None:
        stream = self.inlet.stream
        if self._lost:
            return None
        try:
            # Asking for an exact number makes one call into liblsl, and leaves nothing to do when it returns.
            samples, stamps = stream.pull_chunk(timeout, max(wanted, stream.samples_available(), 1))
        except pylsl.util.LostError:
            self._mark_lost()
            return None
        if not len(stamps):
            return None
        self._received_at = self._read_at
        return np.asarray(samples), np.asarray(stamps)

    def _poll(self) -> None:
        self._closing.wait(TICK)
        if local_clock() - self._read_at > TICK:
            with self._reading:
                self._read_at = local_clock() - TICK
                self._fill_backlog()

    def _fill_backlog(self) -> None:
        if piece := self._pull(0, 0):
            self._backlog.append(piece)
            self._backlog_bytes += piece[0].nbytes
        while self._backlog_bytes > MAX_BACKLOG_BYTES and len(self._backlog) > 1:
            oldest = self._backlog.popleft()[0]
            self._backlog_bytes -= oldest.nbytes
            self._dropped += len(oldest)


class MarkerConnection(StreamConnection):
    """Reads each marker as it comes, since a task may quit right after its last one."""

    role, code = "markers", "markers"

    def __init__(self, query: LslQuery, timeout: float, notices: deque[StatusEvent], wake: threading.Event) -> None:
        super().__init__(query, timeout, notices)
        if self.inlet.layout.rate and self.inlet.layout.type.casefold() == "eeg":
            raise InputError(
                f"{describe(self.inlet.info)} holds EEG, not markers. "
                'For triggers inside it, name their channel: {"channel": "NAME"}.'
            )
        self.arrivals: deque[Arrival] = deque()
        self._wake = wake
        self._last = ("", 0.0)

    def _poll(self) -> None:
        inlet = self.inlet
        values, stamp = inlet.stream.pull_sample(TICK)
        if values is None or stamp is None:
            return
        self._received_at = local_clock()
        label = marker_label(values, [channel.name for channel in inlet.layout.channels])
        held = inlet.layout.rate and label == self._last[0] and 0 <= stamp - self._last[1] < HELD
        self._last = label, stamp
        if label and not held:
            self.arrivals.append(Arrival(label, stamp, inlet.correction, inlet.local, self._received_at))
            self._wake.set()
