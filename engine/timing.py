"""From time stamps to samples.

Stamps are often the times at which samples were passed on, so they come late and in bursts, never early.
Their lower envelope against the sample index is therefore the amplifier's clock. A delay leaves that
envelope where it was, while lost or repeated samples move it for good.
"""

import math
from dataclasses import dataclass

import numpy as np

from .buffer import KEPT
from .ring import Ring

FIT_WINDOW = 8.0
BLOCK = 0.125
MIN_TOLERANCE, MAX_TOLERANCE = 0.004, 0.04
BREAK = 0.35
"""Stamps further apart than this, either way, part two stretches that have nothing to do with each other."""
EXACT = 1e-5
LARGEST_STAMP = 1e15
NO_TIME = -1000.0
"""Stands in for a stamp that is no number."""


@dataclass(frozen=True)
class Pace:
    """How stamps have lately followed the sample index."""

    period: float
    tolerance: float
    """How far the envelope wanders with nothing lost."""
    burst: float
    """How late one stamp may be with nothing lost."""


class SampleClock:
    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.latest = -math.inf
        """The highest stamp since the clock last went back."""
        self.went_back_at, self.went_back_from = 0, math.nan
        self.block = round(BLOCK * rate)
        self._stamps = Ring(round((KEPT + FIT_WINDOW) * rate), dtype=np.float64)
        self._ramp = np.arange(round(FIT_WINDOW * rate) + 1, dtype=float)
        self._previous = math.nan

    def append(self, stamps: np.ndarray) -> list[int]:
        """Take the stamps of the next samples. Returns the rows at which the signal breaks."""
        breaks = []
        earliest, latest = float(stamps.min()), float(stamps.max())
        if not (latest - BREAK < self._previous < earliest + BREAK and latest - earliest < BREAK):
            stamps = np.where(np.abs(stamps) < LARGEST_STAMP, stamps, NO_TIME)
            jumps = np.diff(stamps, prepend=self._previous)
            breaks = np.flatnonzero(np.abs(jumps) > BREAK).tolist()
            back = max((row for row in breaks if jumps[row] < 0), default=None)
            if back is not None:
                self.went_back_from = float(stamps[back] - jumps[back])
                self.went_back_at, self.latest = self._stamps.count + back, -math.inf
            latest = float(stamps[back:].max())
        self.latest = max(self.latest, latest)
        self._previous = float(stamps[-1])
        self._stamps.extend(stamps)
        return breaks

    def first_at(self, stamp: float) -> int:
        """The first kept sample stamped at or after `stamp`, which must not be past `latest`."""
        start, stop = max(self._stamps.oldest, self.went_back_at), self._stamps.count
        return start + int(np.argmax(self._stamps.span(start, stop) >= stamp))

    def pace(self, stop: int) -> Pace:
        """Fit the stamps of the seconds before the sample `stop`."""
        start = max(self._stamps.oldest, self.went_back_at if self.went_back_at < stop else 0)
        blocks = min(stop - start, len(self._ramp)) // self.block
        tolerance = max(MIN_TOLERANCE, 0.75 / self.rate)
        if blocks < 3:
            return Pace(1 / self.rate, tolerance, 0)
        lags = self._lags(stop - blocks * self.block, stop, 1 / self.rate).reshape(blocks, -1)
        floors = lags.min(axis=1)
        steps = np.sort(floors[1:] - floors[:-1])
        drift = float(steps[len(steps) // 2]) if blocks >= 8 else 0.0
        # Jitter moves the envelope both ways but losses only up, so the falls measure it. The largest may be a repeat.
        fall = drift - float(steps[1])
        exact = abs(steps[len(steps) // 3] - drift) < EXACT and abs(math.remainder(fall, 1 / self.rate)) < EXACT
        if not exact and fall < BREAK:  # Among exact stamps, whole samples are no jitter.
            tolerance = max(tolerance, min(MAX_TOLERANCE, 2.5 * fall))
        spread = float(np.sort(lags.max(axis=1) - floors)[blocks // 2]) - abs(drift)
        return Pace(1 / self.rate + drift / self.block, tolerance, spread + 0.02 if spread > EXACT else 0)

    def nearest(self, stamp: float, start: int, stop: int, pace: Pace) -> int:
        """The sample taken at `stamp`, going by the samples from `start` to `stop`."""
        start = max(start, self._stamps.oldest)
        position = (stamp - float(self._lags(start, stop, pace.period).min())) / pace.period
        # Just short of a half, so that rounding noise cannot move a marker that lies midway between two samples.
        return start + math.floor(position + 0.499)

    def slip(self, start: int, stop: int, pace: Pace, *, to_the_last: bool) -> float:
        """Seconds lost (or, if negative, repeated) between two samples. Zero if the stretch is whole.

        With `to_the_last`, a last stamp that is very late counts as a loss, since no later one can clear it.
        """
        lags = self._lags(max(start, self._stamps.oldest), stop, pace.period)
        floor = float(lags.min())
        before, after = float(lags[: self.block].min()) - floor, float(lags[-self.block :].min()) - floor
        if max(before, after) > pace.tolerance:
            return after if after >= before else -before
        last = float(lags[-1]) - floor
        return last if to_the_last and last > pace.tolerance + pace.burst else 0

    def _lags(self, start: int, stop: int, period: float) -> np.ndarray:
        return self._stamps.span(start, stop) - self._ramp[: stop - start] * period
