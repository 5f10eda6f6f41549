"""Telling lost samples from late ones, by stamps that say when each sample reached the computer."""

import numpy as np
from scipy.ndimage import find_objects, label, minimum_filter1d

from ...common.errors import InputError
from .grid import SEAM

_USUAL_RATES = np.array(
    [100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 600, 1000, 1024, 1200, 2000, 2048, 4096]
)
_WINDOW = 2.0
"""Seconds within which late samples have caught up."""


def measured_rate(stamps: np.ndarray) -> float:
    """The median pace over stretches of the recording, so that neither bursts nor a few gaps sway it."""
    # Where stamps repeat, only the first of each says when a sample came.
    rows = np.flatnonzero(np.diff(stamps) > 0) + 1
    if len(rows) < 2:
        raise InputError("Its time stamps do not advance, so its rate is unknown. Use the file as it was recorded.")
    lag = max(1, len(rows) // 20)
    return float(1 / np.median((stamps[rows[lag:]] - stamps[rows[:-lag]]) / (rows[lag:] - rows[:-lag])))


def nominal_rate(measured: float) -> float:
    nearest = float(_USUAL_RATES[np.abs(_USUAL_RATES - measured).argmin()])
    return nearest if abs(nearest / measured - 1) < 0.012 else float(f"{measured:.4g}")


class GapFinder:
    """Fed stamps piece by piece. Late samples catch up; after lost ones, even the promptest stamps stay behind."""

    def __init__(self, rate: float) -> None:
        self.gaps: dict[int, float] = {}
        self._rate = rate
        self._window = max(2, round(_WINDOW * rate))
        self._held = np.empty(0)
        self._seen = 0

    def add(self, stamps: np.ndarray) -> None:
        window, first = self._window, self._seen - len(self._held)
        lateness = np.concatenate([self._held, stamps - (self._seen + np.arange(len(stamps))) / self._rate])
        self._seen += len(stamps)
        self._held = lateness[-3 * window :]
        if len(lateness) < 2:
            return
        ahead = minimum_filter1d(lateness, window, origin=-(window // 2), mode="nearest")[1:]
        behind = minimum_filter1d(lateness, window, origin=(window - 1) // 2, mode="nearest")[:-1]
        steps, jumps = ahead - behind, np.diff(lateness)
        steps -= np.median(steps)  # The amplifier's clock runs a little fast or slow.
        # The lower quartile stands for the noise even where gaps are many.
        least = np.full(len(steps), max(0.75 / self._rate, 0.002) + 12 * np.quantile(np.abs(steps), 0.25))
        # The last stamps have had no time to catch up.
        least[-window // 2 :] += 2 * np.max(lateness[1:] - ahead)
        found = np.zeros(len(steps), int)
        label((steps > least) | ((steps < -SEAM) & (jumps < -SEAM)), output=found)
        # What was judged with too little ahead of it is judged again.
        start = window if first else 0
        self.gaps = {at: gap for at, gap in self.gaps.items() if at <= first + start}
        for (span,) in find_objects(found):
            # The floor rises over a few samples, and the stamp that jumps most marks the very one.
            at = span.start + int(np.abs(jumps[span]).argmax())
            if at >= start and abs(jumps[at]) > abs(steps[at]) / 4:
                self.gaps[first + at + 1] = float(steps[span].max()) if steps[at] > 0 else SEAM
