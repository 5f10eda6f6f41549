"""Recognising a trial that has been seen before. A fit that is tested on its own EEG beats chance even on noise."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

KEPT, LENGTH = 512, 20
"""How many prints a model keeps, and the size of each."""
REPEAT = "the same EEG as an earlier trial"
_ALIKE = 0.03
"""Leaves room for another file format's rounding. Prints of different trials are about 1.4 apart."""


def fingerprints(courses: Iterable[np.ndarray]) -> np.ndarray:
    """(trials, LENGTH) from one channel of each epoch. Each has length 1, or is zero if there is no signal."""
    steps = np.nan_to_num(np.diff(np.reshape([course[: 2 * LENGTH + 1 : 2] for course in courses], (-1, LENGTH + 1))))
    return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-9)


def epoch_prints(epochs: Iterable[np.ndarray]) -> np.ndarray:
    """By the first channel of each that is not missing."""
    return fingerprints(epoch[:, np.isnan(epoch[0]).argmin()] for epoch in epochs)


def repeats(found: np.ndarray) -> np.ndarray:
    """Which prints are those of an earlier row."""
    rows, repeated = np.flatnonzero(found.any(axis=1)), np.zeros(len(found), bool)
    repeated[rows[KDTree(found[rows]).query_pairs(_ALIKE, output_type="ndarray")[:, 1]]] = True
    return repeated
