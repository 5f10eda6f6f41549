"""The noise model, and features of an epoch in which that noise is white.

A few trials cannot estimate how noise covaries over space and time, but a stationary (block-Toeplitz) covariance
can also be learned from the EEG between them (Sosulski and Tangermann 2022). An effect is expected to be smooth over
the scalp and in time. The generalised eigenvectors of the two covariances are a few hundred independent features,
each with noise of variance 1 and its own prior variance, so that all later learning is feature by feature.

The constants were settled on the four sets in the benchmarks.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..epoch import bin_times
from ..montage import Montage
from ..training.state import TrainingState
from ..training.statistics import LAGS, SufficientStatistics, prewhiten

COMPONENTS = 24
"""How many spatial components are kept: those in which a smooth effect would stand out most."""
SMOOTH_METRES, SMOOTH_SECONDS = 0.13, 0.03
"""The SDs of the Gaussian kernels by which an effect is expected to be smooth over the scalp and in time."""
COMMON_SHARE = 0.2
"""The share of an effect's prior variance that all channels have in common, as when it reaches the reference."""
SOURCE_REACH = 0.06
"""The SD, in metres, of the topography of a focal source."""
REWARD_ONSET, SENSORY_ONSET = (0.10, 0.25), (0.02, 0.08)
"""Seconds after feedback between which an effect goes from impossible to fully plausible."""

_ASSUMED_POWER, _ASSUMED_REACH, _ASSUMED_SENSOR_NOISE = 25.0, 0.08, 0.2
"""EEG in general: its power in µV², the metres over which it correlates, and the relative noise of each electrode."""
_SAMPLES_FOR_SPACE, _SAMPLES_FOR_SPECTRUM, _SAMPLES_FOR_DETAIL = 20, 100, 5000
"""Samples at which the data begins to outweigh the assumption: for the spatial covariance, for one spectrum that all
components share, and for each pair of components' own cross-spectrum."""
_SPACE_FADES = 1.25
"""The assumed spatial covariance fades with this power of the samples, a little faster than an ordinary prior."""
_MOST_DETAIL = 0.9
"""The shared spectrum always keeps a tenth of the weight, which keeps the covariance well conditioned."""
_WEAKEST_COURSE = 2e-3
"""Time courses with less prior variance than this share of the largest are dropped, for speed."""


@dataclass(frozen=True)
class Features:
    """A linear map from an epoch to features: through `time` and `space`, and then through `mix`."""

    time: np.ndarray
    """(samples, bins): prewhitening."""
    space: np.ndarray
    """(channels, components)."""
    mix: np.ndarray
    """(samples × components, features)."""
    variances: np.ndarray
    """(2, features): for an effect of 1 µV that is smooth over the scalp, and for one that differs by channel."""

    def of(self, epochs: np.ndarray) -> np.ndarray:
        """From (..., bins, channels) to (..., features). Bins past this horizon are ignored."""
        reduced = self.time @ (epochs[..., : self.time.shape[1], :] @ self.space)
        return reduced.reshape(*epochs.shape[:-2], len(self.mix)) @ self.mix

    def filter(self, weights: np.ndarray) -> np.ndarray:
        """From weights on the features, (..., features), to the same weights on an epoch, (..., bins, channels)."""
        reduced = (weights @ self.mix.T).reshape(*weights.shape[:-1], len(self.time), -1)
        return self.time.T @ reduced @ self.space.T


