"""Estimates the offset between a sender's clock and the service's from round trips (Cristian's algorithm)."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

SLEW = 500e-6
"""The fastest that the offset in use may change, in seconds per second. Crystals drift at a tenth of this."""
STEP = 0.05
"""An error that is proved to be larger than this means that a clock was reset or suspended."""
RECENT = 64
"""How many round trips are compared. They span about half a minute, over which drift stays near a millisecond."""


class ClockOffset:
    """Trusts the quickest of the recent round trips, whose error is at most half its length."""

    def __init__(self) -> None:
        self._trips: deque[tuple[float, float]] = deque(maxlen=RECENT)
        self.offset = 0.0
        """The service's clock less the sender's."""
        self.uncertainty = float("inf")
        self._in_use: tuple[float, float] | None = None

    def add(self, sent: float, answered: float, received: float) -> None:
        """Add one round trip. `answered` is on the service's clock, the others on the sender's."""
        uncertainty, offset = abs(received - sent) / 2, answered - (sent + received) / 2
        if abs(offset - self.offset) > uncertainty + self.uncertainty + STEP:
            self._trips.clear()
            self._in_use = None
        self._trips.append((uncertainty, offset))
        self.uncertainty, self.offset = min(self._trips)

    def convert(self, stamps: NDArray[np.float64]) -> NDArray[np.float64]:
        """Put stamps on the service's clock. A new estimate takes effect gradually, so samples stay evenly spaced."""
        if self._in_use is None:
            return stamps + self.offset
        since, offset = self._in_use
        room = SLEW * np.maximum(stamps - since, 0)
        return stamps + offset + np.clip(self.offset - offset, -room, room)

    def advance(self, stamps: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert the stamps of the next EEG chunk, and remember the offset at its end for later conversions."""
        converted = self.convert(stamps)
        self._in_use = float(stamps[-1]), float(converted[-1] - stamps[-1])
        return converted
