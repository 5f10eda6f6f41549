"""One run's EEG: where a marker falls in it, and whether the stretch around it can be trusted."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ..decoders.epoch import BASELINE, STEP, bin_count
from .buffer import BinGrid, SampleBuffer
from .dropouts import filled_channels
from .marker import Marker
from .timeline import Checkpoint, Timeline
from .timing import BLOCK, EXACT, UNKNOWN_GAP, SampleClock, StampFit

LATEST_MARKER = 12.0
"""Seconds by which a marker may arrive after its EEG."""
ALIGN_AFTER = 0.15
"""Seconds of stamps past a marker that its alignment waits for."""
BACKGROUND = 4.0
"""The most seconds of continuous EEG that a trial hands to the decoder, for its estimate of the noise."""
RATE_TOLERANCE = 0.05
"""The share by which the true rate may differ from the declared one. It moves the 380 ms horizon by 19 ms."""
PLAUSIBLE_MOVEMENT_UV = (0.05, 2000)
"""EEG in microvolts moves by an amount in this range from one bin to the next."""
MISSING = "missing samples (NaN), or a jump of over 10 mV"


class UnusableError(Exception):
    """The EEG around a marker cannot be trusted. The message is the trial's `reason`."""


@dataclass(frozen=True)
class Alignment:
    """Where a marker falls among the samples."""

    onset: int
    seconds: float
    """The same moment in seconds from the run's first sample, with the time that gaps have lost."""
    fit: StampFit
    since: int
    """The first sample whose stamp it rests on."""