class Noise:
    """A stationary (block-Toeplitz) covariance, shrunk towards a separable (Kronecker) one while data is scarce."""

    def __init__(self, state: TrainingState) -> None:
        montage, sums = state.montage, state.sums
        free = montage.free(state.eyes)
        spatial = _spatial_covariance(montage, sums, free)
        kept = (max(0, len(spatial) - COMPONENTS), len(spatial) - 1)
        gains, components = linalg.eigh(free.T @ _smoothness(montage, sums) @ free, spatial, subset_by_index=kept)
        self._amplitudes = np.sqrt(gains.clip(1e-12))
        self._space = free @ components
        lags = self._lagged_covariances(sums)
        samples = len(prewhiten(bin_times(state.horizon)))
        self._root = linalg.cholesky(_block_toeplitz(lags, samples), lower=True, overwrite_a=True, check_finite=False)
        """The Cholesky factor of the covariance of a whole epoch. That of a shorter epoch is its upper left part."""

    def features(self, horizon: float, onset: tuple[float, float] = REWARD_ONSET) -> Features:
        """The features of an epoch that ends by the state's horizon, for effects that begin during `onset`."""
        times = bin_times(horizon)
        time = prewhiten(np.eye(len(times)))
        courses = time @ _time_courses(times, onset)
        effects = np.kron(courses, np.diag(self._amplitudes))
        root = self._root[: len(effects), : len(effects)]
        whitened = linalg.solve_triangular(root, effects, lower=True, check_finite=False)
        variances, rotation = np.linalg.eigh(whitened.T @ whitened)
        seen = variances > 1e-9 * variances[-1]
        axes = whitened @ (rotation[:, seen] / np.sqrt(variances[seen]))
        mix = linalg.solve_triangular(root.T, axes, lower=False, check_finite=False)
        by_channel = self._space @ np.tensordot(courses, mix.reshape(len(time), len(self._amplitudes), -1), (0, 0))
        return Features(time, self._space, mix, np.array([variances[seen], (by_channel**2).sum(axis=(0, 1))]))

    def _lagged_covariances(self, sums: SufficientStatistics) -> np.ndarray:
        """(LAGS, components, components). Bartlett's taper keeps the whole covariance positive definite."""
        samples, identity = float(sums.samples), np.eye(len(self._amplitudes))
        space = self._space.astype(np.float32)
        taper = 1 - np.arange(LAGS) / LAGS
        measured = (space.T @ sums.lags @ space) / max(samples, 1) * taper[:, None, None]
        shared = np.einsum("lkk,k->l", measured, self._amplitudes) / self._amplitudes.sum()
        detail = _MOST_DETAIL * samples / (samples + _SAMPLES_FOR_DETAIL)
        lags = detail * measured + (1 - detail) * shared[:, None, None] * identity
        lags *= samples / (samples + _SAMPLES_FOR_SPECTRUM)
        lags[0] = 1.001 * identity
        return lags


def _block_toeplitz(lags: np.ndarray, samples: int) -> np.ndarray:
    """The lower triangle of the covariance of so many samples of the components, from their lagged covariances."""
    size = lags.shape[1]
    column = lags.reshape(-1, size)
    covariance = np.zeros((samples * size, samples * size), order="F")
    for start in range(0, len(covariance), size):
        covariance[start : start + len(column), start : start + size] = column[: len(covariance) - start]
    return covariance


def _spatial_covariance(montage: Montage, sums: SufficientStatistics, free: np.ndarray) -> np.ndarray:
    """The covariance of the noise in the basis `free`, shrunk towards that of EEG in general."""
    samples = float(sums.samples)
    measured = free.T @ sums.lags[0] @ free / max(samples, 1)
    level = np.trace(measured) / len(measured) or _ASSUMED_POWER
    assumed = free.T @ (montage.closeness(_ASSUMED_REACH) + _ASSUMED_SENSOR_NOISE * np.eye(montage.size)) @ free
    shrinkage = _SAMPLES_FOR_SPACE / (samples + _SAMPLES_FOR_SPACE) ** _SPACE_FADES
    return measured + level * (shrinkage * assumed + 1e-4 * np.eye(len(assumed)))


def _smoothness(montage: Montage, sums: SufficientStatistics) -> np.ndarray:
    """The prior covariance of an effect's topography, (channels, channels)."""
    if montage.placed.mean() > 0.5 or not sums.samples:
        local = montage.closeness(SMOOTH_METRES)
    else:
        # Where the names give no positions, channels count as neighbours if their EEG is alike.
        spread = np.sqrt(np.diag(sums.lags[0]).astype(float) + 1e-9)
        local = np.exp(2 * (sums.lags[0] / np.outer(spread, spread) - 1))
    return (1 - COMMON_SHARE) * local + COMMON_SHARE


def _time_courses(times: np.ndarray, onset: tuple[float, float]) -> np.ndarray:
    """The principal components of an effect's prior covariance in time, (bins, courses), each scaled by its SD."""
    envelope = np.interp(times, onset, [0, 1])
    smooth = np.exp(-0.5 * ((times[:, None] - times) / SMOOTH_SECONDS) ** 2) * np.outer(envelope, envelope)
    variances, courses = np.linalg.eigh(smooth)
    kept = variances > _WEAKEST_COURSE * variances[-1]
    return courses[:, kept] * np.sqrt(variances[kept])
