"""The live source that reads EEG and markers from LSL."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ...engine.marker import Marker
from ...schema.events import StatusEvent
from ...schema.rigs import LslQuery, Rig
from ..clock_steps import ClockStepCorrector
from ..conditioning.rigs import resolve
from ..source import Batch, Feed, Layout
from .clocks import FOREIGN, ClockConverter
from .connection import EegConnection, MarkerConnection
from .library import local_clock

FIRST_EEG_WAIT = 3.0
"""Seconds for which a marker on a foreign clock is held, since EEG that is yet to come may share that clock."""


class LslFeed(Feed):
    """Raw samples and markers, stamped on this machine's LSL clock. Both streams are open once it is made."""

    def __init__(
        self, eeg: LslQuery | None, markers: LslQuery | None, rig: str | Rig | None = None, timeout: float = 10
    ) -> None:
        self._notices: deque[StatusEvent] = deque()
        self._woken = threading.Event()
        self._timeout = timeout
        with ThreadPoolExecutor() as pool:
            finding_eeg = eeg and pool.submit(EegConnection, eeg, timeout, self._notices)
            finding_markers = markers and pool.submit(MarkerConnection, markers, timeout, self._notices, self._woken)
        self._eeg = finding_eeg.result() if finding_eeg else None
        self._markers = finding_markers.result() if finding_markers else None
        self.layout = self._eeg.inlet.layout if self._eeg else Layout(0.0, ())
        clock = resolve(self.layout, rig).clock if eeg else "auto"
        self._clocks = ClockConverter(clock, self.layout.rate, self._notices)
        self._steps = ClockStepCorrector(self.layout.rate or 1)
        self.identity = self._eeg.inlet.info.uid() if self._eeg else None
        self._nothing = np.empty((0, len(self.layout.channels)), np.float32), np.empty(0)
        self._longest_wait = max(1, round(self.layout.rate))
        try:
            for connection in filter(None, (self._eeg, self._markers)):
                connection.start()
        except BaseException:
            self.close()
            raise

    def pull(self, wanted: int | None, timeout: float) -> Batch:
        eeg = self._eeg
        from_unix = local_clock() - time.time()
        if wanted is None or not (eeg and eeg.open):
            self._woken.wait(timeout)
            wanted = 0
            timeout = 0
        elif self._markers and self._markers.arrivals:
            timeout = 0  # The new marker may be due sooner.
        piece = eeg and eeg.read(min(wanted, self._longest_wait), timeout)
        batch = Batch(*(piece or self._nothing))
        if eeg and piece:
            now = local_clock()
            offset = self._clocks.eeg_offset(
                batch.stamps, correction=eeg.inlet.correction, local=eeg.inlet.local, now=now, from_unix=from_unix
            )
            if offset:
                batch.stamps += offset
            self._steps.correct(batch, now)
        if self._woken.is_set() or (self._markers and self._markers.arrivals):
            batch.markers += self._take_markers(from_unix)
        while self._notices:
            batch.notices.append(self._notices.popleft())
        return batch

    def listen_to(self, markers: LslQuery) -> None:
        connection = MarkerConnection(markers, self._timeout, self._notices, self._woken)
        connection.start()
        earlier, self._markers = self._markers, connection
        if earlier:
            earlier.close()
            connection.arrivals.extendleft(reversed(earlier.arrivals))

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        for connection in filter(None, (self._eeg, self._markers)):
            connection.close()

    def _take_markers(self, from_unix: float) -> list[Marker]:
        self._woken.clear()
        markers = []
        while self._markers and (arrivals := self._markers.arrivals):
            first = arrivals[0]
            foreign = abs(first.stamp + first.correction - first.time) > FOREIGN / 2
            if foreign and self._eeg and self._clocks.latest is None and local_clock() < first.time + FIRST_EEG_WAIT:
                break
            marker = self._clocks.marker(arrivals.popleft(), from_unix)
            markers.append(replace(marker, stamp=self._steps.place(marker.stamp, first.time)))
        return markers