class Signal:
    """The samples and stamps of one run. Its methods raise `UnusableError` where a trial must be rejected."""

    def __init__(self, rate: float, channels: int) -> None:
        self.rate = rate
        self.clock = SampleClock(rate)
        self.buffer = SampleBuffer(rate, channels)
        self.timeline = Timeline(self.clock, self.buffer)
        self._grid = cache(partial(BinGrid, rate, -BASELINE))
        self._background_end = 0

    @property
    def count(self) -> int:
        return self.buffer.count

    def append(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        self.buffer.append(samples, self.clock.append(stamps))

    def align_at(self, near: int) -> int:
        """How many samples it takes to align a marker that is `near` some sample."""
        return near + round(ALIGN_AFTER * self.rate)

    def align(self, marker: Marker, near: int, shift: int = 0) -> Alignment:
        """Find a marker's sample, given the first one stamped at or after it, and move it `shift` samples later."""
        if self.count - near > LATEST_MARKER * self.rate:
            behind = self.clock.latest - marker.stamp
            raise UnusableError(
                f"expired marker: it is stamped {behind:.0f} s behind the EEG, and {LATEST_MARKER:.0f} s are kept. "
                "It came late, or is on another clock"
            )
        stop = self.align_at(near)
        fit = self.clock.fit(stop)
        if fault := self.rate_fault(fit):
            raise UnusableError(fault)
        since = near - round((BASELINE + BLOCK) * self.rate)
        onset = self.clock.nearest(marker.stamp, since, stop, fit) if marker.sample is None else marker.sample
        onset += shift
        if onset + self._grid(0).start < self.clock.went_back_at and self.clock.went_back_at <= near:
            raise UnusableError(
                "no EEG at that time: the marker or its baseline is before the first sample, or is on another clock"
            )
        if abs(onset - shift - near) > BASELINE * self.rate:
            raise UnusableError("gap in the EEG: no sample was taken at the time of this marker")
        if fault := self.scale_fault(stop):
            raise UnusableError(fault)
        checkpoint = self.timeline.at(stop, fit)
        if checkpoint.stepped_back and marker.sample is None:  # A trigger knows its sample without any clock.
            raise UnusableError(describe_step_back(checkpoint))
        if self.clock.gap(since, stop, fit) > 0:
            return Alignment(onset, self.timeline.onset_of_stamp(marker.stamp + shift / self.rate, near), fit, since)
        return Alignment(onset, self.timeline.onset_of_sample(onset, checkpoint), fit, since)

    def checkpoint(self, stop: int, fit: StampFit) -> Checkpoint:
        """Bring the time line up to the sample `stop`. Call it once a second."""
        return self.timeline.advance(stop, replace(fit, period=1 / self.rate) if self.rate_fault(fit) else fit)

    def confirm_clock(self, near: int) -> None:
        """Trust the clock of the EEG around the sample `near`, although it may have stepped back."""
        stop = min(self.align_at(near), self.count)
        if self.count - near <= LATEST_MARKER * self.rate:
            self.timeline.confirm(stop, self.clock.fit(stop))

    def complete_at(self, at: Alignment, horizon: float) -> int:
        """How many samples it takes to cut an epoch up to `horizon` seconds after the marker."""
        return at.onset + self._grid(bin_count(horizon)).stop

    def epoch(self, at: Alignment, horizon: float) -> np.ndarray:
        """The filtered epoch, (bins, channels) in microvolts. A channel that had a dropout is NaN."""
        grid = self._grid(bin_count(horizon))
        start, stop = at.onset + grid.start, at.onset + grid.stop
        if gap := self.clock.gap(min(at.since, start - self.clock.block), stop, at.fit, to_the_last=True):
            raise UnusableError(describe_gap(gap))
        epoch = self.buffer.bins(at.onset, grid)
        missing = self.buffer.missing(start, stop)
        filled = filled_channels(self.buffer.raw(start, stop), self.rate)
        if missing is None and filled is None:
            return epoch
        for channels in (missing, filled):
            if channels is not None:
                epoch[:, channels] = np.nan
        if np.isnan(epoch[0]).all():
            raise UnusableError(
                "flat signal: every channel is frozen, clipped or filled in" if missing is None else MISSING
            )
        return epoch

    def background(self, stop: int) -> np.ndarray:
        """The filtered signal, (bins, channels), from where the last call ended up to the sample `stop`."""
        last = self.buffer.bins_before(stop)
        first = max(self._background_end, last - round(BACKGROUND / STEP))
        self._background_end = max(first, last)
        return self.buffer.bins_between(first, self._background_end)

    def rate_fault(self, fit: StampFit) -> str | None:
        """The reason to reject trials, if the stamps contradict the declared sampling rate."""
        if abs(fit.period * self.rate - 1) <= RATE_TOLERANCE:
            return None
        measured = f"{1 / fit.period:.0f} Hz" if fit.period > 1e-6 else "no passing time"
        return f"wrong sampling rate: the source says {self.rate:g} Hz but its stamps show {measured}"

    def scale_fault(self, stop: int) -> str | None:
        """The reason to reject trials, if the signal just before the sample `stop` cannot be microvolts of EEG."""
        start = stop - round((BASELINE + ALIGN_AFTER) * self.rate)
        movements = self.buffer.movements(start, stop)
        least, most = PLAUSIBLE_MOVEMENT_UV
        if np.fmax.reduce(movements, axis=None, initial=np.nan) < least:
            return "flat signal: no channel moves by 0.05 µV. If the source sends volts, set the rig's `unit`"
        if np.count_nonzero(movements > most) > 0.8 * movements.size:
            return "implausible scale: the signal keeps moving by over 2 mV in 10 ms. Check the rig's `unit`"
        return None


def describe_step_back(checkpoint: Checkpoint) -> str:
    return (
        f"the EEG's clock stepped back by {checkpoint.stepped_back:.2f} s, and nothing shows that the markers' did. "
        "Stamp both with LSL's clock, and start a new run"
    )


def describe_gap(gap: float) -> str:
    if abs(gap - UNKNOWN_GAP) < EXACT:
        return "gap in the EEG: the recording has a break, where it was paused or cut"
    if gap > 0:
        return f"gap in the EEG: {1000 * gap:.0f} ms of samples were lost or held up"
    return f"the EEG's stamps go back by {-1000 * gap:.0f} ms: samples were repeated or out of order"
