"""Whether an AUC beats chance."""

import math

from ..schema.neural import Score

Z_95 = 1.96


def null_variance(positives: int, negatives: int) -> float:
    """Of the AUC of scores that do not depend on the labels (Mann and Whitney)."""
    return (positives + negatives + 1) / (12 * positives * negatives)


def judge(auc: float, variance: float, trials: int) -> Score:
    """With Wilson's interval, which leaves out 0.5 exactly when a test against this null variance does."""
    width = 4 * variance * Z_95**2
    centre = (auc + width / 2) / (1 + width)
    margin = math.sqrt(max(0, width * auc * (1 - auc)) + width**2 / 4) / (1 + width)
    low, high = max(0.0, centre - margin), min(1.0, centre + margin)
    return Score(auc=auc, low=low, high=high, trials=trials, beats_chance=low > 0.5)
