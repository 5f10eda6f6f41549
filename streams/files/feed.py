"""A recording, played as if it were live."""

import threading

import numpy as np

from ..pacing import Pacer
from ..source import Batch, Recording


class ReplayFeed:
    """Stamps stay as the file has them, at any speed. Any thread may pause and resume it."""

    def __init__(self, recording: Recording, speed: float = 1) -> None:
        self.layout = recording.layout
        self._batches = recording.batches()
        self._pacer = Pacer(self.layout.rate * speed)
        self._playing = threading.Event()
        self._playing.set()
        self._rest = Batch(np.empty((0, len(self.layout.channels))), np.empty(0))

    def pause(self) -> None:
        self._playing.clear()

    def resume(self) -> None:
        self._playing.set()

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        if not self._playing.is_set():
            self._playing.wait(timeout)
            self._pacer.restart()
            return Batch(self._rest.samples[:0], self._rest.stamps[:0])
        if not len(self._rest.stamps):
            if (batch := next(self._batches, None)) is None:
                return None
            self._rest = batch
        rest = self._rest
        count = self._pacer.wait(wanted, timeout, len(rest.stamps))
        # Markers leave in the file's order, each with the first sample that is not before it.
        reached = np.fmax.reduce(rest.stamps[:count], initial=-np.inf) + 1 / self.layout.rate
        due = [at + 1 for at, marker in enumerate(rest.markers) if not marker.stamp > reached]
        given = len(rest.markers) if count == len(rest.stamps) else max(due, default=0)
        self._rest = Batch(rest.samples[count:], rest.stamps[count:], rest.markers[given:])
        return Batch(rest.samples[:count], rest.stamps[:count], rest.markers[:given], rest.notices)

    def close(self) -> None:
        # Dropping the generator closes its file.
        self._batches = iter(())
        self._rest = Batch(self._rest.samples[:0], self._rest.stamps[:0])
