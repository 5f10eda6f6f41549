"""The last seconds of EEG, from which epochs are cut."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from ..decoders.epoch import STEP
from .filters import SummingFilter
from .ring import Ring

KEPT = 18.0
LONGEST_APPEND = 1.0
IMPOSSIBLE_STEP_UV = 1e4
"""A larger jump, as to an amplifier's rail, is taken out: the high-pass would spread it over the next half minute."""


class Grid:
    """Consecutive bins of `STEP`, the first starting `start` seconds after some sample."""

    def __init__(self, rate: float, start: float, bins: int) -> None:
        # A sample stands for half a period on each side, so the sum up to sample i ends at i + 0.5.
        edges = np.round((start + STEP * np.arange(bins + 1)) * rate - 0.5, 6)
        self.after = np.ceil(edges).astype(int)
        self.before = self.after - 1
        self.shortfall = (self.after - edges).astype(np.float32)[:, None]
        self.start, self.stop = int(self.after[0]), int(self.after[-1]) + 1


class SampleBuffer:
    def __init__(self, rate: float, channels: int) -> None:
        self.rate = rate
        self._raw, self._sums = (Ring(round(KEPT * rate), channels) for _ in range(2))
        self._filter = SummingFilter(rate, channels)
        self._holes: deque[tuple[int, np.ndarray]] = deque()

    @property
    def count(self) -> int:
        return self._raw.count

    def append(self, samples: np.ndarray, breaks: Sequence[int] = ()) -> None:
        """Take up to `LONGEST_APPEND` of EEG. At each row in `breaks`, the signal starts anew."""
        start = self._raw.count
        with np.errstate(invalid="ignore", over="ignore"):
            self._raw.extend(samples)
            raw = self._raw.span(start - 1, self._raw.count)
            steps = raw[1:] - raw[:-1]
        if not start:
            steps[0] = 0
        if not np.vdot(steps, steps) < IMPOSSIBLE_STEP_UV**2 / 2:
            self._take_out_holes(start, steps)
        for row in breaks:
            steps[row] = 0
        for sums in self._filter(steps):
            self._sums.extend(sums)

    def _take_out_holes(self, start: int, steps: np.ndarray) -> None:
        if (missing := ~(np.abs(steps) < IMPOSSIBLE_STEP_UV)).any():
            steps[missing] = 0
            self._holes.append((start, missing))
        while self._holes and self._holes[0][0] + len(self._holes[0][1]) < self._raw.oldest:
            self._holes.popleft()

    def bins(self, origin: int, grid: Grid) -> np.ndarray:
        """The filtered signal's means, (bins, channels), on a grid that counts from the sample `origin`."""
        after = self._sums.take(origin, grid.after)
        sums = after - grid.shortfall * (after - self._sums.take(origin, grid.before))
        return (sums[1:] - sums[:-1]) / float(STEP * self.rate)

    def bins_between(self, first: int, last: int) -> np.ndarray:
        """The same on the run's own grid, whose bin 0 starts at the first sample."""
        origin = int(first * STEP * self.rate)
        return self.bins(origin, Grid(self.rate, first * STEP - origin / self.rate, last - first))

    def bins_before(self, sample: int) -> int:
        """How many bins of the run's grid are complete once `sample` samples have come."""
        return max(0, int((sample - 1) / (STEP * self.rate)))

    def movements(self, start: int, stop: int) -> np.ndarray:
        """How far the raw signal moves from bin to bin, (steps, channels). NaN where it has no number."""
        raw = self._raw.span(max(0, start), stop)[:: max(1, int(STEP * self.rate))]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.abs(raw[1:] - raw[:-1])

    def missing(self, start: int, stop: int) -> np.ndarray | None:
        """Which channels had a value that was no number, or an impossible jump, or None if none had."""
        parts = [hole[max(0, start - at) : stop - at] for at, hole in self._holes if start - len(hole) < at < stop]
        if not parts:
            return None
        found = np.logical_or.reduce(np.concatenate(parts))
        return found if found.any() else None

    def frozen(self, origin: int, grid: Grid) -> np.ndarray | None:
        """Which channels repeated one value, as when clipped or cut off, or None if none did."""
        raw = self._raw.take(origin, grid.after)
        held = raw[1:] == raw[:-1]
        if np.count_nonzero(held) < 8:
            return None
        for_20_ms = held[1:] & held[:-1]
        for_40_ms = for_20_ms[2:] & for_20_ms[:-2]
        found = (for_40_ms[4:] & for_40_ms[:-4]).any(axis=0)
        if np.count_nonzero(~found) >= 4 and for_20_ms.all(axis=1).any():
            found[:] = True  # So many channels do not stand still together by chance.
        return found if found.any() else None


def binned_signal(rate: float, chunks: Iterable[np.ndarray]) -> np.ndarray:
    """A whole run, (bins, channels), as a decoder sees it."""
    history, parts, done = None, [], 0
    longest = int(LONGEST_APPEND * rate)
    for chunk in chunks:
        history = history or SampleBuffer(rate, chunk.shape[1])
        for start in range(0, len(chunk), longest):
            history.append(chunk[start : start + longest])
            complete = history.bins_before(history.count)
            parts.append(history.bins_between(done, complete))
            done = complete
    return np.concatenate(parts) if parts else np.empty((0, 0))
