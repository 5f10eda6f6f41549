"""One run's EEG as a whole, ready for zero-phase filters."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...streams.runs import Run

MAX_RATE = 1024
"""Faster recordings are averaged down to this or less as they are read."""
FROZEN = 0.2
"""Seconds without any change after which a channel counts as missing."""
SAMPLES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Continuous:
    data: np.ndarray
    """(channels, samples) in microvolts about each channel's mean. Missing stretches are bridged by straight lines."""
    rate: float
    missing: np.ndarray
    """(channels, samples)."""

    def missing_in(self, onsets: np.ndarray, before: float, after: float) -> np.ndarray:
        """(trials, channels): whether anything is missing around each onset, or lies outside the run."""
        channels, samples = self.data.shape
        lost = np.ones((len(onsets), channels), bool)
        for row, onset in zip(lost, np.round(onsets * self.rate).astype(int), strict=True):
            start, stop = onset - math.ceil(before * self.rate - 1e-6), onset + math.ceil(after * self.rate - 1e-6)
            if start >= 0 and stop <= samples:
                row[:] = self.missing[:, start:stop].any(axis=1)
        return lost

    def transformed(self, transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply a filter to a few channels at a time: it needs double precision, and several copies."""
        channels, samples = self.data.shape
        step = max(1, SAMPLES_AT_ONCE // samples)
        result = np.empty(0, np.float32)
        for first in range(0, channels, step):
            part = transform(self.data[first : first + step].astype(float))
            if not first:
                result = np.empty((channels, part.shape[1]), np.float32)
            result[first : first + step] = part
        return result


def working_rate(rate: float) -> float:
    return rate / math.ceil(rate / MAX_RATE)


def read_continuous(run: Run) -> Continuous:
    factor, channels = round(run.rate / working_rate(run.rate)), len(run.channels)
    data, count = np.empty((channels, run.sample_count // factor), np.float32), 0
    left = np.empty((0, channels))
    for batch in run.batches():
        samples = np.vstack([left, batch.samples])
        whole = len(samples) // factor
        data[:, count : count + whole] = samples[: whole * factor].reshape(whole, factor, channels).mean(axis=1).T
        left, count = samples[whole * factor :], count + whole
    data, rate = data[:, :count], run.rate / factor
    missing = np.array([_bridge(channel, round(FROZEN * rate)) for channel in data])
    return Continuous(data, rate, missing)


def _bridge(channel: np.ndarray, frozen: int) -> np.ndarray:
    """Mend one channel in place, and say where it was missing."""
    missing = ~np.isfinite(channel)
    repeats = np.flatnonzero(np.diff(channel[1:] == channel[:-1], prepend=False, append=False)).reshape(-1, 2)
    for start, stop in repeats[repeats[:, 1] - repeats[:, 0] >= frozen]:
        missing[start : stop + 1] = True
    if missing.all():
        channel[:] = 0
        return missing
    if missing.any():
        channel[missing] = np.interp(np.flatnonzero(missing), np.flatnonzero(~missing), channel[~missing])
    channel -= channel.mean(dtype=float)
    return missing
