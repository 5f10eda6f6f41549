"""Undoing a step in the clock of a live source, as when its computer's time is set.

A live stream has three accounts of time: its stamps, its sample count, and when its samples arrive. After lost samples
the count parts from the other two, and with late or quick delivery the arrival does. If the stamps alone part from
both, their clock has stepped.
"""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np

from ..engine.marker import CLOCK_CHECKED, Marker
from ..engine.timeline import SMALLEST_CLOCK_STEP, is_resent
from ..schema.events import StatusEvent
from .source import Batch

WINDOW = 0.2
"""Seconds of arrivals that give one estimate of each account."""
BEFORE, AFTER = 5, 2
"""Windows in which the stream must be steady on each side of a step. One between them holds the step itself.

A step is thus undone after about half a second, which is too short for a whole epoch to be misplaced, and long enough
for the engine to reject the trials that span it.
"""
KEPT_SECONDS = 20.0
"""Seconds of samples that are kept, to tell a step back from samples that were sent again."""
STAMP_JITTER, ARRIVAL_JITTER = 0.04, 0.15
"""Seconds by which the promptest stamps, and the promptest arrivals, may vary in a steady stream."""
PRESENT = 0.25
"""Stamps within this many seconds of their arrival are on the receiver's clock."""


@dataclass
class _Window:
    """Both figures are in seconds after the time that the sample count gives."""

    ends: float
    first_sample: int
    stamped: float = math.inf
    arrived: float = math.inf


class ClockStepCorrector:
    """Keeps the EEG's stamps, and those of markers that share their clock, as they would be without its steps."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._count = 0
        self._offset = 0.0
        self._offsets: deque[float] = deque([0.0], maxlen=8)
        """Every correction that was in force lately. A marker's clock may have made only some of the steps."""
        self._windows: deque[_Window] = deque([_Window(-math.inf, 0)], maxlen=BEFORE + 1 + AFTER)
        self._chunks: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._oldest = 0
        self._marker_leads: deque[float] = deque(maxlen=5)
        self._eeg_lead = 0.0

    def correct(self, batch: Batch, now: float) -> None:
        """Correct the stamps of EEG that arrived at `now`. The batch gains a notice when a step is found."""
        if now > self._windows[-1].ends:
            self._look_for_step(batch)
            self._windows.append(_Window(now + WINDOW, self._count))
            while self._chunks and self._count - self._oldest - len(self._chunks[0][1]) > KEPT_SECONDS * self._rate:
                self._oldest += len(self._chunks.popleft()[1])
        if self._offset:
            batch.stamps = batch.stamps + self._offset
        self._count += len(batch.stamps)
        counted = self._count / self._rate
        window = self._windows[-1]
        window.stamped = min(window.stamped, batch.stamps.item(-1) - counted)
        window.arrived = min(window.arrived, now - counted)
        self._chunks.append((batch.samples, batch.stamps))

    def place(self, stamp: float, now: float) -> float:
        """Correct the stamp of a marker that arrived at `now`, so that it is about as prompt as the earlier ones."""
        usual = median(self._marker_leads or [self._eeg_lead])
        stamp += min(self._offsets, key=lambda offset: abs(stamp + offset - now - usual))
        if math.isfinite(stamp):
            self._marker_leads.append(stamp - now)
        return stamp

    def _look_for_step(self, batch: Batch) -> None:
        windows = list(self._windows)
        if not windows[0].ends > -math.inf:  # The stream has not yet filled every window.
            return
        before, after = windows[:BEFORE], windows[-AFTER:]
        step = after[-1].stamped - before[-1].stamped
        lead = before[-1].stamped - before[-1].arrived
        if not SMALLEST_CLOCK_STEP < abs(step) < math.inf:
            self._eeg_lead = lead
            return
        jitter = max(np.ptp([window.stamped for window in side]) for side in (before, after))
        in_real_time = np.ptp([window.arrived for window in before + after]) < min(ARRIVAL_JITTER, abs(step) / 2)
        if not (jitter < STAMP_JITTER and in_real_time):
            return

        stamped = after[-1].stamped
        if abs(lead + step) < min(abs(lead), PRESENT):
            # The clock was wrong before, and has been set right.
            batch.markers.append(Marker(CLOCK_CHECKED, batch.stamps.item(0) + self._offset))
        elif step > 0 or not self._was_resent():
            stamped -= step
            self._offset -= step
            self._offsets.append(self._offset)
            message = (
                f"The EEG's clock stepped {'forward' if step > 0 else 'back'} by {abs(step):.2f} s while its samples "
                "kept their pace, and its stamps are corrected from now on. Stamp EEG with a clock that is never set."
            )
            batch.notices.append(StatusEvent(code="clock", message=message))
        for window in windows:  # The next step, which may come at once, is measured from here.
            window.stamped = stamped

    def _was_resent(self) -> bool:
        samples, stamps = map(np.concatenate, zip(*self._chunks, strict=True))
        return is_resent(samples, stamps, max(1, self._windows[BEFORE].first_sample - self._oldest))
