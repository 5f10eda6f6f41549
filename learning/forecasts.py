"""Forecasts with intervals. Their allowances for the model being wrong are checked by benchmarks/tutoring.py."""

from math import asin, exp, log1p, pi, sin, sqrt

import numpy as np

from ..schema.learner import Interval
from . import memory
from .memory import DELAY, Person, Trace

Z = 1.96
USUAL_TRIALS_PER_ITEM = 8


def score(persons: Person, trace: Trace, options: int, delay: int) -> Interval:
    """The share correct in a test of these items. The arcsine makes its chance variation the same at any level."""
    shares = memory.exam_chances(persons, trace, options, delay).mean(axis=0)
    model_error = 0.07 if delay else 0.04
    reach = Z * sqrt(np.arcsin(np.sqrt(shares)).var() + 1 / (4 * len(trace.held)) + model_error**2)
    value = float(shares.mean())
    low, high = (sin(min(max(asin(sqrt(value)) + step, 0), pi / 2)) ** 2 for step in (-reach, reach))
    return Interval(value=value, low=low, high=high)


def retained(persons: Person, trace: Trace) -> float:
    """The share of these items that will be known after the delay."""
    return float(memory.recall(persons, trace, DELAY).mean())


def trials_to_reach(mastery: float, share: float, items: int, trials: int, least: int = 0) -> Interval:
    """Until `mastery` is retained, if what is not yet retained goes on shrinking at the rate that it has."""
    if share >= mastery and not least:
        return Interval(value=0, low=0, high=0)
    done, goal = -log1p(-min(share, mastery)), -log1p(-mastery)
    head_start = items / 2
    rate = (done - head_start * log1p(-0.8) / (USUAL_TRIALS_PER_ITEM * items)) / (trials + head_start)
    left = max((goal - done) / rate, least, 1)
    # A long way off, the doubt is about the rate; close by, about the luck of a few answers.
    return log_normal(
        left, sqrt(0.3**2 + 0.3 * items / (trials + items) + 0.3 * items / (left + items / 4)), max(least, 1)
    )


def log_normal(median: float, sd: float, least: float) -> Interval:
    low, value, high = (round(max(median * exp(z * sd), least)) for z in (-Z, 0, Z))
    return Interval(value=value, low=low, high=high)


def proportion(hits: int, trials: int) -> tuple[float, float, float]:
    """With Wilson's interval."""
    centre, reach = hits + Z**2 / 2, Z * sqrt(hits * (trials - hits) / trials + Z**2 / 4)
    share = hits / trials
    low, high = (min(max((centre + step) / (trials + Z**2), 0), 1) for step in (-reach, reach))
    return share, min(low, share), max(high, share)
