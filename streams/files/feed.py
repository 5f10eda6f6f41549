"""A recording, played as if it were live."""

import math
import time

import numpy as np

from ..pacing import Pacer
from ..source import Batch, Feed, Recording


class ReplayFeed(Feed):
    """Gives out a recording at `speed` times real time. The stamps stay as the file has them."""

    patience = math.inf

    def __init__(self, recording: Recording, speed: float = 1) -> None:
        self.layout = recording.layout
        self._batches = recording.batches()
        self._pacer = Pacer(self.layout.rate * speed)
        self._held = False
        self._latest = 0.0
        self._rest = Batch.of()

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        if self._held:
            time.sleep(timeout)
            self._pacer.restart()
            return Batch.of()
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
        self._latest = float(rest.stamps[count - 1]) if count else self._latest
        self._rest = Batch(rest.samples[count:], rest.stamps[count:], rest.markers[given:])
        return Batch(rest.samples[:count], rest.stamps[:count], rest.markers[:given], rest.notices, rest.commands)

    def now(self, service_time: float) -> float:
        return self._latest

    def hold(self, held: bool) -> bool:
        self._held = held
        return True

    def close(self) -> None:
        # Dropping the generator closes its file.
        self._batches = iter(())
        self._rest = Batch.of()
