"""Removing eye movements by independent component analysis, where Williams et al. (2019) chose components by eye."""

import warnings

import numpy as np

from ...common.channels import BESIDE_EYES, NEAR_EYES, find_channels

MIN_CHANNELS = 16
"""With fewer, an ocular component also holds much of the brain's signal."""
MAX_COMPONENTS = 30
"""The eyes are among the largest sources, so further components would only cost time."""
MIN_SAMPLES = 20 * MAX_COMPONENTS
WANTED_SAMPLES = 30_000
"""About 30 for each weight of the unmixing matrix."""
HUGE_UV, HUGE_TIMES = 1000.0, 10
"""A sample above this many microvolts, and this many times the usual size, is a fault that ICA should not learn."""
OCULAR_CORRELATION = 0.7
"""An ocular component correlates at least this well with a channel near the eyes."""


def can_run(channels: list[str]) -> bool:
    """Whether the montage lets ICA separate the eyes, and lets their components be recognised."""
    return len(channels) >= MIN_CHANNELS and bool(find_channels(channels, NEAR_EYES))


def ocular_correction(samples: np.ndarray, channels: list[str]) -> tuple[np.ndarray, int | None]:
    """The matrix, (channels, channels), that removes ocular components, and their count. None if ICA could not run.

    `samples` is (channels, samples) in microvolts, without slow drifts. A component is ocular if its map peaks near
    the eyes and its time course follows the channels there.
    """
    identity = np.eye(len(channels))
    if not can_run(channels) or samples.shape[1] < MIN_SAMPLES:
        return identity, None
    size = np.abs(samples).max(axis=0)
    samples = samples[:, size < max(HUGE_UV, HUGE_TIMES * np.median(size))].astype(float)
    count = min(MAX_COMPONENTS, int(np.linalg.matrix_rank(np.cov(samples), rtol=1e-7)))
    if count < 2:
        return identity, None
    from sklearn.decomposition import FastICA

    with warnings.catch_warnings():
        # Components of Gaussian noise never settle, and need not: the ocular ones do within a few steps.
        warnings.simplefilter("ignore")
        ica = FastICA(count, max_iter=100, whiten_solver="eigh", random_state=0)
        sources = np.asarray(ica.fit_transform(samples.T)).T

    near_eyes, maps = find_channels(channels, NEAR_EYES), np.asarray(ica.mixing_)
    pairs = [pair for sites in BESIDE_EYES if len(pair := find_channels(channels, sites)) == 2]
    proxies = [*(samples[near_eyes] - samples.mean(axis=0)), *(samples[left] - samples[right] for left, right in pairs)]
    following = np.abs(np.nan_to_num(np.corrcoef(sources, proxies)[:count, count:])).max(axis=1)
    peaks_there = np.isin(np.abs(maps - np.median(maps, axis=0)).argmax(axis=0), near_eyes)
    ocular = np.flatnonzero(peaks_there & (following > OCULAR_CORRELATION))
    return identity - maps[:, ocular] @ ica.components_[ocular], len(ocular)
