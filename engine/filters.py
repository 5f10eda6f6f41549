"""The causal filter: high-pass, low-pass, and notches at both mains frequencies."""

from collections.abc import Iterator

import numpy as np

HIGH_PASSES = (0.5, 0.05)
"""Corners in Hz of two first-order high-passes. One of second order rings after a blink, and decoded worse."""
LOW_PASS = 30.0
"""Corner in Hz, the usual one for event-related potentials."""
MAINS = (50.0, 60.0)
NOTCH_QUALITY = 10.0
"""Gives notches 5 and 6 Hz wide, which settle within a tenth of a second."""
BLOCK = 32
"""Samples filtered by one matrix product."""


def sections(rate: float) -> np.ndarray:
    """Second-order sections that take a signal's steps and give the running sum of the filtered signal.

    The high-pass has two zeros at 0 Hz, each a first difference. Feeding it steps stands in for one, and makes
    an offset, a gap or a missing sample a step of zero. Leaving out the other integrates the output, so that
    the mean over any span is a subtraction.
    """
    from scipy import signal

    (b1, a1), (b2, a2) = (np.array(signal.butter(1, edge, "highpass", fs=rate)) for edge in HIGH_PASSES)
    high = np.r_[b1[0] * b2[0], 0, 0, np.convolve(a1, a2)]
    low = np.array(signal.butter(2, LOW_PASS, "lowpass", fs=rate, output="sos"))
    notches = [np.hstack(signal.iirnotch(hum, NOTCH_QUALITY, fs=rate)) for hum in MAINS if hum < 0.49 * rate]
    return np.vstack([high, low, *notches])


class SummingFilter:
    """Applies `sections` to consecutive chunks of steps, (samples, channels).

    One matrix takes a block of steps and the state before it to the block's sums and the state after it. That costs
    far less than a call of `sosfilt`. Blocks count from the first sample, so chunking changes no bit of the result.
    """

    def __init__(self, rate: float, channels: int) -> None:
        from scipy import signal

        stages = sections(rate)
        basis = np.eye(BLOCK + 2 * len(stages))
        sums, state = signal.sosfilt(stages, basis[:BLOCK], axis=0, zi=basis[BLOCK:].reshape(len(stages), 2, -1))
        self._matrix = np.vstack([sums, *state])
        self._block = np.zeros((len(basis), channels))
        """The steps of the present block, and below them the filter's state at its start."""
        self._filled = 0

    def __call__(self, steps: np.ndarray) -> Iterator[np.ndarray]:
        while len(steps):
            start = self._filled
            stop = min(BLOCK, start + len(steps))
            self._block[start:stop] = steps[: stop - start]
            steps = steps[stop - start :]
            result = self._matrix.dot(self._block)
            self._filled = stop % BLOCK
            if not self._filled:
                self._block[BLOCK:] = result[BLOCK:]
            yield result[start:stop]
