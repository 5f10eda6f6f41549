"""Pairing triggers with the rows of a log by their times, on two clocks that differ by an offset and a slow drift.

The intervals between feedbacks vary, and that pattern is the same on both clocks. So each row is tried as the partner
of the first trigger, and a line from one clock to the other is fitted to ever more triggers for as long as they find
rows. Where they no longer do, as after a pause in the recording, the search starts afresh.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TOLERANCE = 0.1
"""Seconds by which a row may miss its trigger: several screen frames, and well under any interval between trials."""
MOST_UNPAIRED = 0.2
"""The share of a run's triggers that may have no row, as practice trials that were logged elsewhere do."""

_FIRST_LOOK = 12
"""Triggers on which every row is tried."""
_MISSES_AT_A_STEP = 3
"""Triggers in a row without a partner that end a stretch."""
_DRIFT_PRIOR = 25.0
"""The ridge on the drift, in s²: the ratio of 10 ms of jitter to a drift of 0.2%, squared."""
_CHANCE = 1e-3
"""A stretch is believed if this few like it are expected between unrelated times."""
_MOST_SKIPPED = 100
"""Triggers in a row that may start no stretch before the search is given up."""
_TRIGGER_JITTER = 0.01
"""Seconds by which even the intervals of a fixed schedule vary, from rounding to samples at 100 Hz or more."""
_DURBIN_WATSON = 1.3
"""That statistic is near 2 for residuals that are independent, and near 0 for those of a random walk."""
_FEWEST = 5
"""Pairs that a stretch after a step needs, where its intervals alone do not prove it."""

Agreement = Callable[[np.ndarray, np.ndarray], bool]
"""Whether some triggers and rows, by their indices, agree in all that both say besides time."""


@dataclass(frozen=True)
class Stretch:
    """Pairs that one line from the task's clock to the EEG's explains."""

    triggers: np.ndarray
    rows: np.ndarray
    residuals: np.ndarray
    """Seconds from the line to each row."""
    drift: float
    """How much faster the task's clock runs, as a fraction."""

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean(self.residuals**2)))


@dataclass(frozen=True)
class TimeAlignment:
    stretches: list[Stretch]
    ambiguous: bool
    """Whether some triggers were left unpaired since they fit several places equally well."""


def align(triggers: np.ndarray, rows: np.ndarray, agree: Agreement) -> TimeAlignment:
    """Pair two ascending series of times in seconds. Triggers that fit nowhere are left out."""
    tolerance = min(TOLERANCE, np.median(np.diff(triggers)) / 4) if len(triggers) > 1 else TOLERANCE
    stretches: list[Stretch] = []
    start = first_row = skipped = 0
    while start < len(triggers) and first_row < len(rows) and skipped <= _MOST_SKIPPED:
        best = _longest(triggers, rows, start, first_row, tolerance)
        best = [stretch for stretch in best if len(best) > 1 and agree(stretch.triggers, stretch.rows)] or best
        count = len(best[0].rows) if best else 0
        # Regular intervals prove nothing, but it is enough that all triggers fit the log in one way only.
        is_whole = not skipped and count == len(triggers) - start and 2 * count >= len(rows) - first_row
        is_whole &= count >= _FEWEST or count == len(triggers) == len(rows)
        fits = len(best) == 1 and _errs_by_jitter(best[0], triggers, rows)
        if fits and (is_whole or _is_beyond_chance(best[0], triggers, rows)):
            stretches.append(best[0])
            start, first_row, skipped = best[0].triggers[-1] + 1, best[0].rows[-1] + 1, 0
        elif len(best) > 1 and count >= min(len(triggers), 2 * _FIRST_LOOK):
            return TimeAlignment(stretches, ambiguous=True)
        else:
            start, skipped = start + 1, skipped + 1
    return TimeAlignment(stretches, ambiguous=False)


