"""Forecasts with intervals. Their allowances for the model being wrong are checked by benchmarks/tutoring.py."""

from math import asin, exp, pi, sin, sqrt

import numpy as np

from ...schema.learner import Interval
from . import memory
from .memory import Person

Z = 1.96
ERROR_NOW, ERROR_LATER = 0.02, 0.06
"""The allowance for the model in a test now and after the delay, as a standard deviation of the arcsine."""
USUAL_GAIN = 0.1
"""Items retained per trial, until the person's own rate outweighs it."""


def score(persons: Person, known: np.ndarray, options: int, model_error: float) -> Interval:
    """The share correct in a test of these items. The arcsine makes its chance variation the same at any level."""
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
    head_start = 1.5 * items
    rate = (share + head_start * USUAL_GAIN / items) / (trials + head_start)
    # Far from the goal the doubt is a factor; close to it, the luck of a few answers.
    return log_normal(max((mastery - share) / rate, least), 0.47, max(least, 1), offset=items / 4)


def log_normal(median: float, sd: float, least: float, offset: float = 0) -> Interval:
    low, value, high = (round(max((median + offset) * exp(z * sd) - offset, least)) for z in (-Z, 0, Z))
    return Interval(value=value, low=low, high=high)


def proportion(hits: int, trials: int) -> tuple[float, float, float]:
    """With Wilson's interval."""
    centre, reach = hits + Z**2 / 2, Z * sqrt(hits * (trials - hits) / trials + Z**2 / 4)
    share = hits / trials
    low, high = (min(max((centre + step) / (trials + Z**2), 0), 1) for step in (-reach, reach))
    return share, min(low, share), max(high, share)
