"""The effects of valence and |RPE| on an epoch, and the matched filters that follow from them.

Each effect is estimated by Bayesian model averaging over Gaussian priors. The priors differ in their mean (no effect,
the published effect at several sizes and latencies, or an earlier model's effect) and in how far this person may
depart from it. So the calibration trials choose the hyperparameters, and enough trials overrule any prior.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ..epoch import bin_times
from ..montage import Montage
from ..training.state import TrainingState
from ..training.statistics import regress
from .noise import SOURCE_REACH, Features


class Wave(NamedTuple):
    """One component of an effect: a Gaussian in time, with its peak and SD in seconds."""

    latency: float
    width: float
    site: str
    share: float


PUBLISHED = (
    (Wave(0.22, 0.025, "Cz", 0.3), Wave(0.30, 0.025, "FCz", 1.0)),
    (Wave(0.32, 0.040, "Cz", 1.0),),
)
"""For valence and for magnitude. Latencies and sites are those of Philiastides 2010 and Williams 2019."""
FILTER_DELAY = 0.01
"""Seconds by which the engine's causal low-pass delays a component, to the nearest bin."""
SHIFTS = (-0.02, 0.0, 0.02)
"""Seconds by which a person's effect may come before or after the published one."""
BREADTHS = (0.0, 0.5, 1.0)
"""From 0 for a focal topography to 1 for one that covers the top of the head, as a deep source gives."""
PEAKS_UV = (3.0, 6.0)
DEPARTURES_UV = np.array([[0.5, 0], [1, 0], [2, 0], [4, 0], [2, 2]])
"""The SD of a person's departure from the mean: the part that is smooth over the scalp, and that of single channels."""
LIKENESSES = (0.5, 0.95)
"""The share of an effect's variance that it has in common with an earlier model: of another person, or the same."""
TEMPERING = 0.5
"""The power to which each likelihood is raised. The noise model is approximate, so the full one is overconfident.

This and the constants above were settled on the four sets in the benchmarks.
"""
_DEPARTURE_ODDS = np.array([0.07, 0.5, 1, 0.5, 0.07])
_NO_EFFECT_ODDS = 0.5
"""The prior odds of a mean of zero, against all the published means together."""
_ASSUMED_TRIALS, _ASSUMED_VARIANCES = 10, np.diag([0.25, 0.08])
"""Valence and |RPE| start from the variances of a fair coin and of a uniform size, with the weight of ten trials."""
_MEDIAN_CHI_SQUARE = 0.455
"""The median of the square of a standard normal variable."""


@dataclass(frozen=True)
class GaussianMixture:
    """A prior on an effect, in features whose noise is independent. Each variance is paired with several means."""

    means: np.ndarray
    """(variances, means, features)."""
    variances: np.ndarray
    """(variances, features)."""
    log_odds: np.ndarray
    """(variances, means)."""

    def posterior(self, measured: np.ndarray, error: float, tempering: float = 1) -> np.ndarray:
        """The expected effect, (..., features), given a measurement of it with the variance `error`."""
        precision = 1 / (self.variances + error)
        scaled = self.means * precision[:, None]
        flat = scaled.reshape(self.log_odds.size, -1)
        by_mean = (measured @ flat.T).reshape(*measured.shape[:-1], *self.log_odds.shape)
        by_mean -= 0.5 * np.vecdot(scaled, self.means)
        by_variance = 0.5 * (np.log(precision).sum(axis=1) - measured**2 @ precision.T)
        log_posterior = self.log_odds + tempering * (by_mean + by_variance[..., None])
        belief = np.exp(log_posterior - log_posterior.max(axis=(-2, -1), keepdims=True))
        belief /= belief.sum(axis=(-2, -1), keepdims=True)
        from_prior = error * belief.reshape(*measured.shape[:-1], -1) @ flat
        return from_prior + belief.sum(axis=-1) @ (self.variances * precision) * measured


class Match(NamedTuple):
    """Matched filters for valence and |RPE|. Their scores have noise of variance 1."""

    weights: np.ndarray
    """(..., 2, features)."""
    offsets: np.ndarray
    """(..., 2)."""
    separation: np.ndarray
    """(...): the expected distance between the valence scores of wins and of losses, which is d′."""


