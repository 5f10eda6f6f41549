"""One person's EEG around each feedback, before and after cleaning."""

from dataclasses import dataclass

import numpy as np

from ..statistics import Numbers

BASELINE = 0.2
"""Seconds before feedback at which every epoch starts, as in Williams 2019."""
MISSING = "missing or frozen samples"
"""Why a trial is rejected if a good channel has no signal in part of it."""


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
        """Seconds from feedback."""
        return (np.arange(self.data.shape[-1]) - self.zero) / self.rate

    def baseline(self) -> np.ndarray:
        """(trials, channels): the mean before feedback."""
        return self.data[:, :, : self.zero].mean(axis=2)


@dataclass(frozen=True)
class Cleaned:
    """What one paper's preprocessing made of the trials that it was given."""

    epochs: Epochs
    """The trials that were kept."""
    reasons: np.ndarray
    """For each trial that was given, why it was rejected. Empty if it was kept."""
    facts: Numbers
    """What was done, for the methods text."""
    blinked: np.ndarray | None = None
    """For each kept trial, whether it had a blink at the time of the components."""


def samples_before(rate: float) -> int:
    """How many samples of an epoch precede feedback."""
    return int(np.ceil(BASELINE * rate - 1e-6))


def at_times(signal: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Read the last axis at fractional samples, by linear interpolation."""
    below = np.clip(np.floor(places + 1e-6).astype(int), 0, signal.shape[-1] - 2)
    share = np.clip(places - below, 0, 1).astype(signal.dtype)
    if share.max(initial=0) < 1e-5:
        return signal.take(below, axis=-1)
    return signal.take(below, axis=-1) * (1 - share) + signal.take(below + 1, axis=-1) * share


def cut_epochs(signal: np.ndarray, rate: float, onsets: np.ndarray, times: np.ndarray, into: np.ndarray) -> None:
    """Fill `into`, (trials, channels, times), from (channels, samples). Onsets and times are in seconds."""
    for epoch, onset in zip(into, onsets, strict=True):
        epoch[:] = at_times(signal, (onset + times) * rate)
