"""Blinks and saccades, whose topographies are projected out (Parra et al. 2003, as in Philiastides 2010)."""

from functools import cache

import numpy as np

from .montage import Montage

BLINK_UV = 50.0
"""Microvolts by which the forehead must move against the rest of the head."""
FEWEST_BLINK_STEPS = 12
"""Movements of the lids that it takes to know their topography: about three blinks."""
_SMOOTHED, _HOP = 8, 4
"""Bins. Means over 80 ms keep a blink and lose alpha."""


def blinked(epoch: np.ndarray, montage: Montage) -> bool:
    """Whether an epoch, (bins, channels), holds a blink. False where no channel is over the eyes."""
    if not montage.above_eyes:
        return False
    sides = _forehead(_smoother(len(epoch)).dot(epoch), montage).T.tolist()
    return all(max(side) - min(side) > BLINK_UV for side in sides)


def blink_sum(signal: np.ndarray, montage: Montage) -> np.ndarray:
    """The sum of the topographies of the lids' movements in some EEG, each of length 1, followed by their number."""
    if not montage.above_eyes or not montage.spares_blinks:
        return np.zeros(montage.size + 1)
    steps = movements(np.nan_to_num(signal))
    forehead = _forehead(steps, montage)
    # Both sides must move together, which a loose electrode does not do.
    signs = (forehead.min(axis=1) > BLINK_UV) * 1.0 - (forehead.max(axis=1) < -BLINK_UV)
    return np.append(signs / (np.linalg.norm(steps, axis=1) + 1e-9) @ steps, np.abs(signs).sum())


def from_blinks(total: np.ndarray) -> np.ndarray:
    """The topography, (0 or 1, channels), that a total of `blink_sum`s gives."""
    enough = total[-1] >= FEWEST_BLINK_STEPS
    return total[None, :-1] / np.linalg.norm(total[:-1]) if enough else np.empty((0, len(total) - 1))


def removal(eyes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The matrix, (channels, channels), that EEG is multiplied by to lose the eyes' share.

    An orthogonal projection would take a broad effect with it, so the eyes are measured where EEG is least.
    """
    gauge = np.linalg.solve(covariance, eyes.T)
    return np.eye(len(covariance)) - gauge @ np.linalg.solve(eyes @ gauge, eyes)


def _means(signal: np.ndarray) -> np.ndarray:
    """Overlapping means of `_SMOOTHED` bins, one every `_HOP`."""
    pieces = signal[len(signal) % _HOP :].reshape(-1, _HOP, signal.shape[1]).sum(axis=1)
    return (pieces[1:] + pieces[:-1]) / _SMOOTHED


@cache
def _smoother(bins: int) -> np.ndarray:
    """`_means` as one matrix, which is quicker between the last sample of a trial and its event."""
    return _means(np.eye(bins, dtype=np.float32))


def movements(signal: np.ndarray) -> np.ndarray:
    """The changes over 120 ms, (steps, channels), in EEG of (bins, channels). Blinks and saccades stand out in them."""
    means = _means(signal)
    return means[3:] - means[:-3]


def _forehead(signal: np.ndarray, montage: Montage) -> np.ndarray:
    """The channels over the eyes, less the median of the others."""
    ordered, count = signal.take(montage.eyes_first, axis=1), len(montage.above_eyes)
    ordered[:, count:].sort()
    return ordered[:, :count] - (ordered[:, (count + montage.size - 1) // 2, None] if count < montage.size else 0)
