"""Forecasts with intervals. The `tutoring` benchmark checks their allowances for the model being wrong."""

from functools import lru_cache
from math import asin, exp, pi, sin, sqrt

import numpy as np
from scipy.stats import binomtest

from ...schema.learner import Interval
from . import memory
from .memory import MemoryParameters

Z = 1.96
"""The standard deviations on either side of a 95% interval."""
ERROR_NOW, ERROR_LATER = 0.02, 0.06
"""The allowance for the model in a test now and after the delay, as a standard deviation of the arcsine."""
USUAL_GAIN = 0.1
"""Items retained per trial, until the person's own rate outweighs it."""
USUAL_GAIN_WEIGHT = 1.5
"""The usual gain counts as much as this many trials per item."""
TRIALS_LOG_SD = 0.47
"""The standard deviation of the logarithm of the trials still needed."""


def score(persons: MemoryParameters, known: np.ndarray, options: int, model_error: float) -> Interval:
    """The share correct in a test of items that are `known` with these probabilities, (items, persons).

    The interval is worked out on the arcsine, which makes the chance variation of a share the same at any level.
    """
    shares = memory.p_correct(persons, known.mean(axis=0), memory.exam_luck(persons, known, options))
    items, value = len(known), float(shares.mean())
    reach = Z * sqrt(np.arcsin(np.sqrt(shares)).var() + 1 / (4 * items + 2) + model_error**2)
    ends = (sin(min(max(asin(sqrt(value)) + step, 0), pi / 2)) ** 2 for step in (-reach, reach))
    # Only whole answers can be right: an interval that ends at 97% of ten items would shut out a perfect score.
    low, high = (round(end * items) / items for end in ends)
    return Interval(value=value, low=min(low, value), high=max(high, value))


def trials_to_reach(mastery: float, share: float, items: int, trials: int, least: int = 0) -> Interval:
    """Until `mastery` is retained, if the share that is retained goes on growing at the rate that it has."""
    if share >= mastery and not least:
        return Interval(value=0, low=0, high=0)
    head_start = USUAL_GAIN_WEIGHT * items
    rate = (share + head_start * USUAL_GAIN / items) / (trials + head_start)
    # The offset keeps the interval wide near the goal, where the luck of a few answers decides.
    return log_normal(max((mastery - share) / rate, least), TRIALS_LOG_SD, max(least, 1), offset=items / 4)


def log_normal(median: float, sd: float, least: float, offset: float = 0) -> Interval:
    """A whole count of at least `least`, whose sum with `offset` is log-normal with this `sd`."""
    low, value, high = (round(max((median + offset) * exp(z * sd) - offset, least)) for z in (-Z, 0, Z))
    return Interval(value=value, low=low, high=high)


@lru_cache(maxsize=4096)
def proportion(hits: int, trials: int) -> tuple[float, float, float]:
    """The share of hits, with Wilson's 95% interval."""
    low, high = binomtest(hits, trials).proportion_ci(method="wilson")
    return hits / trials, float(low), float(high)
