"""Features of an epoch in which the noise is white and the effects that may be expected are independent.

A few trials cannot estimate how noise covaries over space and time, but the continuous EEG between them can.
An effect is expected to be smooth over the scalp and in time. Together these leave a few hundred features,
each with noise of variance 1 and its own prior variance, so that all later learning is feature by feature.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..epoch import bin_times
from ..montage import Montage
from ..training.state import TrainingState
from ..training.statistics import LAGS, SufficientStatistics, prewhiten

COMPONENTS = 24
"""How many spatial components are kept: those where a smooth effect would stand out most."""
SMOOTH_METRES, SMOOTH_SECONDS = 0.09, 0.033
REWARD_ONSET, SENSORY_ONSET = (0.10, 0.25), (0.02, 0.08)
"""Seconds after feedback between which an effect goes from impossible to fully plausible."""


@dataclass(frozen=True)
class Features:
    time: np.ndarray
    """(samples, bins)."""
    space: np.ndarray
    """(channels, components)."""
    mix: np.ndarray
    """(samples × components, features)."""
    variances: np.ndarray
    """(2, features): for an effect of 1 µV that is smooth over the scalp, and for one that differs by channel."""

    def of(self, epochs: np.ndarray) -> np.ndarray:
        """(..., bins, channels) to (..., features). Bins past this horizon are ignored."""
        reduced = self.time @ (epochs[..., : self.time.shape[1], :] @ self.space)
        return reduced.reshape(*epochs.shape[:-2], len(self.mix)) @ self.mix

    def filter(self, weights: np.ndarray) -> np.ndarray:
        """Weights on the features as weights on an epoch, (bins, channels)."""
        return self.time.T @ (self.mix @ weights).reshape(len(self.time), -1) @ self.space.T


class Noise:
    """A stationary (block-Toeplitz) covariance, shrunk towards a separable (Kronecker) one while data is scarce."""

    def __init__(self, state: TrainingState) -> None:
        montage, sums = state.montage, state.sums
        free, samples = montage.free(state.eyes), float(sums.samples)
        measured = free.T @ sums.lags[0] @ free / max(samples, 1)
        level = np.trace(measured) / len(measured) or 25.0
        guess = free.T @ (montage.closeness(0.08) + 0.2 * np.eye(montage.size)) @ free
        spatial = measured + level * (20 / (samples + 20) ** 1.25 * guess + 1e-4 * np.eye(len(guess)))
        kept = (max(0, len(spatial) - COMPONENTS), len(spatial) - 1)
        gains, components = linalg.eigh(free.T @ _smoothness(montage, sums) @ free, spatial, subset_by_index=kept)
        self._amplitudes, self._space = np.sqrt(gains.clip(1e-12)), free @ components

        single = self._space.astype(np.float32)
        lags = (single.T @ sums.lags @ single) / max(samples, 1) * (1 - np.arange(LAGS) / LAGS)[:, None, None]
        shared = np.einsum("lkk,k->l", lags, self._amplitudes) / self._amplitudes.sum()
        detail, settled = 0.9 * samples / (samples + 10_000), samples / (samples + 100)
        self._lags = settled * (detail * lags + (1 - detail) * shared[:, None, None] * np.eye(len(gains)))
        self._lags[0] = 1.001 * np.eye(len(gains))

    def features(self, horizon: float, onset: tuple[float, float] = REWARD_ONSET) -> Features:
        times = bin_times(horizon)
        time = prewhiten(np.eye(len(times)))
        envelope = np.interp(times, onset, [0, 1])
        smooth = np.exp(-0.5 * ((times[:, None] - times) / SMOOTH_SECONDS) ** 2) * np.outer(envelope, envelope)
        powers, courses = np.linalg.eigh(smooth)
        kept = powers > 2e-3 * powers[-1]
        courses = time @ courses[:, kept] * np.sqrt(powers[kept])
        effects = np.kron(courses, np.diag(self._amplitudes))
        matched = linalg.solveh_banded(self._bands(len(time)), effects, lower=True, check_finite=False)
        variances, rotation = np.linalg.eigh(effects.T @ matched)
        seen = variances > 1e-9 * variances[-1]
        mix = matched @ (rotation[:, seen] / np.sqrt(variances[seen]))
        patchy = self._space @ np.tensordot(courses, mix.reshape(len(time), len(self._amplitudes), -1), (0, 0))
        return Features(time, self._space, mix, np.array([variances[seen], (patchy**2).sum(axis=(0, 1))]))

    def _bands(self, samples: int) -> np.ndarray:
        """The covariance of so many samples of the components, as LAPACK stores the lower bands of a matrix."""
        size = self._lags.shape[1]
        column = np.vstack([*self._lags, np.zeros((size, size))])
        below = np.arange(min(LAGS, samples) * size)[:, None]
        return np.tile(column[below + np.arange(size), np.arange(size)], samples)


def _smoothness(montage: Montage, sums: SufficientStatistics) -> np.ndarray:
    """The prior covariance of an effect's topography: a part that is local, and one that all channels share."""
    if montage.placed.mean() > 0.5 or not sums.samples:
        return (2 * montage.closeness(SMOOTH_METRES) + 1) / 3
    # Where names tell no positions, channels are neighbours if their EEG is alike.
    spread = np.sqrt(np.diag(sums.lags[0]).astype(float) + 1e-9)
    return (2 * np.exp(2 * (sums.lags[0] / np.outer(spread, spread) - 1)) + 1) / 3
