"""A text recording's rate and its lost samples, from its header, its stamps and its count of packets."""

from dataclasses import dataclass

import numpy as np

from ....common.errors import InputError
from ....engine.timing import UNKNOWN_GAP
from ....schema.limits import MIN_RATE
from ..rates import MEASURED_STAMPS, RATE_ERROR, measured_rate, rate_conflict, usual_rate
from .layouts import TextLayout

_WINDOW = 2.0
"""Seconds within which late samples have caught up."""
_STEP_BACK = 1.0
"""Seconds by which stamps must go back to be a break. A smaller step is the computer's clock being set right."""
_LONG_GAP = 0.5
"""Seconds under which a gap is left to the packet counter, if there is one, since stamps come in bursts."""


@dataclass(frozen=True)
class Timing:
    rate: float
    gaps: dict[int, float]
    """The seconds that are missing before a sample."""
    warnings: list[str]


def in_seconds(stamps: np.ndarray) -> np.ndarray:
    """Stamps in seconds, though the file may have had milliseconds or left some out."""
    rows, known = np.arange(len(stamps)), np.isfinite(stamps)
    if not known.any():
        return stamps[:0]
    stamps = stamps if known.all() else np.interp(rows, rows[known], stamps[known])
    is_unix = 1e8 < stamps[0] < 1e11
    return stamps / 1000 if not is_unix and 0 < measured_rate(stamps) < 10 else stamps


def timing(layout: TextLayout, stamps: np.ndarray, counters: np.ndarray) -> Timing:
    """Compare a file's accounts of time. `stamps` and `counters` have a value for each sample, or are empty."""
    lost = _lost_by_counter(counters)
    steps = np.ones(len(stamps))
    if len(stamps):
        steps[list(lost)] += list(lost.values())
    measured = measured_rate(stamps, steps.cumsum())
    rate, warnings = _rate(layout, measured)

    finder = GapFinder(rate)
    for start in range(0, len(stamps) if measured else 0, MEASURED_STAMPS):
        finder.add(stamps[start : start + MEASURED_STAMPS])
    gaps = {at: count / rate for at, count in lost.items()}
    gaps |= {at: gap for at, gap in finder.gaps.items() if gap > _LONG_GAP or not len(counters)}
    if layout.device_rates and not gaps and measured < 0.995 * rate:
        warnings.append(
            f"About {1 - measured / rate:.1%} of the samples are missing, and the smoothed stamps do not show where, "
            "so some trials may span a loss. Keep the headset near the receiver, and record without dejittering."
        )
    return Timing(rate, gaps, warnings)


def _rate(layout: TextLayout, measured: float) -> tuple[float, list[str]]:
    """The sampling rate, and a warning if the stamps overrule the header. `measured` is 0 where they say nothing."""
    declared = layout.declared_rate
    if declared and not measured:
        return declared, []
    if not measured:
        raise InputError("Its time stamps do not advance, so its rate is unknown. Use the file as it was recorded.")
    for known in filter(None, (declared, *layout.device_rates)):
        if abs(measured / known - 1) < RATE_ERROR:
            return known, []
    if layout.device_rates and measured < MIN_RATE:
        raise InputError(
            f"It has {measured:.3g} rows a second, which is not the raw EEG. Record every sample: "
            "in Mind Monitor, set the recording interval to Constant."
        )
    usual = usual_rate(measured)
    if not declared:
        return usual or float(f"{measured:.4g}"), []
    if not usual:
        raise InputError(rate_conflict(declared, measured))
    return usual, [rate_conflict(declared, measured)]


def _lost_by_counter(counts: np.ndarray) -> dict[int, int]:
    """The samples lost before each sample, by an OpenBCI board's counter. Its step and range differ among boards."""
    # A Ganglion gives two samples the same count; a Cyton with a Daisy counts in twos.
    changes = np.flatnonzero(counts[1:] != counts[:-1]) + 1
    if len(changes) < 10:
        return {}
    steps = counts[changes] - counts[changes - 1]
    step, rows = int(np.median(steps[:10_000])), int(np.median(np.diff(changes[:10_000])))
    # It also sends 0 once, at the start, whatever its range.
    lowest, highest = int(counts[changes[0] :].min()), int(counts.max())
    lost = {}
    for at in changes[1:][steps[1:] != step].tolist():
        jump = int(counts[at]) - int(counts[at - 1])
        if (packets := (jump if jump > 0 else jump + highest - lowest + step) // step - 1) > 0:
            lost[at] = packets * rows
    return lost


class GapFinder:
    """Tells lost samples from late ones, by stamps that say when each sample reached the computer.

    Late samples catch up, while after lost ones even the promptest stamps stay behind. Stamps are added in pieces.
    """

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
        jumps, shortest = np.diff(lateness), max(0.75 / self._rate, 0.002)
        if not len(jumps) or np.abs(jumps).max() < shortest / 2:
            return
        from scipy.ndimage import find_objects, label, minimum_filter1d

        ahead = minimum_filter1d(lateness, window, origin=-(window // 2), mode="nearest")[1:]
        behind = minimum_filter1d(lateness, window, origin=(window - 1) // 2, mode="nearest")[:-1]
        steps = ahead - behind
        steps -= np.median(steps)  # The amplifier's clock runs a little fast or slow.
        # The lower quartile stands for the noise even where gaps are many.
        least = np.full(len(steps), shortest + 12 * np.quantile(np.abs(steps), 0.25))
        # The last stamps have had no time to catch up.
        least[-window // 2 :] += 2 * np.max(lateness[1:] - ahead)
        found = np.zeros(len(steps), int)
        label((steps > least) | ((steps < -_STEP_BACK) & (jumps < -_STEP_BACK)), output=found)
        # What was judged with too little ahead of it is judged again.
        start = window if first else 0
        self.gaps = {at: gap for at, gap in self.gaps.items() if at <= first + start}
        for (span,) in find_objects(found):
            # The floor rises over a few samples, and the stamp that jumps most marks the very one.
            at = span.start + int(np.abs(jumps[span]).argmax())
            if at >= start and abs(jumps[at]) > abs(steps[at]) / 4:
                self.gaps[first + at + 1] = float(steps[span].max()) if steps[at] > 0 else UNKNOWN_GAP
