"""All that a decoder has learned, as sums over trials. They add, so folds, runs and live trials combine alike."""

from dataclasses import dataclass

import numpy as np

from ..epoch import LabelledEpoch

LAGS = 16
"""Of 20 ms each."""
CARRY = 0.6
"""The share of each 20 ms sample that is taken off the next. It flattens the spectrum, so short pieces estimate it."""
REGRESSORS, BLINK = 4, 3
"""The number of regressors (a constant, valence, |RPE|, and whether there was a blink), and the blink's column."""
LOUDEST = 3.0
"""A trial with more than this times the usual power counts for less, in proportion."""


@dataclass
class SufficientStatistics:
    lags: np.ndarray
    """(LAGS, channels, channels): products of the flattened continuous EEG with its past."""
    samples: np.ndarray
    """How many samples are in `lags`."""
    scatter: np.ndarray
    """(channels, channels): the epochs' spatial covariances."""
    gram: np.ndarray
    """(REGRESSORS, REGRESSORS)."""
    cross: np.ndarray
    """(REGRESSORS, bins, channels): regressors times epochs."""

    @staticmethod
    def shapes(channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        return {
            "lags": (LAGS, channels, channels),
            "samples": (),
            "scatter": (channels, channels),
            "gram": (REGRESSORS, REGRESSORS),
            "cross": (REGRESSORS, bins, channels),
        }

    @classmethod
    def empty(cls, channels: int, bins: int) -> "SufficientStatistics":
        shapes = cls.shapes(channels, bins)
        return cls(**{name: np.zeros(shape, "f4" if name == "lags" else "f8") for name, shape in shapes.items()})

    @property
    def trials(self) -> float:
        return float(self.gram[0, 0])

    @property
    def has_sizes(self) -> bool:
        """Some trials came with an |RPE|."""
        return bool(self.gram[2, 2] > 0)

    def __add__(self, other: "SufficientStatistics") -> "SufficientStatistics":
        return SufficientStatistics(
            **{name: np.asarray(array + vars(other)[name]) for name, array in vars(self).items()}
        )

    def fade(self, share: float) -> None:
        for array in vars(self).values():
            array *= share

    def add_trials(self, epochs: np.ndarray, design: np.ndarray, weights: np.ndarray) -> None:
        self.gram += (design.T * weights) @ design
        self.cross += np.tensordot(design.T * weights, epochs, 1)
        centred = (epochs - epochs.mean(axis=1, keepdims=True)) * np.sqrt(weights / epochs.shape[1])[:, None, None]
        rows = centred.reshape(-1, epochs.shape[2])
        self.scatter += rows.T @ rows

    def add_background(self, flat: np.ndarray, weight: float) -> None:
        """Take a piece of continuous EEG that has been through `prewhiten`."""
        piece = (flat * weight**0.5).astype(np.float32)
        for lag in range(min(LAGS, len(piece))):
            self.lags[lag] += piece[lag:].T @ piece[: len(piece) - lag]
        self.samples += len(piece)


def regressors(trial: LabelledEpoch, blinked: bool) -> list[float]:
    """The blink's regressor takes up whatever the projection left of it, which valence would otherwise claim."""
    return [1, bool(trial.positive) - 0.5, 0 if trial.abs_rpe is None else min(trial.abs_rpe, 1) - 0.5, blinked]


def regress(gram: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both effects by least squares, (..., 2, features), and their variances. These are huge where nothing is known."""
    inverse = np.linalg.inv(gram + 1e-4 * np.eye(REGRESSORS))
    return inverse[..., 1:3, :] @ cross, np.diagonal(inverse, axis1=-2, axis2=-1)[..., 1:3]


def prewhiten(signal: np.ndarray) -> np.ndarray:
    """From bins of 10 ms, along the first axis, to samples of 20 ms with a flatter spectrum."""
    paired = signal[len(signal) % 2 :]
    coarse = (paired[::2] + paired[1::2]) / 2
    return coarse[1:] - CARRY * coarse[:-1]


def power(signal: np.ndarray, nuisances: np.ndarray) -> float:
    """The mean square of (samples, channels) without some topographies."""
    shared = signal @ nuisances
    return (float(np.vdot(signal, signal)) - float(np.vdot(shared, shared))) / max(1, signal.size)


def mean_power(covariance: np.ndarray, nuisances: np.ndarray) -> float:
    return float(np.trace(covariance) - np.vdot(nuisances, covariance @ nuisances)) / len(covariance)


def loudness_weight(observed: float, usual: float) -> float:
    return min(1, LOUDEST * usual / observed) if observed > 0 and usual > 0 else 1
