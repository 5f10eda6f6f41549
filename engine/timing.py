"""Placing time stamps among the samples, and finding samples that were lost or repeated.

Stamps are often the times at which samples were passed on, so they come late and in bursts, never early.
Their lower envelope against the sample index is therefore the amplifier's clock. A delay leaves that
envelope where it was, while lost or repeated samples move it for good.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from .buffer import KEPT, RingBuffer

FIT_WINDOW = 8.0
"""Seconds of stamps from which the sampling period and the jitter are estimated."""
BLOCK = 0.125
"""Seconds of stamps that give one point of the envelope. It is longer than the chunks of common connectors."""
MIN_TOLERANCE, MAX_TOLERANCE = 0.004, 0.04
"""Bounds in seconds on how far the envelope may move without that counting as a gap."""
JITTER_MARGIN = 2.5
"""The tolerance, as a multiple of the largest fall of the envelope that jitter caused."""
BURST_MARGIN = 0.02
"""Seconds by which one stamp may be later than the usual burst explains."""
BREAK = 0.35
"""Stamps further apart than this, either way, part two stretches that have nothing to do with each other."""
UNKNOWN_GAP = 1.00003
"""Seconds put between two stretches of a recording that does not say how far apart they were.

It is no whole number of samples at any rate, so the engine can tell it from time that was really lost.
"""
EXACT = 1e-5
"""Stamps that are regular to within this many seconds were computed from the sample count."""
LARGEST_STAMP = 1e15
NO_TIME = -1000.0
"""Stands in for a stamp that is no number."""


@dataclass(frozen=True)
class StampFit:
    """How stamps have lately followed the sample index."""

    period: float
    """Seconds from one sample to the next."""
    tolerance: float
    """How far the envelope wanders with nothing lost."""
    burst: float
    """How late one stamp may be with nothing lost."""


def steps_back(stamps: np.ndarray) -> list[int]:
    """The rows whose stamps lie more than `BREAK` before the one in the row above."""
    return (np.flatnonzero(stamps[1:] < stamps[:-1] - BREAK) + 1).tolist()


class SampleClock:
    """Keeps the stamps of a run's latest samples, and converts between the two."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.first = math.nan
        self.latest = -math.inf
        """The highest stamp since the clock last went back."""
        self.went_back_at = 0
        """The sample at which the stamps last jumped back by more than `BREAK`."""
        self.went_back_from = math.nan
        """The stamp before that jump."""
        self.unknown_gaps: deque[int] = deque(maxlen=1000)
        """The first sample after each of the latest gaps of `UNKNOWN_GAP`."""
        self.block = round(BLOCK * rate)
        self._stamps = RingBuffer(round((KEPT + FIT_WINDOW) * rate), dtype=np.float64)
        self._ramp = np.arange(round(FIT_WINDOW * rate) + 1, dtype=float)
        self._previous = math.nan

    def append(self, stamps: np.ndarray) -> list[int]:
        """Take the stamps of the next samples. Returns the rows at which the signal breaks."""
        breaks = []
        earliest, latest = float(stamps.min()), float(stamps.max())
        if not (latest - BREAK < self._previous < earliest + BREAK and latest - earliest < BREAK):
            if not -LARGEST_STAMP < earliest <= latest < LARGEST_STAMP:
                stamps = np.where(np.abs(stamps) < LARGEST_STAMP, stamps, NO_TIME)
            jumps = stamps - np.concatenate([[self._previous], stamps[:-1]])
            breaks = np.flatnonzero(np.abs(jumps) > BREAK).tolist()
            unknown = [row for row in breaks if abs(jumps[row] - 1 / self.rate - UNKNOWN_GAP) < EXACT]
            self.unknown_gaps += [self._stamps.count + row for row in unknown]
            back = max((row for row in breaks if jumps[row] < 0), default=None)
            if back is not None:
                self.went_back_from = float(stamps[back] - jumps[back])
                self.went_back_at = self._stamps.count + back
                self.latest = -math.inf
            latest = float(stamps[back:].max())
        if not self._stamps.count:
            self.first = float(stamps[0])
        self.latest = max(self.latest, latest)
        self._previous = float(stamps[-1])
        self._stamps.extend(stamps)
        return breaks

    def stamps(self, start: int, stop: int) -> np.ndarray:
        return self._stamps.span(start, stop)

    def taken_at(self, sample: int, fit: StampFit) -> float:
        """When a sample was taken, by the envelope of the stamps just before it."""
        start = max(0, sample - self.block, *(after for after in self.unknown_gaps if after < sample))
        return float(self._lags(start, sample, fit.period).min()) + (sample - start) * fit.period

    def first_at(self, stamp: float) -> int:
        """The first kept sample stamped at or after `stamp`, which must not be past `latest`."""
        start, stop = max(self._stamps.oldest, self.went_back_at), self._stamps.count
        return start + int(np.argmax(self._stamps.span(start, stop) >= stamp))

    def fit(self, stop: int) -> StampFit:
        """Fit the stamps of the seconds before the sample `stop`."""
        start = max(self._stamps.oldest, self.went_back_at if self.went_back_at < stop else 0)
        blocks = min(stop - start, len(self._ramp)) // self.block
        tolerance = max(MIN_TOLERANCE, 0.75 / self.rate)
        if blocks < 3:
            return StampFit(1 / self.rate, tolerance, 0)
        lags = self._lags(stop - blocks * self.block, stop, 1 / self.rate).reshape(blocks, -1)
        floors = lags.min(axis=1)
        steps = np.sort(floors[1:] - floors[:-1])
        drift = float(steps[len(steps) // 2]) if blocks >= 8 else 0.0
        # Jitter moves the envelope both ways but losses only up, so the falls measure it. The largest may be a repeat.
        fall = drift - float(steps[1])
        exact = abs(steps[len(steps) // 3] - drift) < EXACT and abs(math.remainder(fall, 1 / self.rate)) < EXACT
        if not exact and fall < BREAK:  # Among exact stamps, whole samples are no jitter.
            tolerance = max(tolerance, min(MAX_TOLERANCE, JITTER_MARGIN * fall))
        spread = float(np.sort(lags.max(axis=1) - floors)[blocks // 2]) - abs(drift)
        return StampFit(1 / self.rate + drift / self.block, tolerance, spread + BURST_MARGIN if spread > EXACT else 0)

    def nearest(self, stamp: float, start: int, stop: int, fit: StampFit) -> int:
        """The sample taken at `stamp`, going by the samples from `start` to `stop`."""
        start = max(start, self._stamps.oldest)
        position = (stamp - float(self._lags(start, stop, fit.period).min())) / fit.period
        # Just short of a half, so that rounding noise cannot move a marker that lies midway between two samples.
        return start + math.floor(position + 0.499)

    def gap(self, start: int, stop: int, fit: StampFit, *, to_the_last: bool = False) -> float:
        """Seconds lost (or, if negative, repeated) between two samples. Zero if the stretch is whole.

        With `to_the_last`, a last stamp that is very late counts as a loss, since no later one can clear it.
        """
        lags = self._lags(max(start, self._stamps.oldest, stop - len(self._ramp)), stop, fit.period)
        floor = float(lags.min())
        before = float(lags[: self.block].min()) - floor
        after = float(lags[-self.block :].min()) - floor
        if max(before, after) > fit.tolerance:
            return after if after >= before else -before
        last = float(lags[-1]) - floor
        return last if to_the_last and last > fit.tolerance + fit.burst else 0

    def _lags(self, start: int, stop: int, period: float) -> np.ndarray:
        """Each stamp, less the time since the sample `start` by the count. The least is when that one was taken."""
        return self._stamps.span(start, stop) - self._ramp[: stop - start] * period
