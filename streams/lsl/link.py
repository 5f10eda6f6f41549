"""A stream that is kept open: read in time, its clock followed, and found again when it is lost."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from typing import ClassVar

import numpy as np
import pylsl
from pylsl import local_clock
from pylsl.util import LostError
from pylsl.util import TimeoutError as NoAnswerError

from ...common.errors import InputError
from ...schema.events import Level, StatusEvent
from ...schema.rigs import LslQuery
from ..labels import marker_label
from .clocks import Arrival, eased
from .inlet import LONG_WAVE, WAVE, Inlet, Role, describe, find, matching

TICK = 0.2
SILENCE = 3.0
"""Seconds after which a stream is asked whether it is still there. A pulled cable closes no connection."""
MAX_BACKLOG_BYTES = 512 << 20
HELD = 0.1
"""Within this many seconds, the same code on a regularly sampled marker stream is one marker."""


class Link(ABC):
    role: ClassVar[Role]
    code: ClassVar[str]

    def __init__(self, query: LslQuery, timeout: float, notices: deque[StatusEvent]) -> None:
        self._query, self._notices = query, notices
        self.inlet = Inlet(find(query, self.role, timeout), max(timeout, 2))
        self.inlet.synchronise()
        self._lost = False
        self._heard = self._asked = self._followed = local_clock()
        self._complaint = ""
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep, name=f"lsl {query.lsl}", daemon=True)

    def start(self) -> None:
        self.inlet.subscribe()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self.inlet.stream.close_stream()

    @abstractmethod
    def _tend(self) -> None:
        """Spend up to a tick on the open stream."""

    def _keep(self) -> None:
        while not self._closing.is_set():
            if self._lost:
                self._replace()
                continue
            try:
                self._tend()
                self._follow_clock()
            except LostError:
                self._lose()
            if not self.inlet.local and local_clock() - max(self._heard, self._asked) > SILENCE:
                if not pylsl.resolve_byprop("uid", self.inlet.info.uid(), timeout=LONG_WAVE):
                    self._replace()
                self._asked = local_clock()

    def _follow_clock(self) -> None:
        if not self.inlet.local:
            with suppress(NoAnswerError):
                measured, now = self.inlet.stream.time_correction(0), local_clock()
                self.inlet.correction = eased(self.inlet.correction, measured, now - self._followed)
                self._followed = now

    def _lose(self) -> None:
        if not self._lost:
            self._lost = True
            self._tell("lost", "error", f'LSL stream "{self._query.lsl}" is lost. It is taken up when it returns.')

    def _replace(self) -> None:
        """Take up the stream's successor, if there is one."""
        wave = WAVE if local_clock() - self._heard < SILENCE else LONG_WAVE
        found = matching(pylsl.resolve_streams(wave), self._query, self.role)
        if not self._lost and any(info.uid() == self.inlet.info.uid() for info in found):
            return
        try:
            if successor := self._successor(found):
                self._take_up(Inlet(successor, 2))
        except InputError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                self._tell("changed", "error", self._complaint)

    def _successor(self, found: list[pylsl.StreamInfo]) -> pylsl.StreamInfo | None:
        """Never another rig's stream: one on another machine, or one that already ran beside ours."""
        old = self.inlet.info
        heard = self._heard - self.inlet.correction
        near = [info for info in found if info.hostname() == old.hostname()]
        heirs = [info for info in near if info.source_id() == old.source_id()] or [
            info for info in near if not old.created_at() < info.created_at() < heard
        ]
        if found and len(heirs) != 1:
            raise InputError(
                f"It is not clear that {', '.join(sorted(map(describe, found)))} continues {describe(old)}. "
                "Start that one again and close any others, or open a new session."
            )
        return heirs[0] if heirs else None

    def _take_up(self, inlet: Inlet) -> None:
        if self.role == "eeg" and inlet.layout != self.inlet.layout:
            raise InputError(
                f"{describe(inlet.info)} is back with other channels, units or rate, so it is not used. "
                "Restore its settings, or open a new session."
            )
        inlet.subscribe()
        inlet.synchronise()
        self._lose()
        renamed = inlet.info.source_id() != self.inlet.info.source_id()
        note = f", now with source_id {inlet.info.source_id()}" if renamed else ""
        self._tell("back", "info", f'LSL stream "{self._query.lsl}" is back{note}.')
        self.inlet, self._complaint, self._heard = inlet, "", local_clock()
        self._lost = False

    def _tell(self, what: str, level: Level, message: str) -> None:
        self._notices.append(StatusEvent(code=f"{self.code}_{what}", level=level, message=message))


class EegLink(Link):
    """Its user reads the inlet directly, to save a hand-over. While that user is busy, samples are set aside.

    liblsl drops the oldest samples when its buffer is full, and all of them when the outlet closes.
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
        """All that has come, once that is `wanted` samples. Stamps are as sent."""
        with self._reading:
            self._read_at = local_clock()
            if not self._backlog:
                return self._pull(wanted, timeout)
            self._set_aside()
            samples, stamps = map(np.concatenate, zip(*self._backlog, strict=True))
            if self._dropped:
                self._tell("overflow", "error", f"Decoding fell so far behind that {self._dropped} samples were lost.")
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
        except LostError:
            self._lose()
            return None
        if not len(stamps):
            return None
        self._heard = self._read_at
        return np.asarray(samples), np.asarray(stamps)

    def _tend(self) -> None:
        self._closing.wait(TICK)
        if local_clock() - self._read_at > TICK:
            with self._reading:
                self._read_at = local_clock() - TICK
                self._set_aside()

    def _set_aside(self) -> None:
        if piece := self._pull(0, 0):
            self._backlog.append(piece)
            self._backlog_bytes += piece[0].nbytes
        while self._backlog_bytes > MAX_BACKLOG_BYTES and len(self._backlog) > 1:
            oldest = self._backlog.popleft()[0]
            self._backlog_bytes -= oldest.nbytes
            self._dropped += len(oldest)


class MarkerLink(Link):
    """Reads each marker as it comes, since a task may quit right after its last one."""

    role, code = "markers", "markers"

    def __init__(self, query: LslQuery, timeout: float, notices: deque[StatusEvent], news: threading.Event) -> None:
        super().__init__(query, timeout, notices)
        if self.inlet.layout.rate and self.inlet.layout.type.casefold() == "eeg":
            raise InputError(
                f"{describe(self.inlet.info)} holds EEG, not markers. "
                'For triggers inside it, name their channel: {"channel": "NAME"}.'
            )
        self.arrivals: deque[Arrival] = deque()
        self._news = news
        self._last = ("", 0.0)

    def _tend(self) -> None:
        inlet = self.inlet
        values, stamp = inlet.stream.pull_sample(TICK)
        if values is None or stamp is None:
            return
        self._heard = local_clock()
        label = marker_label(values, [channel.name for channel in inlet.layout.channels])
        held = inlet.layout.rate and label == self._last[0] and 0 <= stamp - self._last[1] < HELD
        self._last = label, stamp
        if label and not held:
            self.arrivals.append(Arrival(label, stamp, inlet.correction, inlet.local, self._heard))
            self._news.set()
