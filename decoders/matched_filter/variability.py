"""The ways in which the response to feedback varies from trial to trial, which a stationary noise model misses.

A component whose amplitude or latency varies adds noise in one direction of the features, and the filters should lean
away from it. With few trials, most large eigenvalues of the features' covariance are chance. So only those that are
well beyond the Marchenko-Pastur edge are kept, shrunk as in a spiked covariance model (Donoho et al. 2018).
"""

import numpy as np

from .noise import Features

MARGIN = 1.3
"""How many times the edge an eigenvalue must be, since the features are not exactly white. Set on the benchmarks."""
MOST_PATTERNS = 4
"""Enough for the amplitude and the latency of two components."""


def variability(features: Features, epochs: np.ndarray) -> np.ndarray:
    """(MOST_PATTERNS, bins, channels): each direction as an epoch, at one SD of its excess noise. Unused ones are zero.

    No label is used. Each trial is scaled to the same length, so that one loud trial cannot make a direction.
    """
    centred = features.of(epochs)
    centred -= centred.mean(axis=0)
    count, size = centred.shape
    ratio = size / count
    scales = np.sqrt(ratio) / (np.linalg.norm(centred, axis=1) + 1e-12)
    scaled = centred * scales[:, None]
    eigenvalues, axes = np.linalg.eigh(scaled.T @ scaled)
    spikes = np.flatnonzero(eigenvalues > MARGIN * (1 + np.sqrt(ratio)) ** 2)[-MOST_PATTERNS:]

    patterns = np.zeros((MOST_PATTERNS, *epochs.shape[1:]))
    for pattern, spike in zip(patterns, spikes, strict=False):
        eigenvalue = float(eigenvalues[spike])
        loadings = scales * (scaled @ axes[:, spike]) / eigenvalue
        pattern += np.tensordot(loadings - loadings.mean(), epochs, 1) * np.sqrt(_excess(eigenvalue, ratio))
    return patterns


def _excess(eigenvalue: float, ratio: float) -> float:
    """The variance above 1 that new trials will have along a sample eigenvector. `ratio` is features over trials."""
    middle = (eigenvalue + 1 - ratio) / 2
    true_excess = middle + np.sqrt(middle**2 - eigenvalue) - 1
    overlap = (1 - ratio / true_excess**2) / (1 + ratio / true_excess)
    return true_excess * overlap