def _longest(triggers: np.ndarray, rows: np.ndarray, start: int, first_row: int, tolerance: float) -> list[Stretch]:
    """The longest stretch that begins at the trigger `start`, and any others that are as long and about as exact."""
    ahead = triggers[start:] - triggers[start]
    expected = rows[first_row:, None] + ahead[1 : _FIRST_LOOK + 1]
    hits = (np.abs(rows[_nearest(rows, expected)] - expected) < tolerance).sum(axis=1)
    found: list[Stretch] = []
    most = 0
    for row in first_row + np.flatnonzero(hits >= max(hits.max() - 2, min(2, len(ahead) - 1))):
        if len(rows) - row < most:
            break
        found.append(_follow(triggers, rows, start, int(row), tolerance))
        most = max(most, len(found[-1].rows))
    longest = sorted((stretch for stretch in found if len(stretch.rows) == most), key=lambda stretch: stretch.error)
    return [stretch for stretch in longest if stretch.error <= 3 * longest[0].error + 0.001]


def _follow(triggers: np.ndarray, rows: np.ndarray, start: int, row: int, tolerance: float) -> Stretch:
    """The stretch that pairs the trigger `start` with `row`."""
    ahead = triggers[start:] - triggers[start]
    offset, drift, reach = rows[row], 0.0, _FIRST_LOOK // 2
    while True:
        expected = offset + (1 + drift) * ahead[:reach]
        nearest = _nearest(rows, expected).clip(row)
        nearest[0] = row
        paired = np.r_[0, 1 + np.flatnonzero(np.abs(rows[nearest] - expected)[1:] < tolerance)]
        paired = paired[np.diff(nearest[paired], prepend=-1) > 0]
        steps = np.flatnonzero(np.diff(paired, append=len(expected)) > _MISSES_AT_A_STEP)
        paired = paired[: steps[0] + 1] if len(steps) else paired
        is_last = len(steps) or reach >= 2 * len(ahead)
        if is_last and paired[-1] < len(ahead) - 1:
            paired = _without_loose_end(paired, nearest[paired])
        x, y = ahead[paired], rows[nearest[paired]] - ahead[paired]
        drift = float((x - x.mean()) @ (y - y.mean()) / (np.sum((x - x.mean()) ** 2) + _DRIFT_PRIOR))
        offset = y.mean() - drift * x.mean()
        if is_last:
            return Stretch(start + paired, nearest[paired], y - offset - drift * x, drift)
        reach *= 2


def _without_loose_end(triggers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Just after a step in either clock, a trigger may meet some row by chance. Such a pair does not follow on."""
    follows = (np.diff(triggers) == 1) & (np.diff(rows) == 1)
    return triggers[: np.flatnonzero(follows)[-1] + 2] if follows.any() else triggers[:1]


def _is_beyond_chance(stretch: Stretch, triggers: np.ndarray, rows: np.ndarray) -> bool:
    """Whether so many intervals could hardly match this well between unrelated times."""
    width = 3 * np.median(np.abs(np.diff(stretch.residuals))) + 0.002 if len(stretch.rows) > 1 else 0
    intervals = np.diff(triggers[stretch.triggers])[np.diff(stretch.triggers) == 1][:100]
    expected = rows[:, None] + (1 + stretch.drift) * intervals
    matches = (np.abs(rows[_nearest(rows, expected)] - expected) <= width).sum(axis=0)
    # The last row has no interval after it.
    chances = np.clip((matches + 1) / len(rows), 0, 1)
    return bool(len(rows) * len(triggers) * np.prod(chances) < _CHANCE)


def _errs_by_jitter(stretch: Stretch, triggers: np.ndarray, rows: np.ndarray) -> bool:
    """Where intervals vary little, another run's log stays within the tolerance too. This tells it from the right one.

    Its intervals differ from the triggers' by as much as either vary, and those errors add up instead of cancelling.
    """
    next_to = (np.diff(stretch.triggers) == 1) & (np.diff(stretch.rows) == 1)
    if next_to.sum() < 2:
        return True
    variation = min(np.diff(times)[next_to].std() for times in (triggers[stretch.triggers], rows[stretch.rows]))
    error = np.diff(stretch.residuals)[next_to].std()
    errors_cancel = next_to.sum() >= 2 * _FIRST_LOOK and error**2 > _DURBIN_WATSON * stretch.error**2
    return bool(variation < _TRIGGER_JITTER or error < 0.7 * variation or errors_cancel)


def _nearest(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)
