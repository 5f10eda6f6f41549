"""Regression of a measurement, such as response time or decoded surprise, on whether an answer was a guess."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ...schema.learner import Interval

MIN_TRIALS = 30
"""With fewer trials, the slope's standard error cannot be trusted."""
LEVEL_RATE = 0.04
"""The rate of the running means that remove slow drift. They span about 25 trials."""
EVIDENCE_KEPT = 0.999
"""The share of the regression's sums that is kept per trial, so that an effect which has gone is forgotten."""
MAX_SEPARATION = 2.5
"""In standard deviations. It bounds what a single measurement can claim."""


class _Effect(NamedTuple):
    difference: float
    """Guesses less known answers."""
    error: float
    noise: float
    """The standard deviation within either."""


class GuessRegressor:
    """Regresses the measurement on the probability of a guess that was known without it.

    If that probability is calibrated, the slope is the difference between guesses and known answers, though no single
    trial is ever labelled. Both are taken from their recent level, so a slow drift in either proves nothing.
    The measurement counts once the slope exceeds zero by `threshold` standard errors.
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._count = 0
        self._level = self._guess_level = 0.0
        self._sums = np.zeros(6)
        self._effect: _Effect | None = None

    @property
    def z_score(self) -> float:
        """The slope, in standard errors."""
        return self._effect.difference / self._effect.error if self._effect else -np.inf

    @property
    def weight(self) -> float:
        """How much the measurement counts, from 0 to 1."""
        return 1 - (self._threshold / self.z_score) ** 2 if self.z_score > self._threshold else 0.0

    @property
    def auc(self) -> Interval | None:
        """How well the measurement tells guesses from known answers, if both are normal."""
        if not self._effect:
            return None
        difference, error, noise = self._effect
        value, low, high = (NormalDist().cdf((difference + z * error) / noise / sqrt(2)) for z in (0, -1.96, 1.96))
        return Interval(value=value, low=low, high=high)

    def log_odds_of_guess(self, value: float) -> float:
        """What this value adds, judged by earlier trials alone."""
        if not self._effect or not self.weight:
            return 0.0
        separation = min(self._effect.difference / self._effect.noise, MAX_SEPARATION)
        from_midpoint = self._deviation(value) / self._effect.noise + separation * (self._guess_level - 0.5)
        return self.weight * separation * min(max(from_midpoint, -3), 3)

    def update(self, value: float, p_guess: float) -> None:
        x, g = self._deviation(value), p_guess - self._guess_level
        if self._count:
            self._sums = EVIDENCE_KEPT * self._sums + [1, x * x, x * g, g * g, (x * g) ** 2, p_guess * (1 - p_guess)]
        self._count += 1
        rate = max(1 / self._count, LEVEL_RATE)
        self._level += rate * x
        self._guess_level += rate * g
        trials, xx, xg, gg, xxgg, doubt = self._sums.tolist()
        self._effect = None
        if self._count >= MIN_TRIALS and xx > 1e-18 and gg > 1e-3:
            difference, residual = xg / gg, max(xx - xg * xg / gg, 1e-3 * xx)
            # The larger of the plain and the robust error: a few wild values must not pass for proof.
            error = sqrt(max(residual / trials / gg, (xxgg - xg * xg / trials) / gg**2))
            self._effect = _Effect(
                difference, error, sqrt(max(residual - difference**2 * doubt, residual / 2) / trials)
            )

    def _deviation(self, value: float) -> float:
        limit = 4 * sqrt(self._sums[1] / self._sums[0]) if self._effect else np.inf
        return min(max(value - self._level, -limit), limit)
