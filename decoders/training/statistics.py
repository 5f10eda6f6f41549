"""Sufficient statistics of the trials. They are sums, so folds, runs and live trials all combine by addition."""

from dataclasses import dataclass

import numpy as np

from ..epoch import LabelledEpoch

LAGS = 16
"""How many lags of 20 ms the covariance of the noise spans."""
CARRY = 0.6
"""The share of each 20 ms sample that is taken off the next. It flattens the spectrum, so short pieces estimate it."""
REGRESSORS, BLINK = 4, 3
"""The number of regressors (a constant, valence, |RPE|, and whether there was a blink), and the blink's column."""
BACKGROUND_SHARE = 0.3
"""The weight in the noise of the continuous EEG, against that of the epochs. There is more of it, but it holds other
events too. Like `CARRY` and `LOUDEST`, it was settled on the four sets in the benchmarks."""
LOUDEST = 3.0
"""A trial with more than this times the usual power counts for less, in proportion."""


@dataclass
class SufficientStatistics:
    """The sums of a regression of the epochs on their labels, and those of the noise."""

    lags: np.ndarray
    """(LAGS, channels, channels): products of the prewhitened noise with its past."""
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
    def mean_response(self) -> np.ndarray:
        """(bins, channels): the mean of all the epochs, whatever their labels."""
        return self.cross[0] / (self.trials or 1)

    @property
    def has_sizes(self) -> bool:
        """Whether some trials came with an |RPE|."""
        return bool(self.gram[2, 2] > 0)

    def __add__(self, other: "SufficientStatistics") -> "SufficientStatistics":
        return SufficientStatistics(
            **{name: np.asarray(array + vars(other)[name]) for name, array in vars(self).items()}
        )

    def fade(self, share: float) -> None:
        """Keep only this share of the weight of the trials so far."""
        for array in vars(self).values():
            array *= share

    def add_trials(self, epochs: np.ndarray, design: np.ndarray, weights: np.ndarray) -> None:
        """Add epochs, (trials, bins, channels), with their `regressors` and a weight for each."""
        self.gram += (design.T * weights) @ design
        self.cross += ((design.T * weights) @ epochs.reshape(len(epochs), -1)).reshape(self.cross.shape)
        roots = np.sqrt(weights)[:, None, None]
        centred = ((epochs - epochs.mean(axis=1, keepdims=True)) * roots).reshape(-1, epochs.shape[2])
        self.scatter += centred.T @ centred / epochs.shape[1]

        # What is left of an epoch without the mean response is the very noise that a filter has to overcome.
        residuals = prewhiten(((epochs - self.mean_response) * roots).swapaxes(0, 1))
        self._add_lags(residuals)
        self.samples += len(epochs) * len(residuals)

    def add_background(self, prewhitened: np.ndarray, weight: float) -> None:
        """Add a piece of continuous EEG, (samples, channels), that has been through `prewhiten`."""
        self._add_lags(prewhitened[:, None] * (BACKGROUND_SHARE * weight) ** 0.5)
        self.samples += BACKGROUND_SHARE * len(prewhitened)

    def _add_lags(self, pieces: np.ndarray) -> None:
        """`pieces` is (samples, pieces, channels), so that a lag is a shift by whole rows once it is flattened."""
        rows = pieces.astype(np.float32, order="C").reshape(-1, pieces.shape[2])
        for lag in range(min(LAGS, len(pieces))):
            shift = lag * pieces.shape[1]
            self.lags[lag] += rows[shift:].T @ rows[: len(rows) - shift]


def regressors(trial: LabelledEpoch, blinked: bool) -> list[float]:
    """A trial's row of the design. The blink's column takes up what the projection left, or valence would claim it."""
    return [1, bool(trial.positive) - 0.5, 0 if trial.abs_rpe is None else min(trial.abs_rpe, 1) - 0.5, blinked]


def regress(gram: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The effects of valence and |RPE| by least squares, (..., 2, features), and their variances, (..., 2).

    The variances are in units of one trial's noise, and are huge for a label that has not varied.
    """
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
    """The same from a covariance, (channels, channels)."""
    return float(np.trace(covariance) - np.vdot(nuisances, covariance @ nuisances)) / len(covariance)


def loudness_weight(observed: float, usual: float) -> float:
    """The weight, from 0 to 1, of a piece of EEG with this power."""
    return min(1, LOUDEST * usual / observed) if observed > 0 and usual > 0 else 1
