"""Covariance features: the theta power that feedback induces, which no linear filter can see.

Frontal midline theta is stronger after losses in many people, and its phase varies from trial to trial. The features
are the log power of an epoch less the mean response, at a few sites. Their prior has much of its weight on no effect
at all, so they count only as far as a person's own trials favour them.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from ..epoch import BASELINE, STEP, bin_times
from ..training.state import TrainingState
from .effects import GaussianMixture
from .noise import SOURCE_REACH

SITES = ("FCz", "Pz", "C3", "C4")
FREQUENCIES = (6.0, 9.0)
"""Hertz. Two Morlet wavelets this short cover about 4 to 11 Hz between them."""
WAVELET_SD, WAVELET_BEFORE_HORIZON, LATEST_WAVELET = 0.07, 0.1, 0.35
"""Seconds: the wavelets' width, how long before the horizon they are centred, and their latest centre."""
_FRONTAL, _EVERYWHERE = np.eye(len(SITES))[0], np.ones(len(SITES))
_PRIOR = GaussianMixture(
    means=np.zeros((5, 1, len(SITES))),
    variances=np.array([0 * _FRONTAL, 0.03 * _FRONTAL, 0.3 * _FRONTAL, 0.03 * _EVERYWHERE, 0.3 * _EVERYWHERE]),
    log_odds=np.log([[1], [1], [0.1], [0.3], [0.03]]),
)
"""No effect, or a small or a large one, at FCz or at any site. Variances are of d′. Settled on the benchmarks' sets."""
_SHRINKAGE = 0.2
"""The share of their covariance that is taken off, since on a small cap several sites give nearly the same feature."""
_FLOOR = 1e-3
"""Added to powers and variances, so that a site with no channel near it gives a constant feature and no weight."""


@dataclass(frozen=True)
class InducedPower:
    """The map from an epoch to its log power at each site."""

    sites: np.ndarray
    """(channels, sites): spatial filters, which ignore the reference and the eyes."""
    evoked: np.ndarray
    """(bins, sites): the mean response to feedback at each site."""

    @classmethod
    def fit(cls, state: TrainingState) -> Self:
        montage, sums = state.montage, state.sums
        nuisances = montage.nuisances(state.eyes)
        sites = np.column_stack([montage.around(site, SOURCE_REACH) for site in SITES])
        sites -= nuisances @ (nuisances.T @ sites)
        sites /= np.linalg.norm(sites, axis=0) + 1e-12
        return cls(sites.astype(np.float32), (sums.mean_response @ sites).astype(np.float32))

    def of(self, epochs: np.ndarray) -> np.ndarray:
        """From (..., bins, channels) to (..., sites)."""
        amplitudes = _wavelets(len(self.evoked)) @ (epochs @ self.sites - self.evoked)
        return np.log((amplitudes * amplitudes).sum(axis=-2) + _FLOOR)


def power_moments(powers: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The summed products of (1, valence, powers), (..., 2 + sites, 2 + sites).

    `powers` is (trials, sites), and `positive` is (..., trials).
    """
    rows = np.ones((*positive.shape, 2 + len(SITES)))
    rows[..., 1] = positive
    rows[..., 2:] = powers
    return rows.mT @ rows


def power_discriminant(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights, (..., sites), and an offset that give the log-likelihood ratio of a win, and that score's d′."""
    count = np.maximum(moments[..., :1, :1], 1)
    means = moments[..., 1:, :1] / count
    scatter = moments[..., 1:, 1:] - count * means @ means.mT
    covariance = scatter[..., 1:, 1:] / count
    diagonal = np.eye(len(SITES)) * (_SHRINKAGE * covariance + _FLOOR)
    variances, axes = np.linalg.eigh((1 - _SHRINKAGE) * covariance + diagonal)
    # Symmetric whitening keeps each feature close to its own site, as the prior assumes.
    whitener = axes / np.sqrt(variances.clip(_FLOOR))[..., None, :] @ axes.mT
    error = 1 / (scatter[..., :1, :1] + _FLOOR)
    measured = (error * scatter[..., :1, 1:] @ whitener)[..., 0, :]
    effect = _PRIOR.posterior(measured, float(error.mean()))
    weights = (whitener @ effect[..., None])[..., 0]
    return weights, -np.vecdot(weights, means[..., 1:, 0]), np.linalg.norm(effect, axis=-1)


@cache
def _wavelets(bins: int) -> np.ndarray:
    """The cosine and the sine at each frequency, (2 × frequencies, bins), made blind to a constant level."""
    horizon = bins * STEP - BASELINE
    times = bin_times(horizon)
    taper = np.exp(-0.5 * ((times - min(horizon - WAVELET_BEFORE_HORIZON, LATEST_WAVELET)) / WAVELET_SD) ** 2)
    phases = 2 * np.pi * np.outer(FREQUENCIES, times)
    waves = np.vstack([np.cos(phases), np.sin(phases)])
    return (taper * (waves - np.average(waves, axis=1, weights=taper)[:, None])).astype(np.float32)
