"""From a method's score to a probability or a size, learned only from trials that the method had not seen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

from ..schema.neural import Magnitude, Valence

USUAL_SLOPE = 0.55
"""Log odds per standard deviation of the score at an AUC of 0.65, which is usual for single trials."""
SLOPE_LOG_SD = 0.8
"""The prior SD of the slope's logarithm. Two of them to either side span AUCs of about 0.53 to 0.97."""
WEAK_SLOPE, WEAK_REACH = 0.3, 0.7
"""The most that a weak decoder may claim, in log odds: per standard deviation, and in all."""
REACH = 10.0
"""The most that any decoder may claim, in log odds, so that no probability rounds to 0 or 1."""


@dataclass
class PlattScaler:
    """A logistic curve from a valence score to a probability (Platt 1999), with the base rate kept apart."""

    slope: float = USUAL_SLOPE
    intercept: float = 0.0
    spread: float = 1.0
    """The standard deviation of the scores."""
    midpoint: float = 0.0
    """The score that wins and losses are equally likely to give, whatever their base rates."""

    def valence(self, score: float, weak: bool) -> Valence:
        """A weak decoder's estimates are drawn towards the base rate, and keep their order."""
        slope, reach = (min(self.slope, WEAK_SLOPE / self.spread), WEAK_REACH) if weak else (self.slope, REACH)
        shift = reach * math.tanh(slope * score / reach)
        p_positive = 0.5 + 0.5 * math.tanh((self.intercept + shift) / 2)
        return Valence(p_positive=p_positive, evidence=shift - slope * self.midpoint)

    @classmethod
    def fit(cls, scores: np.ndarray, positive: np.ndarray, weak: bool) -> "PlattScaler":
        """Fit to held-out scores and their labels, both (trials,).

        The slope is a posterior mean, and positive: a poor fold is no reason to turn the decoder round.
        """
        spread, rate = float(scores.std()) or 1.0, smoothed_rate(positive.sum(), len(positive))
        steps = np.linspace(-4, 3.3, 60)  # In prior SDs.
        slopes = USUAL_SLOPE * np.exp(SLOPE_LOG_SD * steps) / spread
        odds = _intercepts(slopes, scores, rate)[:, None] + slopes[:, None] * scores
        fit = log_expit(np.where(positive, odds, -odds)).sum(axis=1) - steps**2 / 2
        slope = float(np.average(slopes, weights=np.exp(fit - fit.max())))
        slope = min(slope, WEAK_SLOPE / spread) if weak else slope
        return cls.at_base_rate(slope, float(_intercepts(np.array([slope]), scores, rate)[0]), spread, rate)

    @classmethod
    def at_base_rate(cls, slope: float, intercept: float, spread: float, rate: float) -> "PlattScaler":
        """The scaler whose intercept includes this share of wins."""
        return cls(slope, intercept, spread, float(logit(rate) - intercept) / slope)


def smoothed_rate(wins: float, trials: float) -> float:
    """The share of wins, with two wins and two losses added so that it is never 0 or 1 (Agresti and Coull 1998)."""
    return float(wins + 2) / (trials + 4)


def _intercepts(slopes: np.ndarray, scores: np.ndarray, rate: float) -> np.ndarray:
    """For each slope, the intercept that makes the mean probability the base rate, by bisection."""
    intercepts = np.zeros(len(slopes))
    for step in 8 / 2 ** np.arange(16):
        intercepts += step * np.sign(rate - expit(intercepts[:, None] + slopes[:, None] * scores).mean(axis=1))
    return intercepts


class SizeScale:
    """A regression line from the magnitude score to |RPE|, and the standard deviation of what it misses."""

    MEMORY = 500
    """Trials. Past so many, the older ones fade."""
    _GUESS = 12 * np.array([[1, 0, 0.45], [0, 1, 0.06], [0.45, 0.06, 0.29]])
    """Moments of (1, score, |RPE|), worth 12 trials: sizes of 0.45 ± 0.3 that correlate with the score by 0.2."""
    _LEAST_CORRELATION = 0.03
    """It keeps the line rising, so that the estimates have the order of the scores."""

    def __init__(self, moments: np.ndarray | None = None) -> None:
        self.moments = np.zeros((3, 3)) if moments is None else moments.copy()
        self._solve()

    def add(self, scores: np.ndarray, sizes: np.ndarray) -> None:
        """Take held-out scores and the |RPE| of their trials, both (trials,)."""
        rows = np.array([np.ones(len(scores)), scores, np.minimum(sizes, 1)])
        self.moments += rows @ rows.T
        self.moments *= self.MEMORY / max(self.MEMORY, self.moments[0, 0])
        self._solve()

    def magnitude(self, score: float, weak: bool) -> Magnitude:
        return Magnitude(abs_rpe=min(1.0, max(0.0, self._intercept + self._slope * score)), sd=self._sd, weak=weak)

    def _solve(self) -> None:
        total = self.moments + self._GUESS
        count, means = total[0, 0], total[0, 1:] / total[0, 0]
        (of_scores, covariance), (_, of_sizes) = (total[1:, 1:] / count - np.outer(means, means)).tolist()
        of_scores, of_sizes = max(of_scores, 1e-6), max(of_sizes, 1e-6)
        self._slope = max(covariance / of_scores, self._LEAST_CORRELATION * math.sqrt(of_sizes / of_scores))
        self._intercept = float(means[1] - self._slope * means[0])
        missed = of_sizes - 2 * self._slope * covariance + self._slope**2 * of_scores
        self._sd = math.sqrt(max(missed, 1e-6) * (1 + 2 / count))
