"""One run's EEG: where a marker falls in it, and whether the stretch around it can be trusted."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..decoders.epoch import BASELINE, STEP, bin_count
from .buffer import Grid, SampleBuffer
from .marker import Marker
from .timing import BLOCK, Pace, SampleClock

LATEST_MARKER = 12.0
ALIGN_AFTER = 0.15
"""Seconds of stamps past a marker that its alignment waits for."""
BACKGROUND = 4.0
RATE_TOLERANCE = 0.05
PLAUSIBLE_MOVEMENT_UV = (0.05, 2000)
MISSING = "missing samples (NaN), or a jump of over 10 mV"


class UnusableError(Exception):
    """The EEG around a marker cannot be trusted. The message is the trial's `reason`."""


@dataclass(frozen=True)
class Alignment:
    onset: int
    pace: Pace
    since: int
    """The first sample whose stamp it rests on."""


class Signal:
    def __init__(self, rate: float, channels: int) -> None:
        self.rate = rate
        self.clock = SampleClock(rate)
        self.history = SampleBuffer(rate, channels)
        self._grid = cache(partial(Grid, rate, -BASELINE))
        self._background_end = 0

    @property
    def count(self) -> int:
        return self.history.count

    def append(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        self.history.append(samples, self.clock.append(stamps))

    def align_at(self, near: int) -> int:
        """How many samples it takes to align a marker that is `near` some sample."""
        return near + round(ALIGN_AFTER * self.rate)

    def align(self, marker: Marker, near: int) -> Alignment:
        if self.count - near > LATEST_MARKER * self.rate:
            behind = self.clock.latest - marker.stamp
            raise UnusableError(
                f"expired marker: it is stamped {behind:.0f} s behind the EEG, and {LATEST_MARKER:.0f} s are kept. "
                "It came late, or is on another clock"
            )
        stop = self.align_at(near)
        pace = self.clock.pace(stop)
        if fault := self.rate_fault(pace):
            raise UnusableError(fault)
        since = near - round((BASELINE + BLOCK) * self.rate)
        onset = self.clock.nearest(marker.stamp, since, stop, pace) if marker.sample is None else marker.sample
        if onset + self._grid(0).start < self.clock.went_back_at and self.clock.went_back_at <= near:
            raise UnusableError(
                "no EEG at that time: the marker or its baseline is before the first sample, or is on another clock"
            )
        if abs(onset - near) > BASELINE * self.rate:
            raise UnusableError("gap in the EEG: no sample was taken at the time of this marker")
        if fault := self.scale_fault(stop):
            raise UnusableError(fault)
        return Alignment(onset, pace, since)

    def complete_at(self, at: Alignment, horizon: float) -> int:
        return at.onset + self._grid(bin_count(horizon)).stop

    def epoch(self, at: Alignment, horizon: float) -> np.ndarray:
        grid = self._grid(bin_count(horizon))
        start, stop = at.onset + grid.start, at.onset + grid.stop
        if slip := self.clock.slip(min(at.since, start - self.clock.block), stop, at.pace, to_the_last=True):
            raise UnusableError(describe_slip(slip))
        epoch = self.history.bins(at.onset, grid)
        missing, frozen = self.history.missing(start, stop), self.history.frozen(at.onset, grid)
        if missing is None and frozen is None:
            return epoch
        for channels in (missing, frozen):
            if channels is not None:
                epoch[:, channels] = np.nan
        if np.isnan(epoch[0]).all():
            raise UnusableError("flat signal: every channel is frozen or clipped" if missing is None else MISSING)
        return epoch

    def background(self, stop: int) -> np.ndarray:
        """The binned signal up to the sample `stop` that was not handed out yet."""
        last = self.history.bins_before(stop)
        first = max(self._background_end, last - round(BACKGROUND / STEP))
        self._background_end = max(first, last)
        return self.history.bins_between(first, self._background_end)

    def rate_fault(self, pace: Pace) -> str | None:
        if abs(pace.period * self.rate - 1) <= RATE_TOLERANCE:
            return None
        measured = f"{1 / pace.period:.0f} Hz" if pace.period > 1e-6 else "no passing time"
        return f"wrong sampling rate: the source says {self.rate:g} Hz but its stamps show {measured}"

    def scale_fault(self, stop: int) -> str | None:
        start = stop - round((BASELINE + ALIGN_AFTER) * self.rate)
        movements, (least, most) = self.history.movements(start, stop), PLAUSIBLE_MOVEMENT_UV
        if np.fmax.reduce(movements, axis=None, initial=np.nan) < least:
            return "flat signal: no channel moves by 0.05 µV. If the source sends volts, set the rig's `unit`"
        if np.count_nonzero(movements > most) > 0.8 * movements.size:
            return "implausible scale: the signal keeps moving by over 2 mV in 10 ms. Check the rig's `unit`"
        return None


def describe_slip(slip: float) -> str:
    if slip > 0:
        return f"gap in the EEG: {1000 * slip:.0f} ms of samples were lost or held up"
    return f"the EEG's stamps go back by {-1000 * slip:.0f} ms: samples were repeated or out of order"
