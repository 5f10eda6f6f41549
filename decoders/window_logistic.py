"""The window filters of Philiastides et al. 2010: logistic regressions on 50 ms of EEG each.

Every sample in a window counts as one example, and a component is the filter's mean output over its window.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from .epoch import BASELINE, STEP, window
from .montage import Montage

LATENCIES = {"early_valence": 0.22, "late_valence": 0.30, "late_magnitude": 0.32}
SITES = ("Cz", "FCz", "Cz")
"""The centre of each component's window in seconds, and the site around which it is strongest, from the paper."""
_LABEL_COLUMNS = (0, 0, 1)
"""Which label each component is trained on: valence or high |RPE|."""
_NEWTON_STEPS = 7
_LEAST_CURVATURE = 0.02
"""A floor on p (1 - p), which keeps a Newton step short where the classes are nearly separable."""
_TRIAL_CURVATURE = 0.25
"""That of one trial at p = 0.5. The weights are pulled towards their start as strongly as one trial pulls."""
_START_WEIGHT, _START_REACH, _ASSUMED_POWER = 0.05, 0.06, 100.0
"""The start is so many log odds per µV of the mean within so many metres of the site. Until a trial has come, the
EEG is assumed to have this power in µV²."""
_SCORES = np.array([[1.0, 1, 0], [0, 0, 1], [1, 0, 0]])
"""The components that add up to valence, to magnitude and to early valence."""


@dataclass
class WindowFilters:
    """The three regressions. The last column of each array is the constant's.

    It keeps the sums of Newton's method, so that a live session can go on where calibration stopped.
    """

    weights: np.ndarray
    """(3, channels + 1)."""
    curvature: np.ndarray
    """(3, channels + 1, channels + 1): the Hessian of the log loss."""
    response: np.ndarray
    """(3, channels + 1): the right-hand side of the weighted least squares that a Newton step solves."""

    @staticmethod
    def shapes(channels: int) -> dict[str, tuple[int, ...]]:
        return {
            "weights": (3, channels + 1),
            "curvature": (3, channels + 1, channels + 1),
            "response": (3, channels + 1),
        }

    @classmethod
    def empty(cls, channels: int) -> "WindowFilters":
        return cls(**{name: np.zeros(shape) for name, shape in cls.shapes(channels).items()})

    @classmethod
    def fit(cls, epochs: np.ndarray, labels: np.ndarray, montage: Montage, eyes: np.ndarray) -> "WindowFilters":
        """Fit to the arguments of `add`, with weights that ignore the topographies `eyes`, (n, channels)."""
        filters, free = cls.empty(montage.size), montage.free(eyes)
        for _ in range(_NEWTON_STEPS):
            filters.fade(0)
            filters.add(epochs, labels)
            filters.solve(montage, free)
        return filters

    def fade(self, share: float) -> None:
        """Keep only this share of the weight of the trials so far."""
        self.curvature *= share
        self.response *= share

    def add(self, epochs: np.ndarray, labels: np.ndarray) -> None:
        """Sum epochs, (trials, bins, channels), at the present weights.

        `labels` is (trials, 2): whether valence was positive and whether |RPE| was high, or NaN.
        """
        bins, shares = _window_bins(epochs.shape[1])
        samples = np.ones((3, len(epochs), bins.shape[1], epochs.shape[2] + 1))
        samples[..., :-1] = epochs[:, bins].swapaxes(0, 1)
        samples = samples.reshape(3, -1, samples.shape[-1])
        label = labels[:, _LABEL_COLUMNS].T.repeat(bins.shape[1], axis=1)
        share = np.tile(shares, len(epochs)) * ~np.isnan(label)

        log_odds = np.vecdot(samples, self.weights[:, None])
        p = expit(log_odds)
        curvature = np.maximum(p * (1 - p), _LEAST_CURVATURE)
        working = share * (curvature * log_odds + np.nan_to_num(label) - p)
        self.curvature += (samples.mT * (share * curvature)[:, None]) @ samples
        self.response += (working[:, None] @ samples)[:, 0]

    def solve(self, montage: Montage, free: np.ndarray) -> None:
        """Take one Newton step within the basis `free`, (channels, n), with a pull towards the published sites."""
        basis = np.zeros((montage.size + 1, free.shape[1] + 1))
        basis[:-1, :-1] = free
        basis[-1, -1] = 1
        for index, site in enumerate(SITES):
            curvature = basis.T @ self.curvature[index] @ basis
            power = np.diag(curvature)[:-1].mean() / max(curvature[-1, -1], 1e-9) or _ASSUMED_POWER
            pull = _TRIAL_CURVATURE * np.append(np.full(free.shape[1], power), 1)
            near = montage.around(site, _START_REACH)
            start = np.append(_START_WEIGHT * near / max(near.sum(), 1), 0) @ basis
            target = self.response[index] @ basis + pull * start
            self.weights[index] = basis @ np.linalg.solve(curvature + np.diag(pull), target)

    def covariances(self) -> np.ndarray:
        """The covariance of each window's samples, (3, channels, channels)."""
        count = self.curvature[:, -1:, -1:] + 1e-9
        mean = self.curvature[:, -1:, :-1] / count
        return self.curvature[:, :-1, :-1] / count - mean.mT @ mean

    def forward_models(self, nuisances: np.ndarray) -> np.ndarray:
        """The paper's a = X y / (y' y), (3, channels), in microvolts per unit of each component."""
        weights = self.weights[:, :-1]
        coupling = np.einsum("wij,wj->wi", self.covariances(), weights)
        patterns = coupling / ((coupling * weights).sum(axis=1, keepdims=True) + 1e-12)
        return patterns - patterns @ nuisances @ nuisances.T

    def on_epochs(self, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """The components as filters on an epoch, (3, bins, channels), and their offsets."""
        return windows(horizon)[:, :, None] * self.weights[:, None, :-1], self.weights[:, -1].copy()

    def scorers(self, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """The same for valence, magnitude and early valence, each scaled to a variance of about 1."""
        filters, offsets = self.on_epochs(horizon)
        weights = self.weights[:, :-1]
        variances = np.einsum("wi,wij,wj->w", weights, self.covariances(), weights, optimize=True).clip(0)
        mix = _SCORES / (np.sqrt(_SCORES @ variances)[:, None] + 1e-3)
        return np.tensordot(mix, filters, 1), mix @ offsets


def windows(horizon: float) -> np.ndarray:
    """Each component's weights on the bins, (3, bins). A window that ends after the horizon is all zero."""
    return np.array([window(latency, horizon) for latency in LATENCIES.values()])


@cache
def _window_bins(bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The bins that each window touches, and their weights, both (3, n)."""
    shares = windows(bins * STEP - BASELINE)
    touched = np.argsort(shares == 0, axis=1, kind="stable")[:, : np.count_nonzero(shares, axis=1).max()]
    return touched, np.take_along_axis(shares, touched, axis=1)
