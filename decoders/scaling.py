"""From a filter's score to a probability or a size, learned only from trials that the filter had not seen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from ..schema.neural import Magnitude

USUAL_SLOPE = 0.55
"""Log odds per standard deviation of the score at an AUC of 0.65, which is usual for single trials."""
WEAK_SLOPE, WEAK_REACH = 0.3, 0.7
"""The most that a weak decoder may claim, in log odds: per standard deviation, and in all."""


@dataclass
class PlattScaler:
    slope: float = USUAL_SLOPE
    intercept: float = 0.0
    spread: float = 1.0
    """The standard deviation of the scores."""

    def probability(self, score: float, weak: bool) -> float:
        if weak:
            shift = WEAK_REACH * math.tanh(min(self.slope, WEAK_SLOPE / self.spread) * score / WEAK_REACH)
        else:
            shift = 10 * math.tanh(self.slope * score / 10)
        return 0.5 + 0.5 * math.tanh((self.intercept + shift) / 2)

    @classmethod
    def fit(cls, scores: np.ndarray, positive: np.ndarray, weak: bool) -> "PlattScaler":
        """The slope is a posterior mean, and positive: a poor fold is no reason to turn the decoder round."""
        spread = float(scores.std()) or 1.0
        steps = np.linspace(-4, 3.3, 60)
        slopes = USUAL_SLOPE * np.exp(0.8 * steps) / spread
        odds = _intercepts(slopes, scores, positive)[:, None] + slopes[:, None] * scores
        fit = log_expit(np.where(positive, odds, -odds)).sum(axis=1) - steps**2 / 2
        slope = float(np.average(slopes, weights=np.exp(fit - fit.max())))
        slope = min(slope, WEAK_SLOPE / spread) if weak else slope
        return cls(slope, float(_intercepts(np.array([slope]), scores, positive)[0]), spread)


def _intercepts(slopes: np.ndarray, scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Those that make the mean probability the base rate, by bisection."""
    rate, intercepts = (positive.sum() + 2) / (len(positive) + 4), np.zeros(len(slopes))
    for step in 8 / 2 ** np.arange(16):
        intercepts += step * np.sign(rate - expit(intercepts[:, None] + slopes[:, None] * scores).mean(axis=1))
    return intercepts


class SizeScale:
    """A line from the score to |RPE|, and the standard deviation of what it misses."""

    MEMORY = 500
    _GUESS = 12 * np.array([[1, 0, 0.45], [0, 1, 0.06], [0.45, 0.06, 0.29]])
    """Moments of (1, score, |RPE|), worth 12 trials: sizes of 0.45 ± 0.3 that correlate with the score by 0.2."""

    def __init__(self, moments: np.ndarray | None = None) -> None:
        self.moments = np.zeros((3, 3)) if moments is None else moments.copy()
        self._solve()

    def add(self, scores: np.ndarray, sizes: np.ndarray) -> None:
        rows = np.array([np.ones(len(scores)), scores, np.minimum(sizes, 1)])
        self.moments += rows @ rows.T
        self.moments *= self.MEMORY / max(self.MEMORY, self.moments[0, 0])
        self._solve()

    def magnitude(self, score: float, weak: bool) -> Magnitude:
        return Magnitude(abs_rpe=min(1.0, max(0.0, self._intercept + self._slope * score)), sd=self._sd, weak=weak)

    def _solve(self) -> None:
        total = self.moments + self._GUESS
        count, means = total[0, 0], total[0, 1:] / total[0, 0]
        (scores, both), (_, sizes) = (total[1:, 1:] / count - np.outer(means, means)).tolist()
        scores, sizes = max(scores, 1e-6), max(sizes, 1e-6)
        self._slope = max(both / scores, 0.03 * math.sqrt(sizes / scores))
        self._intercept = float(means[1] - self._slope * means[0])
        self._sd = math.sqrt(max(sizes - 2 * self._slope * both + self._slope**2 * scores, 1e-6) * (1 + 2 / count))
