"""Finding bad channels and spoilt trials, where the papers did so by eye. No rule here sees a trial's outcome."""

import numpy as np

from ..unsupported import Unsupported

MAX_MISSING = 0.2
"""The share of trials that a channel may miss."""
NOISY = 4.0
"""A noisy channel has more than this many times the median channel's amplitude."""
UNLIKE_OTHERS = 0.7
"""It also correlates less than this with every other channel."""
SCREENED_TRIALS = 100
"""About this many trials, evenly spread, are enough to judge a channel's noise."""
MAD_TO_SD = 1.4826
"""The standard deviation of a normal distribution, in median absolute deviations."""


def bad_channels(epochs: np.ndarray, missing: np.ndarray) -> dict[int, str]:
    """The fault of each bad channel, by index. `epochs` is (trials, channels, time), `missing` (trials, channels)."""
    # When the whole signal is lost, that is no fault of any one channel.
    recorded = ~missing.all(axis=1)
    absent = missing[recorded].mean(axis=0) > MAX_MISSING if recorded.any() else np.ones(missing.shape[1], bool)
    faults = dict.fromkeys(np.flatnonzero(absent).tolist(), "flat or missing")
    if absent.all():
        raise Unsupported("Every channel is flat or missing in over a fifth of the trials.")
    present = np.flatnonzero(~absent)
    if len(present) > 2:
        some = np.flatnonzero(recorded)[:: max(1, recorded.sum() // SCREENED_TRIALS)]
        sample = epochs[some][:, present]
        sample = sample - sample.mean(axis=2, keepdims=True)
        size = np.linalg.norm(sample, axis=2, keepdims=True) + 1e-30
        # Blinks make frontal channels large too, but those resemble their neighbours.
        likeness = np.median(np.abs((sample / size) @ (sample / size).transpose(0, 2, 1)), axis=0)
        np.fill_diagonal(likeness, 0)
        typical = np.median(size[:, :, 0], axis=0)
        noisy = (typical > NOISY * np.median(typical)) & (likeness.max(axis=1) < UNLIKE_OTHERS)
        faults |= dict.fromkeys(present[noisy].tolist(), "noisy")
    return faults


def outliers(ranges: np.ndarray, limit: float) -> np.ndarray:
    """Which trials are far larger than the rest. `ranges` is (trials, channels), peak to peak.

    `limit` is in robust standard deviations of the logarithm of the range. A trial must also be twice the usual
    size, so that very even data loses nothing.
    """
    size = np.log((ranges / (np.median(ranges, axis=0) + 1e-9)).max(axis=1) + 1e-9)
    excess = size - np.median(size)
    return excess > max(limit * MAD_TO_SD * np.median(np.abs(excess)), np.log(2))
