"""Whether an effect on held-out scores survives when something else about the trials is held constant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..chance import Z_95, centred

SURPRISE, RESPONSE_TIME, POSITION = "surprise", "response time", "position in the block"

RESPONSE_TIME_DEGREE = 3
"""An earlier response slides through the epoch as the response time changes, so its effect is a curve."""
SETTLING_TRIALS = (2, 8)
"""Time constants, in trials, with which the response to a new block may wear off."""
LEAST_KEPT = 0.5
"""The share of an effect that must remain. A covariate is measured with error, so it never removes all of its own."""
MARGIN = 2.0
"""How much better, in chi-square, a covariate must fit than the effect itself: one nat."""


@dataclass(frozen=True)
class Control:
    """One person's effect with one covariate held constant, in SDs of the score per SD of the effect's variable."""

    raw: float
    """The slope without the covariate."""
    estimate: float
    variance: float
    """The slope with it, and its sampling variance."""
    rival: float
    """The chi-square that the covariate adds to the effect, scaled down to one degree of freedom by subtraction."""


def controls(
    scores: np.ndarray,
    effect: np.ndarray,
    groups: np.ndarray,
    *,
    abs_rpe: np.ndarray | None = None,
    rt: np.ndarray | None = None,
    blocks: np.ndarray | None = None,
) -> dict[str, Control]:
    """Regress the scores on an effect and on each covariate in turn, within `groups` of comparable trials.

    All arrays are (trials,), in order of time, with NaN where the markers say nothing. `effect` is valence as 1 or 0,
    or |RPE|. A covariate that is unknown or constant is left out.
    """
    bases = {}
    if abs_rpe is not None:
        bases[SURPRISE] = abs_rpe[:, None]
    if rt is not None:
        ranks = np.where(np.isnan(rt), np.nan, np.searchsorted(np.sort(rt), rt) / len(rt))
        bases[RESPONSE_TIME] = ranks[:, None] ** np.arange(1, RESPONSE_TIME_DEGREE + 1)
    if blocks is not None:
        starts = np.append(True, blocks[1:] != blocks[:-1]) * np.arange(len(blocks))
        positions = np.arange(len(blocks)) - np.maximum.accumulate(starts)
        bases[POSITION] = np.exp(-positions[:, None] / np.array(SETTLING_TRIALS))
    found = {name: _control(scores, effect, basis, groups) for name, basis in bases.items()}
    return {name: control for name, control in found.items() if control}


def survives(people: Sequence[Control]) -> bool:
    """Whether most of the effect remains, and is significant, in one person or pooled over several."""
    weights = np.array([1 / each.variance for each in people])
    raw, estimate = np.average([(each.raw, each.estimate) for each in people], axis=0, weights=weights)
    return bool(estimate * math.sqrt(weights.sum()) > Z_95 and estimate > LEAST_KEPT * raw)


def explains(people: Sequence[Control]) -> bool:
    """Whether the covariate is the better account of the effect, in one person or pooled over several.

    Any control costs power, so a small true effect may not survive it. That alone is no sign of a confound.
    """
    lead = sum(each.rival - max(0, each.estimate) ** 2 / each.variance for each in people)
    shrinks = sum(each.raw - each.estimate for each in people) > 0
    return shrinks and lead > MARGIN and not survives(people)


def _control(scores: np.ndarray, effect: np.ndarray, basis: np.ndarray, groups: np.ndarray) -> Control | None:
    columns = np.column_stack([scores, effect, basis])
    known = ~np.isnan(columns).any(axis=1)
    if known.sum() * 2 <= np.count_nonzero(~np.isnan(effect)):
        return None
    columns = centred(columns[known], groups[known])
    spreads = columns.std(axis=0)
    axes, lengths, _ = np.linalg.svd(columns[:, 2:], full_matrices=False)
    axes = axes[:, lengths > 1e-6]
    freedom = len(columns) - len(np.unique(groups[known])) - axes.shape[1] - 1
    if not axes.size or freedom < 1 or not spreads[:2].all():
        return None
    both = columns[:, :2] / spreads[:2]
    rest = both - axes @ (axes.T @ both)
    raw, raw_misfit = _line(*both.T)
    estimate, misfit = _line(*rest.T)
    noise = misfit / freedom + 1e-12
    variance = noise / (float(rest[:, 1] @ rest[:, 1]) + 1e-9)
    return Control(raw, estimate, variance, (raw_misfit - misfit) / noise - (axes.shape[1] - 1))


def _line(y: np.ndarray, x: np.ndarray) -> tuple[float, float]:
    """The slope of y on x, both centred, and the sum of the squared residuals."""
    slope = float(y @ x / (x @ x + 1e-9))
    return slope, float(((y - slope * x) ** 2).sum())
