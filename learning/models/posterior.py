"""The posterior over a learning rule's parameters, updated after every choice."""

import numpy as np
from scipy.special import softmax

from .rules import Rule

ALPHAS = 1 / (1 + np.exp(-np.linspace(-5, 4, 28)))
"""The grid of learning rates, even in their log odds from 0.007 to 0.98."""
BETAS = np.geomspace(0.2, 50, 24)
"""The grid of inverse temperatures."""
USUAL_BETA = 4.0
"""The median of the prior on beta, for rewards scaled to 0-1."""
LAPSE = 1e-3
"""The chance of a random choice, so that one slip cannot rule a setting out."""


def log_prior_alpha(alpha: np.ndarray) -> np.ndarray:
    """Normal in the log odds: 95% of it lies between 0.02 and 0.91."""
    return -0.5 * ((np.log(alpha / (1 - alpha)) + 0.8) / 1.6) ** 2


def log_prior_beta(beta: np.ndarray) -> np.ndarray:
    """Normal in the logarithm: 95% of it lies between 0.6 and 28."""
    return -0.5 * np.log(beta / USUAL_BETA) ** 2


class GridPosterior:
    """Bayes' rule on a grid: the rule's settings by the softmax's inverse temperatures."""

    def __init__(self, rule: Rule) -> None:
        self._betas = BETAS * rule.gain
        self._alphas, self._alpha_index = np.unique(rule.alpha, return_inverse=True)
        prior = np.exp(log_prior_alpha(rule.alpha)[:, None] + log_prior_beta(BETAS))
        self._weights = prior / prior.sum()

    @property
    def settings(self) -> np.ndarray:
        """The probability of each of the rule's settings."""
        return self._weights.sum(axis=1)

    def likelihoods(self, values: np.ndarray) -> np.ndarray:
        """The probability of each option at each point of the grid, from values of shape (options, settings)."""
        return (1 - LAPSE) * softmax(values[:, :, None] * self._betas, axis=0) + LAPSE / len(values)

    def forecast(self, likelihoods: np.ndarray) -> np.ndarray:
        return likelihoods.reshape(len(likelihoods), -1) @ self._weights.ravel()

    def update(self, likelihood: np.ndarray) -> None:
        """With the likelihood of the option that was chosen."""
        # The floor lets a setting that was ruled out come back when the person changes.
        weights = self._weights * likelihood + 1e-30
        self._weights = weights / weights.sum()

    def alpha(self) -> tuple[float, float, float]:
        """The mean and a 95% interval."""
        return _summary(self._alphas, np.bincount(self._alpha_index, self.settings))

    def beta(self) -> tuple[float, float, float]:
        return _summary(BETAS, self._weights.sum(axis=0))


def _summary(grid: np.ndarray, mass: np.ndarray) -> tuple[float, float, float]:
    # Each point stands for the cell around it, so an interval is never narrower than the grid can tell.
    edges = np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])
    low, high = np.interp([0.025, 0.975], np.concatenate([[0], mass.cumsum()]), edges).tolist()
    mean = float(grid @ mass)
    return mean, min(low, mean), max(high, mean)
