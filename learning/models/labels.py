"""A trial's prediction error, valence and magnitude, from a learner's value or from the user's own labels."""

from typing import NamedTuple

from ..trial import Trial
from .scale import RewardScale


class TrialLabels(NamedTuple):
    rpe: float | None
    """In the task's reward units."""
    positive: bool | None
    abs_rpe: float | None
    """From 0 to 1. A task without choices has it only from the user's own labels."""
    expected: float


def label(trial: Trial, value: float, scale: RewardScale) -> TrialLabels:
    """`value` is what the learner expected. The trial's own `valence`, `expected` and `rpe` overrule it.

    >>> label(Trial(reward=5, expected=15), value=0, scale=RewardScale([-25, 25]))
    TrialLabels(rpe=-10, positive=False, abs_rpe=0.2, expected=15)
    """
    own_error = trial.rpe is not None or trial.expected is not None
    expected, rpe = value if trial.expected is None else trial.expected, trial.rpe
    if trial.reward is not None and rpe is None:
        rpe = trial.reward - expected
    elif trial.reward is not None and rpe is not None and trial.expected is None:
        expected = trial.reward - rpe
    if own_error and rpe is not None:
        scale.include_error(rpe)

    if trial.valence is not None:
        positive = trial.valence > 0
    elif own_error and rpe:
        positive = rpe > 0
    else:
        positive = None if trial.reward is None or rpe is None else scale.positive(trial.reward, rpe)
    has_size = own_error or trial.choice is not None
    return TrialLabels(rpe, positive, scale.size(rpe) if has_size and rpe is not None else None, expected)
