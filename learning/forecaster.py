"""The default learner's forecast: a softmax over many terms, whose weights it learns from each choice."""

import numpy as np

from .habits import TERMS
from .rules import softmax

LAPSE = 0.005
EVIDENCE_KEPT = 0.99
# From a typical, steady person to an unusual, changeable one: the prior's width, and its share renewed on each trial.
WIDTHS, DRIFTS = np.array([(0.5, 1e-3), (1.2, 2e-4), (0.7, 6e-3), (2.0, 1e-3), (1.5, 1e-2)]).T[:, :, None, None]

_MEAN = np.array([term.mean for term in TERMS])
# People differ above all in how noisy they are, which scales all weights together.
_PRIOR = WIDTHS**2 * np.diag([term.sd**2 for term in TERMS]) + 0.25 * np.outer(_MEAN, _MEAN)


class Forecaster:
    """Extended Kalman filters for multinomial logistic regression, averaged by their recent evidence.

    Rescorla-Wagner + softmax takes part in the average, so a person who really follows it is forecast as well as by it.
    """

    def __init__(self) -> None:
        self._means = np.tile(_MEAN, (len(_PRIOR), 1))
        self._covariances = _PRIOR.copy()
        self._evidence = np.zeros(len(_PRIOR) + 1)

    def forecast(self, terms: np.ndarray, rescorla: np.ndarray) -> np.ndarray:
        """The probability of each option, from terms of shape (options, TERMS) and Rescorla-Wagner's forecast."""
        return _members(self._attentive(terms)[0], rescorla) @ softmax(self._evidence)

    def update(self, terms: np.ndarray, rescorla: np.ndarray, chosen: int) -> None:
        attentive, caution = self._attentive(terms)
        likelihood = _members(attentive, rescorla)[chosen]
        self._evidence = EVIDENCE_KEPT * self._evidence + np.log(likelihood)
        # A choice that looks like a lapse moves the weights little.
        meant = ((1 - LAPSE) * attentive[chosen] / likelihood[:-1])[:, None, None]
        slopes = caution[:, None, None] * (terms - (attentive.T @ terms)[:, None])
        information = meant * (slopes.mT * attentive.T[:, None]) @ slopes
        narrowed = np.linalg.solve(np.eye(len(TERMS)) + self._covariances @ information, self._covariances)
        self._means += (meant * narrowed @ slopes[:, chosen, :, None])[:, :, 0]
        self._covariances = (1 - DRIFTS) * (narrowed + narrowed.mT) / 2 + DRIFTS * _PRIOR

    def _attentive(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each filter's forecast barring lapses, (options, filters), and the factor by which its doubt flattened it."""
        centred = terms - terms.mean(axis=0)
        doubt = 2 * (centred @ self._covariances * centred).sum(axis=(1, 2)) / max(len(terms) - 1, 1)
        caution = 1 / np.sqrt(1 + np.pi / 8 * doubt)  # The approximation of MacKay 1992.
        return softmax(centred @ self._means.T * caution), caution


def _members(attentive: np.ndarray, rescorla: np.ndarray) -> np.ndarray:
    return np.column_stack([(1 - LAPSE) * attentive + LAPSE / len(attentive), rescorla])
