"""Fingerprints that recognise a trial's EEG when it comes again, as in a session and its replay.

A fit that is tested on EEG that it was trained on beats chance even on noise, so a repeat must count only once.
"""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

KEPT, LENGTH = 512, 20
"""How many fingerprints a model keeps, and how many numbers each has."""
REPEAT = "the same EEG as an earlier trial"
_ALIKE = 0.03
"""The distance within which two match. It allows for a file format's rounding; different trials are about 1.4 apart."""


def fingerprints(courses: Iterable[np.ndarray]) -> np.ndarray:
    """(trials, LENGTH): the first 20 ms steps of one channel of each epoch, scaled to length 1. Zero for no signal."""
    samples = np.reshape([course[: 2 * LENGTH + 1 : 2] for course in courses], (-1, LENGTH + 1))
    steps = np.nan_to_num(np.diff(samples))
    return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-9)


def epoch_prints(epochs: Iterable[np.ndarray]) -> np.ndarray:
    """The fingerprints of epochs, each taken from its first channel that is not missing."""
    return fingerprints(epoch[:, np.isnan(epoch[0]).argmin()] for epoch in epochs)


def repeats(found: np.ndarray) -> np.ndarray:
    """(trials,): whether each fingerprint matches one in an earlier row."""
    rows = np.flatnonzero(found.any(axis=1))
    pairs = KDTree(found[rows]).query_pairs(_ALIKE, output_type="ndarray")
    repeated = np.zeros(len(found), bool)
    repeated[rows[pairs[:, 1]]] = True
    return repeated
