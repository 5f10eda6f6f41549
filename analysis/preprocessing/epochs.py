"""One person's EEG around each feedback."""

from dataclasses import dataclass

import numpy as np

from ..statistics import Numbers

BASELINE = 0.2


@dataclass(frozen=True)
class Epochs:
    data: np.ndarray
    """(trials, channels, time) in microvolts, from `BASELINE` before feedback."""
    rate: float
    channels: list[str]
    rows: np.ndarray
    """Each trial's row in the trial table."""

    @property
    def zero(self) -> int:
        """The sample at feedback."""
        return samples_before(self.rate)

    @property
    def times(self) -> np.ndarray:
        return (np.arange(self.data.shape[-1]) - self.zero) / self.rate

    def baseline(self) -> np.ndarray:
        """(trials, channels)."""
        return self.data[:, :, : self.zero].mean(axis=2)


@dataclass(frozen=True)
class Cleaned:
    """What one paper's preprocessing made of the trials that it was given."""

    epochs: Epochs
    reasons: np.ndarray
    """Why each trial was rejected; empty if it was kept."""
    facts: Numbers
    """What was done, for the methods."""
    blinked: np.ndarray | None = None
    """For each kept trial, whether it had a blink where the components are measured."""


def samples_before(rate: float) -> int:
    return int(np.ceil(BASELINE * rate - 1e-6))


def at_times(signal: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Read the last axis at fractional samples, by linear interpolation."""
    below = np.clip(np.floor(places).astype(int), 0, signal.shape[-1] - 2)
    share = np.clip(places - below, 0, 1).astype(signal.dtype)
    return signal[..., below] * (1 - share) + signal[..., below + 1] * share
