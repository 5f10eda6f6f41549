"""The window filters of Philiastides et al. 2010: logistic regressions on 50 ms of EEG each."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .epoch import BASELINE, STEP, window
from .montage import Montage

LATENCIES = {"early_valence": 0.22, "late_valence": 0.30, "late_magnitude": 0.32}
SITES = ("Cz", "FCz", "Cz")
_NEWTON_STEPS = 7


@dataclass
class WindowFilters:
    """A logistic regression on the samples of each 50 ms window. The last column of each array is the constant's.

    It keeps the sums of Newton's method, so that a live session can go on where calibration stopped.
    """

    weights: np.ndarray
    """(3, channels + 1)."""
    curvature: np.ndarray
    """(3, channels + 1, channels + 1)."""
    response: np.ndarray
    """(3, channels + 1)."""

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
        filters, free = cls.empty(montage.size), montage.free(eyes)
        for _ in range(_NEWTON_STEPS):
            filters.fade(0)
            filters.add(epochs, labels)
            filters.solve(montage, free)
        return filters

    def fade(self, share: float) -> None:
        self.curvature *= share
        self.response *= share

    def add(self, epochs: np.ndarray, labels: np.ndarray) -> None:
        """`labels` is (trials, 2): whether valence was positive and whether |RPE| was high, or NaN."""
        for index, shares in enumerate(windows(epochs.shape[1] * STEP - BASELINE)):
            label = labels[:, index // 2]
            known, inside = ~np.isnan(label), np.flatnonzero(shares)
            samples = epochs[:, inside][known].reshape(-1, epochs.shape[2])
            samples = np.column_stack([samples, np.ones(len(samples))])
            share, odds = np.tile(shares[inside], known.sum()), samples @ self.weights[index]
            p = expit(odds)
            bend = (p * (1 - p)).clip(0.02)
            self.curvature[index] += (samples.T * (share * bend)) @ samples
            self.response[index] += share * (bend * odds + np.repeat(label[known], len(inside)) - p) @ samples

    def solve(self, montage: Montage, free: np.ndarray) -> None:
        """With a pull, as strong as one trial, towards the mean around the published site."""
        basis = np.zeros((montage.size + 1, free.shape[1] + 1))
        basis[:-1, :-1], basis[-1, -1] = free, 1
        for index, site in enumerate(SITES):
            curvature, near = basis.T @ self.curvature[index] @ basis, montage.around(site, 0.06)
            level = np.diag(curvature)[:-1].mean() / max(curvature[-1, -1], 1e-9) or 100
            pull = 0.25 * np.append(np.full(free.shape[1], level), 1)
            start = np.append(0.05 * near / max(near.sum(), 1), 0) @ basis
            target = self.response[index] @ basis + pull * start
            self.weights[index] = basis @ np.linalg.solve(curvature + np.diag(pull), target)

    def covariances(self) -> np.ndarray:
        """Of each window's samples, (3, channels, channels)."""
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
        """Filters, (3, bins, channels), and offsets."""
        return windows(horizon)[:, :, None] * self.weights[:, None, :-1], self.weights[:, -1].copy()

    def scorers(self, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """The same for valence, magnitude and early valence, each scaled to a variance of about 1."""
        filters, offsets = self.on_epochs(horizon)
        weights = self.weights[:, :-1]
        variances = np.einsum("wi,wij,wj->w", weights, self.covariances(), weights, optimize=True).clip(0)
        mix = np.array([[1.0, 1, 0], [0, 0, 1], [1, 0, 0]])
        mix /= np.sqrt(mix @ variances)[:, None] + 1e-3
        return np.tensordot(mix, filters, 1), mix @ offsets


def windows(horizon: float) -> np.ndarray:
    return np.array([window(latency, horizon) for latency in LATENCIES.values()])
