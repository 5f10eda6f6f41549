"""The causal filter: high-pass, low-pass, and notches at both mains frequencies."""

import numpy as np
from scipy import signal

HIGH_PASSES = (0.5, 0.05)
"""Two of first order. One of second order rings, in a state that an epoch does not show, and decodes worse."""
LOW_PASS = 30.0
MAINS, NOTCH_QUALITY = (50.0, 60.0), 10.0


def sections(rate: float) -> np.ndarray:
    """Second-order sections that take a signal's steps and give the running sum of the filtered signal.

    The high-pass has two zeros at 0 Hz, each a first difference. Feeding it steps stands in for one, and makes
    an offset, a gap or a missing sample a step of zero. Leaving out the other integrates the output, so that
    the mean over any span is a subtraction.
    """
    (b1, a1), (b2, a2) = (np.array(signal.butter(1, edge, "highpass", fs=rate)) for edge in HIGH_PASSES)
    high = np.r_[b1[0] * b2[0], 0, 0, np.convolve(a1, a2)]
    low = np.array(signal.butter(2, LOW_PASS, "lowpass", fs=rate, output="sos"))
    notches = [np.hstack(signal.iirnotch(hum, NOTCH_QUALITY, fs=rate)) for hum in MAINS if hum < 0.49 * rate]
    return np.vstack([high, low, *notches])


class SummingFilter:
    """Applies `sections` to consecutive chunks of steps, (samples, channels)."""

    def __init__(self, rate: float, channels: int) -> None:
        self._sections = sections(rate)
        self._state = np.zeros((len(self._sections), 2, channels))

    def __call__(self, steps: np.ndarray) -> np.ndarray:
        sums, self._state = signal.sosfilt(self._sections, steps, axis=0, zi=self._state)
        return sums
