"""Sliding-window discrimination, scored on split halves (Philiastides et al. 2010, "Single trial EEG analysis")."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from ...common.progress import Progress, silent
from .logistic import fit_windows

STEP = 0.005
SPAN = 10
"""Steps in a window."""
WINDOWS = 201
CENTRES = np.round((np.arange(WINDOWS) + SPAN / 2) * STEP, 3)
END = (WINDOWS - 1 + SPAN) * STEP
SPLITS = 10
PERMUTATIONS = 100
"""Of each test half's labels."""
ALPHA = 0.01


@dataclass(frozen=True)
class Sweep:
    """A fold is one half of one split."""

    tested: np.ndarray
    """(folds, trials): true for the trials that the fold held out."""
    weights: np.ndarray
    """(comparisons, folds, windows, channels)."""
    az: np.ndarray
    """(comparisons, folds, windows), on the held-out trials."""
    training_fit: np.ndarray
    """(comparisons, folds, windows): correlation of the component with the class, on the training trials."""
    null: np.ndarray
    """(comparisons, draws, windows): Az with the test labels shuffled, the same way in every window of a draw."""


def window_edges(rate: float) -> np.ndarray:
    """The first sample at or after each step. Window `w` runs from edge `w` up to edge `w + SPAN`."""
    return np.ceil(np.arange(WINDOWS + SPAN) * STEP * rate - 1e-6).astype(int)


def window_means(epochs: np.ndarray, rate: float) -> np.ndarray:
    """(trials, channels, time from feedback) to (windows, trials, channels)."""
    edges, samples = window_edges(rate), np.arange(epochs.shape[-1])[:, None]
    inside = (samples >= edges[:WINDOWS]) & (samples < edges[SPAN:])
    means = epochs @ (inside / inside.sum(axis=0)).astype(np.float32)
    return np.ascontiguousarray(means.transpose(2, 0, 1))


def split_halves(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(folds, trials): the held-out trials. Each group is halved, and each half is held out in turn."""
    tested = np.zeros((2 * SPLITS, len(group)), bool)
    for half in tested[::2]:
        for members in (np.flatnonzero(group == name) for name in np.unique(group)):
            half[rng.permutation(members)[::2]] = True
    tested[1::2] = ~tested[::2]
    return tested


def sweep(
    epochs: np.ndarray,
    rate: float,
    group: np.ndarray,
    signs: np.ndarray,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Sweep:
    """Fit and test a spatial filter for every comparison, fold and window.

    `epochs` is (trials, channels, time from feedback) in microvolts, and `group` numbers each trial's group.
    `signs` is (comparisons, groups): the class of each group, -1 or +1, or 0 to leave it out.
    The objective is that of scikit-learn's `LogisticRegression` with its default penalty.
    """
    rng = np.random.default_rng(seed)
    tested, edges = split_halves(group, rng), window_edges(rate)
    features, to_channels, penalty = _whiten(epochs[:, :, : edges[-1]])
    means = window_means(epochs, rate)

    def fold(held_out: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, ...]]:
        training = [features.take(np.flatnonzero(~held_out & (group == g)), axis=1) for g in range(signs.shape[1])]
        weights = fit_windows(training, signs, edges, SPAN, penalty)[..., :-1] @ to_channels
        outputs = weights @ means.transpose(0, 2, 1)
        return [(weights[:, c], *_score(outputs[:, c], row[group], held_out, rng)) for c, row in enumerate(signs)]

    folds = []
    with threadpool_limits(1):
        work = (delayed(fold)(*pair) for pair in zip(tested, rng.spawn(len(tested)), strict=True))
        for done in Parallel(threads, backend="threading", return_as="generator")(work):
            folds.append(done)
            progress(len(folds) / len(tested), "Discriminating in sliding windows")
    weights, az, fit, null = (np.array([[f[c][part] for f in folds] for c in range(len(signs))]) for part in range(4))
    return Sweep(tested, weights, az, fit, null.reshape(len(signs), -1, WINDOWS))


def threshold(null: np.ndarray, windows: np.ndarray | None = None) -> float:
    """The Az that chance passes with probability `ALPHA`: in one given window, or anywhere among `windows`."""
    draws = null if windows is None else null[:, windows].max(axis=1)
    return float(np.quantile(draws, 1 - ALPHA, method="higher"))


def _whiten(epochs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features (time, trials, channels + 1) that single precision can solve in, even after an average reference.

    Also the matrix that takes their weights back to channels, and the penalty that leaves the optimum where it was.
    """
    trials, channels, samples = epochs.shape
    some = epochs[:, :, :: max(1, samples // 20)].transpose(1, 0, 2).reshape(channels, -1).astype(float)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(some)))
    variances = np.abs(variances) + 1e-6 * variances.mean() + 1e-12
    whitener = (axes / np.sqrt(variances)).astype(np.float32)
    centre = some.mean(axis=1).astype(np.float32)
    features = np.ones((samples, trials, channels + 1), np.float32)
    for trial, epoch in enumerate(epochs):
        features[:, trial, :-1] = (epoch.T - centre) @ whitener
    return features, whitener.T, np.append(1 / variances, 0)


def _score(
    outputs: np.ndarray, sign: np.ndarray, held_out: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Az, training fit and shuffled Az of one fold, from its outputs (windows, trials)."""
    test, train = held_out & (sign != 0), ~held_out & (sign != 0)
    positive = sign[test] > 0
    labellings = np.vstack([positive, rng.permuted(np.tile(positive, (PERMUTATIONS, 1)), axis=1)])
    ranks = rankdata(outputs[:, test], axis=1) - (test.sum() + 1) / 2
    az = 0.5 + labellings @ ranks.T / (positive.sum() * (~positive).sum())

    centred = outputs[:, train] - outputs[:, train].mean(axis=1, keepdims=True)
    label = sign[train] - sign[train].mean()
    fit = centred @ label / (np.linalg.norm(centred, axis=1) * np.linalg.norm(label) + 1e-30)
    return az[0], fit, az[1:].astype(np.float32)
