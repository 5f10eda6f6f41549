"""EEG and markers from LSL."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pylsl import local_clock

from ...engine.marker import Marker
from ...schema.events import StatusEvent
from ...schema.rigs import LslQuery, Rig
from ..conditioning.rigs import resolve
from ..source import Batch, Feed, Layout
from .clocks import FOREIGN, Clocks
from .link import EegLink, MarkerLink

FIRST_EEG_WAIT = 3.0


class LslFeed(Feed):
    """Raw samples and markers, stamped on this machine's LSL clock. Both streams are open once it is made."""

    def __init__(
        self, eeg: LslQuery | None, markers: LslQuery | None, rig: str | Rig | None = None, timeout: float = 10
    ) -> None:
        self._notices: deque[StatusEvent] = deque()
        self._news = threading.Event()
        with ThreadPoolExecutor() as pool:
            eeg_link = pool.submit(EegLink, eeg, timeout, self._notices) if eeg else None
            marker_link = pool.submit(MarkerLink, markers, timeout, self._notices, self._news) if markers else None
        self._eeg = eeg_link.result() if eeg_link else None
        self._markers = marker_link.result() if marker_link else None
        self.layout = self._eeg.inlet.layout if self._eeg else Layout(0.0, ())
        self._clocks = Clocks(resolve(self.layout, rig).clock if eeg else "auto", self.layout.rate, self._notices)
        self._nothing = np.empty((0, len(self.layout.channels)), np.float32), np.empty(0)
        self._longest_wait = max(1, round(self.layout.rate))
        try:
            for link in filter(None, (self._eeg, self._markers)):
                link.start()
        except BaseException:
            self.close()
            raise

    def pull(self, wanted: int | None, timeout: float) -> Batch:
        eeg, piece = self._eeg, None
        wall = local_clock() - time.time()
        if wanted is None or not (eeg and eeg.open):
            self._news.wait(timeout)
            wanted, timeout = 0, 0
        elif self._markers and self._markers.arrivals:
            timeout = 0  # the new marker may be due sooner
        if eeg and (piece := eeg.read(min(wanted, self._longest_wait), timeout)):
            stamps, inlet = piece[1], eeg.inlet
            offset = self._clocks.eeg_offset(
                stamps, correction=inlet.correction, local=inlet.local, now=local_clock(), wall=wall
            )
            if offset:
                stamps += offset
        batch = Batch(*(piece or self._nothing))
        if self._news.is_set() or (self._markers and self._markers.arrivals):
            batch.markers = self._take_markers(wall)
        while self._notices:
            batch.notices.append(self._notices.popleft())
        return batch

    def wake(self) -> None:
        self._news.set()

    def close(self) -> None:
        for link in filter(None, (self._eeg, self._markers)):
            link.close()

    def _take_markers(self, wall: float) -> list[Marker]:
        self._news.clear()
        markers, arrivals = [], self._markers.arrivals if self._markers else deque()
        while arrivals:
            first = arrivals[0]
            # A marker on a strange clock may share it with EEG that is yet to come.
            strange = abs(first.stamp + first.correction - first.time) > FOREIGN / 2
            if strange and self._eeg and self._clocks.latest is None and local_clock() < first.time + FIRST_EEG_WAIT:
                break
            markers.append(self._clocks.marker(arrivals.popleft(), wall))
        return markers
