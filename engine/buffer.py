"""The last seconds of raw and filtered EEG, from which epochs are cut."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from ..decoders.epoch import STEP
from .filters import SummingFilter

KEPT = 18.0
"""Seconds of EEG held: enough for a marker 12 s late, the 4 s of background before its trial, and one append."""
LONGEST_APPEND = 1.0
"""Seconds of EEG taken at a time, so that a long chunk cannot overwrite samples that a trial still needs."""
IMPOSSIBLE_STEP_UV = 1e4
"""A larger jump, as to an amplifier's rail, is taken out: the high-pass would spread it over the next half minute."""


class RingBuffer:
    """The latest rows of a growing array, by their index since the start. Rows before the start read as zero."""

    def __init__(self, capacity: int, *row_shape: int, dtype: type = np.float32) -> None:
        # Unlike `np.zeros`, this touches the memory now, so that no page fault delays a trial.
        self._rows = np.full((capacity, *row_shape), 0, dtype)
        self.count = 0

    @property
    def oldest(self) -> int:
        return max(0, self.count - len(self._rows))

    def extend(self, rows: np.ndarray) -> None:
        at = self.count % len(self._rows)
        room = len(self._rows) - at
        self._rows[at : at + len(rows)] = rows[:room]
        if len(rows) > room:
            self._rows[: len(rows) - room] = rows[room:]
        self.count += len(rows)

    def span(self, start: int, stop: int) -> np.ndarray:
        """The rows from `start` up to `stop`. Do not write to the result, which may be a view."""
        at = start % len(self._rows)
        overhang = at + stop - start - len(self._rows)
        if overhang > 0:
            return np.concatenate([self._rows[at:], self._rows[:overhang]])
        return self._rows[at : at + stop - start]

    def take(self, origin: int, offsets: np.ndarray) -> np.ndarray:
        """A copy of the rows at `origin + offsets`."""
        return self._rows.take(origin % len(self._rows) + offsets, axis=0, mode="wrap")


class BinGrid:
    """Where consecutive bins of `STEP` seconds fall among the samples, counted from some origin.

    Each edge lies between the samples `before` and `after`, short of `after` by the share `shortfall` of a period.
    The bins need the samples from `start` up to `stop`.
    """

    def __init__(self, rate: float, start: float, bins: int) -> None:
        # A sample stands for half a period on each side, so the sum up to sample i ends at i + 0.5.
        edges = np.round((start + STEP * np.arange(bins + 1)) * rate - 0.5, 6)
        self.after = np.ceil(edges).astype(int)
        self.before = self.after - 1
        self.shortfall = (self.after - edges).astype(np.float32)[:, None]
        self.start = int(self.after[0])
        self.stop = int(self.after[-1]) + 1


class SampleBuffer:
    """Filters EEG as it arrives and keeps the last `KEPT` seconds. Samples are counted from the run's first."""

    def __init__(self, rate: float, channels: int) -> None:
        self.rate = rate
        self._raw = RingBuffer(round(KEPT * rate), channels)
        self._sums = RingBuffer(round(KEPT * rate), channels)
        self._filter = SummingFilter(rate, channels)
        self._holes: deque[tuple[int, np.ndarray]] = deque()
        """For each chunk that had unusable values: its first sample, and a mask of them."""

    @property
    def count(self) -> int:
        return self._raw.count

    @property
    def oldest(self) -> int:
        return self._raw.oldest

    def raw(self, start: int, stop: int) -> np.ndarray:
        """The samples as they came, (samples, channels). Do not write to the result."""
        return self._raw.span(start, stop)

    def take(self, origin: int, offsets: np.ndarray) -> np.ndarray:
        """The samples at `origin + offsets`, as they came."""
        return self._raw.take(origin, offsets)

    def append(self, samples: np.ndarray, breaks: Sequence[int] = ()) -> None:
        """Take up to `LONGEST_APPEND` of EEG, (samples, channels). At each row in `breaks`, the signal starts anew."""
        start = self._raw.count
        with np.errstate(invalid="ignore", over="ignore"):
            self._raw.extend(samples)
            raw = self._raw.span(start - 1, self._raw.count)
            steps = raw[1:] - raw[:-1]
        if not start:
            steps[0] = 0
        # One dot product clears an ordinary chunk. NaN fails the comparison too.
        if not np.vdot(steps, steps) < IMPOSSIBLE_STEP_UV**2 / 2:
            self._take_out_holes(start, steps)
        for row in breaks:
            steps[row] = 0
        for sums in self._filter(steps):
            self._sums.extend(sums)

    def _take_out_holes(self, start: int, steps: np.ndarray) -> None:
        missing = ~(np.abs(steps) < IMPOSSIBLE_STEP_UV)
        if missing.any():
            steps[missing] = 0
            self._holes.append((start, missing))
        while self._holes and self._holes[0][0] + len(self._holes[0][1]) < self._raw.oldest:
            self._holes.popleft()

    def bins(self, origin: int, grid: BinGrid) -> np.ndarray:
        """The filtered signal's means, (bins, channels), on a grid that counts from the sample `origin`."""
        after = self._sums.take(origin, grid.after)
        sums = after - grid.shortfall * (after - self._sums.take(origin, grid.before))
        return (sums[1:] - sums[:-1]) / float(STEP * self.rate)

    def bins_between(self, first: int, last: int) -> np.ndarray:
        """The filtered signal's means on the run's own grid, whose bin 0 starts at the first sample."""
        origin = int(first * STEP * self.rate)
        return self.bins(origin, BinGrid(self.rate, first * STEP - origin / self.rate, last - first))

    def bins_before(self, sample: int) -> int:
        """How many bins of the run's grid are complete once `sample` samples have come."""
        return max(0, int((sample - 1) / (STEP * self.rate)))

    def movements(self, start: int, stop: int) -> np.ndarray:
        """How far the raw signal moves in each `STEP`, (steps, channels) in microvolts. NaN where it has no number."""
        raw = self._raw.span(max(0, start), stop)[:: max(1, int(STEP * self.rate))]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.abs(raw[1:] - raw[:-1])

    def missing(self, start: int, stop: int) -> np.ndarray | None:
        """A mask of the channels that had NaN, infinity or an impossible jump, or None if none had."""
        parts = [hole[max(0, start - at) : stop - at] for at, hole in self._holes if start - len(hole) < at < stop]
        if not parts:
            return None
        found = np.logical_or.reduce(np.concatenate(parts))
        return found if found.any() else None


def binned_signal(rate: float, chunks: Iterable[np.ndarray]) -> np.ndarray:
    """A whole run as a decoder sees it: filtered and averaged in bins of `STEP`, (bins, channels)."""
    buffer = None
    parts: list[np.ndarray] = []
    done = 0
    longest = int(LONGEST_APPEND * rate)
    for chunk in chunks:
        buffer = buffer or SampleBuffer(rate, chunk.shape[1])
        for start in range(0, len(chunk), longest):
            buffer.append(chunk[start : start + longest])
            complete = buffer.bins_before(buffer.count)
            parts.append(buffer.bins_between(done, complete))
            done = complete
    return np.concatenate(parts) if parts else np.empty((0, 0))