class EffectModel:
    """The priors on both effects, in one set of features."""

    def __init__(self, state: TrainingState, features: Features, variability: np.ndarray | None = None) -> None:
        """`variability`, (patterns, bins, channels), is noise that the features have not whitened."""
        self.features = features
        excess = np.zeros((0, features.mix.shape[1])) if variability is None else features.of(variability)
        # By the Woodbury identity, the inverse of the noise's covariance is 1 - excess.T @ discount.
        self._excess = excess
        self._discount = np.linalg.solve(np.eye(len(excess)) + excess @ excess.T, excess)
        earlier = state.priors
        self._priors = [
            _prior(
                features.of(_published(waves, state.montage, state.horizon)),
                features.variances,
                features.of(earlier.effects[:, target]),
                earlier.errors[:, target],
            )
            for target, waves in enumerate(PUBLISHED)
        ]

    def match(self, gram: np.ndarray, cross: np.ndarray) -> Match:
        """Solve for the filters, given the sums of one regression on both effects, since the two correlate.

        `gram` is (..., REGRESSORS, REGRESSORS) and `cross` is (..., REGRESSORS, features). Leading axes hold separate
        problems, such as shuffles of the labels.
        """
        measured, errors = regress(gram, cross)
        errors = errors.reshape(-1, 2).mean(axis=0)
        effects = np.zeros_like(measured)
        for target in range(2 if gram[..., 2, 2].any() else 1):
            effects[..., target, :] = self._priors[target].posterior(
                measured[..., target, :], errors[target], TEMPERING
            )

        count, totals = gram[..., :1, :1] + 1, gram[..., 1:3, :1]
        scatter = gram[..., 1:3, 1:3] - totals @ totals.mT / count + _ASSUMED_TRIALS * _ASSUMED_VARIANCES
        whitened = effects - effects @ self._excess.T @ self._discount
        # This is the best linear estimate of each label, given that the other's effect is in the epoch too.
        weights = np.linalg.solve(np.linalg.inv(scatter / (count + _ASSUMED_TRIALS)) + whitened @ effects.mT, whitened)
        weights /= np.linalg.norm(weights, axis=-1, keepdims=True) + 1e-12
        midway = (cross[..., :1, :] - totals[..., :1, :] * effects[..., :1, :]) / count
        return Match(weights, -np.vecdot(weights, midway), np.vecdot(weights, effects)[..., 0])


def _published(waves: tuple[Wave, ...], montage: Montage, horizon: float) -> np.ndarray:
    """An effect with a peak of 1 µV at each latency and breadth, (versions, bins, channels)."""
    times, crown = bin_times(horizon) - FILTER_DELAY, montage.crown()
    variants = list(product(SHIFTS, BREADTHS))
    versions = np.zeros((len(variants), len(times), montage.size))
    for wave in waves:
        focal = montage.around(wave.site, SOURCE_REACH)
        for version, (shift, breadth) in zip(versions, variants, strict=True):
            course = wave.share * np.exp(-0.5 * ((times - wave.latency - shift) / wave.width) ** 2)
            version += np.outer(course, breadth * crown + (1 - breadth) * focal)
    return versions


def _prior(published: np.ndarray, units: np.ndarray, earlier: np.ndarray, errors: np.ndarray) -> GaussianMixture:
    """`units` are the features' variances per µV² of departure. `earlier` holds the effects of earlier models."""
    starts = np.vstack([np.zeros_like(published[0]), *(peak * published for peak in PEAKS_UV)])
    start_odds = np.append(_NO_EFFECT_ODDS, np.full(len(starts) - 1, 1 / (len(starts) - 1)))
    variances = DEPARTURES_UV**2 @ units
    means = np.broadcast_to(starts, (len(variances), *starts.shape))
    log_odds = np.log(np.outer(_DEPARTURE_ODDS, start_odds))
    parts = [(means, variances, log_odds)]

    for effect, error, individuality, odds in _sources(earlier, errors):
        for likeness in LIKENESSES:
            gain = likeness * variances / ((likeness + (1 - likeness) * individuality) * variances + error)
            updated = means + gain[:, None] * (effect - means)
            parts.append((updated, variances * (1 - gain * likeness), log_odds + np.log(odds)))
    return GaussianMixture(*map(np.concatenate, zip(*parts, strict=True)))


def _sources(effects: np.ndarray, errors: np.ndarray) -> list[tuple[np.ndarray, float, float, float]]:
    """Each earlier effect, and the mean of them all.

    Each comes with its error variance, the share of one person's own departure that is left in it, and its prior odds.
    """
    # Another day's noise may be larger in these features. Most of them hold nothing else, so their median shows it.
    errors = np.maximum(errors, np.median(effects**2, axis=1) / _MEDIAN_CHI_SQUARE)
    sources = [(effect, error, 1.0, 1 / len(errors)) for effect, error in zip(effects, errors, strict=True)]
    if len(errors) > 1:
        shares = 1 / errors / (1 / errors).sum()
        sources.append((shares @ effects, shares**2 @ errors, shares @ shares, 2.0))
    return sources
