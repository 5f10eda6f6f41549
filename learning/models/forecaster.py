"""The default learner's forecast: a softmax over many terms, whose weights it learns from each choice."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .choice_features import CONTEXT_SD, TERMS, Regressors

# The constants of this module are fixed for every task and person. benchmarks/learning/choices.py measures them.
EVIDENCE_KEPT = 0.997
"""The share of each member's log likelihood that is kept per trial, so that its last 300 or so forecasts count."""
TEMPER = 0.7
"""Below 1, it keeps the average from settling on one member too soon."""
RESCORLA_LOG_ODDS = -1.0
"""The prior log odds of Rescorla-Wagner against each filter."""
MAX_LOG_GAIN = 1.5
"""The context can make a forecast at most e to this power firmer or softer."""
SHARED_VARIANCE = 0.1
"""The prior variance of a factor on all the weights at once, since some people follow every term more firmly."""
# From a typical, steady person to an unusual, changeable one: the prior's width, its share renewed on each trial,
# and the chance of a lapse.
WIDTHS, DRIFTS, LAPSES = np.array([(0.5, 1e-3, 0.01), (1.2, 1e-3, 0.03), (1.5, 1e-2, 0.005)]).T

_MEAN = np.array([term.mean for term in TERMS] + [0] * len(CONTEXT_SD))
_VARIANCES = np.diag([term.sd for term in TERMS] + CONTEXT_SD) ** 2
_PRIOR = WIDTHS[:, None, None] ** 2 * _VARIANCES + SHARED_VARIANCE * np.outer(_MEAN, _MEAN)
_LOG_PRIOR = np.array([0] * len(WIDTHS) + [RESCORLA_LOG_ODDS])


class Forecast(NamedTuple):
    p_options: np.ndarray
    members: np.ndarray
    """(options, filters and Rescorla-Wagner)."""
    attentive: np.ndarray
    """(options, filters): barring lapses."""
    slopes: np.ndarray
    """(filters, options, weights): of the log odds."""


class Forecaster:
    """Extended Kalman filters for multinomial logistic regression, averaged by their recent evidence.

    The weighted terms say which option the person leans to, and the weighted context how firmly.
    Rescorla-Wagner + softmax takes part in the average, so a person who really follows it is forecast nearly as well.
    """

    def __init__(self) -> None:
        self._means = np.tile(_MEAN, (len(_PRIOR), 1))
        self._covariances = _PRIOR.copy()
        self._evidence = np.zeros(len(_LOG_PRIOR))

    def forecast(self, features: Regressors, rescorla: np.ndarray) -> Forecast:
        """`rescorla` is Rescorla-Wagner's probability of each option."""
        options = len(rescorla)
        terms = features.terms - features.terms.sum(axis=0) / options
        log_gain = self._means[:, len(TERMS) :] @ features.context
        gain = np.exp(np.minimum(np.maximum(log_gain, -MAX_LOG_GAIN), MAX_LOG_GAIN))
        logits = terms @ self._means[:, : len(TERMS)].T * gain
        slopes = np.concatenate([gain[:, None, None] * terms, logits.T[:, :, None] * features.context], axis=2)
        doubt = 2 * (slopes @ self._covariances * slopes).sum(axis=(1, 2)) / max(options - 1, 1)
        caution = (1 + np.pi / 8 * doubt) ** -0.5  # The approximation of MacKay 1992.
        attentive = softmax(logits * caution, axis=0)
        members = np.concatenate([(1 - LAPSES) * attentive + LAPSES / options, rescorla[:, None]], axis=1)
        p_options = members @ softmax(TEMPER * self._evidence + _LOG_PRIOR)
        return Forecast(p_options, members, attentive, caution[:, None, None] * slopes)

    def update(self, forecast: Forecast, chosen: int) -> None:
        _, members, attentive, slopes = forecast
        self._evidence = EVIDENCE_KEPT * self._evidence + np.log(members[chosen])
        # A choice that looks like a lapse moves the weights little.
        meant = ((1 - LAPSES) * attentive[chosen] / members[chosen, :-1])[:, None, None]
        slopes = slopes - attentive.T[:, None] @ slopes
        narrowed = _narrowed(self._covariances, np.sqrt(meant * attentive.T[:, :, None]) * slopes)
        self._means += (meant * (narrowed @ slopes[:, chosen, :, None]))[:, :, 0]
        self._covariances = narrowed + DRIFTS[:, None, None] * (_PRIOR - narrowed)


def _narrowed(covariances: np.ndarray, root: np.ndarray) -> np.ndarray:
    """After gaining the information `root.mT @ root`, by Woodbury's identity."""
    if root.shape[1] > root.shape[2]:
        root = np.linalg.qr(root).R
    spread = root @ covariances
    narrowed = covariances - spread.mT @ np.linalg.solve(np.eye(root.shape[1]) + spread @ root.mT, spread)
    return (narrowed + narrowed.mT) / 2
