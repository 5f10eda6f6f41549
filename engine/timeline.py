"""A run's time line: how much time its gaps have lost, and whether its clock can still be trusted.

The stamps and the sample count are two accounts of time. Lost samples put the stamps ahead of the count, and repeated
samples put them behind it. If they fall behind with no sample repeated, the EEG's clock was set back. Markers whose
clock was not would then be given the EEG of another moment.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from .buffer import KEPT, SampleBuffer
from .timing import UNKNOWN_GAP, SampleClock, StampFit

SMALLEST_CLOCK_STEP = 0.08
"""Seconds. It is twice the most that jitter may move the stamps' envelope."""
TRUSTED_SHIFTS = 5
"""How many of the latest trusted shifts the stamps may return to, as they do when a step of the clock is undone."""


@dataclass(frozen=True)
class Checkpoint:
    """How the stamps stood to the sample count at one sample."""

    sample: int
    stamp: float
    """When that sample was taken, by the stamps before it."""
    shift: float = 0.0
    """Seconds by which the stamps have moved against the count, since the run began."""
    lost: float = 0.0
    """The part of `shift` that is real time, with no EEG."""
    stepped_back: float = 0.0
    """Seconds by which the clock stands behind where it was last trusted, if nothing explains that."""
    steady: bool = False
    """Whether the stamps have followed the count since the checkpoint before."""
    trusted: tuple[tuple[float, float], ...] = ()
    """`shift` and `lost` of the latest steady stretches on a trusted clock."""


class Timeline:
    """Keeps a checkpoint for each second of the buffered EEG, so that a late marker finds what a prompt one would."""

    def __init__(self, clock: SampleClock, buffer: SampleBuffer) -> None:
        self._clock = clock
        self._buffer = buffer
        self._checkpoints: deque[Checkpoint] = deque(maxlen=round(KEPT))
        self._confirmed: deque[float] = deque(maxlen=TRUSTED_SHIFTS)

    @property
    def lost(self) -> float:
        """Seconds lost in gaps up to the latest checkpoint."""
        return self._checkpoints[-1].lost if self._checkpoints else 0.0

    def advance(self, stop: int, fit: StampFit) -> Checkpoint:
        """Add a checkpoint. Call it once a second."""
        self._checkpoints.append(self.at(stop, fit))
        return self._checkpoints[-1]

    def confirm(self, stop: int, fit: StampFit) -> None:
        """Trust the clock as it stands at the sample `stop`, since the markers are known to share it."""
        self._confirmed.append(self.at(stop, fit).shift)

    def at(self, stop: int, fit: StampFit) -> Checkpoint:
        """How things stand once `stop` samples have come."""
        last = self._before(stop)
        clock = self._clock
        stamp = clock.taken_at(stop, fit)
        step = stamp - last.stamp - (stop - last.sample) * fit.period - self._unknown_gaps(last.sample, stop)
        steady = abs(step) < SMALLEST_CLOCK_STEP and not clock.gap(last.sample - clock.block, stop, fit)
        shift = last.shift + (0 if steady else step)
        now = Checkpoint(stop, stamp, shift, last.lost, last.stepped_back, steady, last.trusted)
        if steady and last.steady and not last.stepped_back:
            return now
        if not last.trusted:  # A stream often starts with a backlog whose stamps mean nothing.
            return _trusting(now) if steady else now

        if _matches(now.shift, self._confirmed) and (last.stepped_back or step < -SMALLEST_CLOCK_STEP):
            return _trusting(now)
        trusted_shift, trusted_lost = last.trusted[-1]
        moved = now.shift - trusted_shift
        if not _matches(now.shift, [shift for shift, _ in last.trusted]):
            if last.stepped_back and (last.steady or steady):
                return replace(now, lost=last.lost + max(0, now.shift - last.shift), steady=True)
            if moved < 0 and not self._repeats(last.sample, stop, -moved):
                return replace(now, lost=trusted_lost, stepped_back=-moved)
        now = replace(now, lost=trusted_lost + moved, stepped_back=0.0)
        return _trusting(now) if steady or moved < -SMALLEST_CLOCK_STEP else now

    def onset_of_sample(self, sample: int, checkpoint: Checkpoint) -> float:
        """Seconds from the run's first sample to another, with the time that was lost up to the checkpoint."""
        return (sample + round(checkpoint.lost * self._clock.rate)) / self._clock.rate

    def onset_of_stamp(self, stamp: float, near: int) -> float:
        """Seconds from the run's first sample to a stamp that may have no sample, but lies before the one `near`."""
        last = self._before(near)
        since = stamp - last.stamp - self._unknown_gaps(last.sample, near + 1)
        return round(self.onset_of_sample(last.sample, last) + since, 6)

    def came_before(self, sample: int) -> bool:
        """Whether a sample is the copy of an earlier one, with the same stamp and the same values."""
        first = self._buffer.oldest
        if not first < sample < self._buffer.count:
            return False
        stamps = self._clock.stamps(first, sample + 1)
        # In a burst, neighbours share a stamp. A copy comes after the stamps have been further on.
        passed = int(np.flatnonzero(stamps > stamps[-1]).max(initial=0))
        twins = np.flatnonzero(np.abs(stamps[:passed] - stamps[-1]) < 0.5 / self._clock.rate)
        return bool(passed) and _equal(self._buffer.take(first, twins), self._buffer.raw(sample, sample + 1))

    def _before(self, sample: int) -> Checkpoint:
        start = Checkpoint(0, self._clock.first)
        return next((point for point in reversed(self._checkpoints) if point.sample < sample), start)

    def _unknown_gaps(self, start: int, stop: int) -> float:
        return UNKNOWN_GAP * sum(start <= sample < stop for sample in self._clock.unknown_gaps)

    def _repeats(self, start: int, stop: int, seconds: float) -> bool:
        """Whether the stamps went back after the sample `start` because that many seconds were sent again."""
        first = max(self._buffer.oldest, start - round((seconds + 1) * self._clock.rate))
        return is_resent(self._buffer.raw(first, stop), self._clock.stamps(first, stop), max(1, start - first - 1))


def is_resent(samples: np.ndarray, stamps: np.ndarray, start: int = 1) -> bool:
    """Whether the sample after the largest step back in `stamps`, from the row `start` on, came before at that time."""
    row = start + int(np.diff(stamps[start - 1 :]).argmin())
    if stamps[row] >= stamps[row - 1]:
        return False
    earlier = samples[:row][np.abs(stamps[:row] - stamps[row]) < SMALLEST_CLOCK_STEP / 2]
    return _equal(earlier, samples[row])


def _equal(rows: np.ndarray, row: np.ndarray) -> bool:
    """Whether any of `rows` equals `row` on every channel."""
    return bool(np.isclose(rows, row, rtol=0, atol=0, equal_nan=True).all(axis=1).any())


def _matches(shift: float, shifts: list[float] | deque[float]) -> bool:
    return any(abs(shift - other) < SMALLEST_CLOCK_STEP for other in shifts)


def _trusting(point: Checkpoint) -> Checkpoint:
    others = [entry for entry in point.trusted if entry[0] != point.shift]
    return replace(point, stepped_back=0.0, trusted=(*others, (point.shift, point.lost))[-TRUSTED_SHIFTS:])
