"""Sliding-window discrimination, scored on split halves (Philiastides et al. 2010, "Single trial EEG analysis").

`fit_sweep` fits a spatial filter for every comparison, fold and window, and `score_sweep` tests them.
"""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

from ...common.progress import Progress, silent
from ..preprocessing.epochs import BASELINE, samples_before
from .logistic import fit_windows

STEP, SPAN = 0.005, 10
"""Seconds between the onsets of windows, and the steps in a window: the paper's 5 ms and 50 ms."""
ONSETS = np.round(np.arange(-BASELINE, 1 + STEP / 2, STEP), 3)
"""The paper's windows start at feedback. Those before it show what can be decoded without it."""
WINDOWS = len(ONSETS)
CENTRES = np.round(ONSETS + SPAN * STEP / 2, 3)
END = round(float(ONSETS[-1]) + SPAN * STEP, 3)
SPLITS, PERMUTATIONS, ALPHA = 10, 100, 0.01
"""The paper's number of random splits, its shuffles of each test half's labels, and its significance level."""
TRIALS_AT_ONCE = 3000
"""Bounds the memory. Filters are fitted on at most this many trials, which is three times the paper's, and all trials
are scored in pieces of this size."""
CHANNELS_PER_THREAD = 16
"""With fewer channels the matrix products are too small to release the interpreter for long, so threads only wait."""


@dataclass(frozen=True)
class Filters:
    """The fitted spatial filters. A fold is one half of one split."""

    tested: np.ndarray
    """(folds, trials): true for the trials that the fold held out."""
    classes: np.ndarray
    """(comparisons, trials): -1 or +1, or 0 for a trial that takes no part."""
    weights: np.ndarray
    """(comparisons, folds, windows, channels)."""
    training_fit: np.ndarray
    """(comparisons, folds, windows): the correlation of the component with the class, on the training trials."""


def window_edges(rate: float) -> np.ndarray:
    """The first sample of an epoch at or after each step. Window `w` runs from edge `w` up to edge `w + SPAN`."""
    steps = ONSETS[0] + np.arange(WINDOWS + SPAN) * STEP
    return np.ceil(steps * rate - 1e-6).astype(int) + samples_before(rate)


def window_means(epochs: np.ndarray, rate: float, windows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The mean in each window: (trials, channels, time) becomes (windows, trials, channels)."""
    edges, samples = window_edges(rate), np.arange(epochs.shape[-1])[:, None]
    inside = (samples >= edges[:WINDOWS][windows]) & (samples < edges[SPAN:][windows])
    means = epochs @ (inside / inside.sum(axis=0)).astype(np.float32)
    return np.ascontiguousarray(means.transpose(2, 0, 1))


def split_halves(group: np.ndarray, stretch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(folds, trials): the held-out trials. Each group is halved in each stretch, and each half is held out in turn."""
    tested = np.zeros((2 * SPLITS, len(group)), bool)
    for half in tested[::2]:
        half[np.lexsort((rng.random(len(group)), stretch, group))[::2]] = True
    tested[1::2] = ~tested[::2]
    return tested


def fit_sweep(
    epochs: np.ndarray,
    rate: float,
    group: np.ndarray,
    signs: np.ndarray,
    stretch: np.ndarray | None = None,
    *,
    threads: int = 1,
    progress: Progress = silent,
) -> Filters:
    """Fit a spatial filter for every comparison, fold and window, as scikit-learn's `LogisticRegression` would.

    `epochs` is (trials, channels, time) in microvolts, from `BASELINE` before feedback. `group` and `stretch` number
    each trial's group and stretch of time. `signs` is (comparisons, groups): the class of each group, -1 or +1, or 0
    to leave it out.
    """
    rng, edges, classes = np.random.default_rng(0), window_edges(rate), signs[:, group]
    tested = split_halves(group, np.zeros(len(group)) if stretch is None else stretch, rng)
    pool = _training_pool(group, rng)
    some = epochs if len(pool) == len(epochs) else epochs[pool]
    features, to_channels, penalty = _whiten(some[:, :, : edges[-1]])
    means = window_means(some, rate).transpose(0, 2, 1)

    def fit(training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups = [features.take(np.flatnonzero(training & (group[pool] == g)), axis=1) for g in range(signs.shape[1])]
        weights = fit_windows(groups, signs, edges, SPAN, penalty)[..., :-1] @ to_channels
        outputs = (weights @ means).transpose(1, 0, 2)
        fits = [_correlations(output, row * training) for output, row in zip(outputs, classes[:, pool], strict=True)]
        return weights.transpose(1, 0, 2), np.array(fits)

    folds, threads = [], max(1, min(threads, epochs.shape[1] // CHANNELS_PER_THREAD))
    with threadpool_limits(1):
        work = (delayed(fit)(~held_out[pool]) for held_out in tested)
        for done in Parallel(threads, backend="threading", return_as="generator")(work):
            folds.append(done)
            progress(len(folds) / len(tested), "Discriminating in sliding windows")
    weights, fits = (np.stack(part, axis=1) for part in zip(*folds, strict=True))
    return Filters(tested, classes, weights, fits)


def score_sweep(
    epochs: np.ndarray, rate: float, filters: Filters, strata: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Az on held-out trials, (comparisons, folds, windows), and under chance, (comparisons, draws, windows).

    `strata` is (comparisons, trials). Only trials that agree in it are compared, or swap labels in a draw. A draw
    shuffles one fold's labels, the same way in every window.
    """
    strata = np.zeros(filters.classes.shape, int) if strata is None else strata
    comparisons, folds = filters.weights.shape[:2]
    excess = np.zeros((comparisons, folds, 1 + PERMUTATIONS, WINDOWS), np.float32)
    pairs, rng = np.zeros((comparisons, folds, 1, 1), np.float32), np.random.default_rng(0)
    for start in range(0, len(epochs), TRIALS_AT_ONCE):
        piece = slice(start, start + TRIALS_AT_ONCE)
        means = window_means(epochs[piece], rate).transpose(0, 2, 1)
        for fold, held_out in enumerate(filters.tested[:, piece]):
            outputs = filters.weights[:, fold].transpose(1, 0, 2) @ means
            for at, (classes, stratum) in enumerate(zip(filters.classes[:, piece], strata[:, piece], strict=True)):
                if len(test := np.flatnonzero(held_out & (classes != 0))):
                    ranks, count = _rank_sums(outputs[:, at, test], classes[test] > 0, stratum[test], rng)
                    excess[at, fold] += ranks
                    pairs[at, fold] += count
    az = 0.5 + excess / np.maximum(pairs, 1)
    return az[:, :, 0], az[:, :, 1:].reshape(comparisons, -1, WINDOWS)


def threshold(null: np.ndarray, windows: np.ndarray | None = None) -> float:
    """The Az that chance passes with probability `ALPHA`: in one given window, or anywhere among `windows`."""
    draws = null if windows is None else null[:, windows].max(axis=1)
    return float(np.quantile(draws, 1 - ALPHA, method="higher"))


def _training_pool(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The trials that filters may be fitted on. Of too many, each group gives a random, equal share at most."""
    if len(group) <= TRIALS_AT_ONCE:
        return np.arange(len(group))
    members = [rng.permutation(np.flatnonzero(group == name)) for name in np.unique(group)]
    return np.sort(np.concatenate([each[: TRIALS_AT_ONCE // len(members)] for each in members]))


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


def _correlations(outputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Of each window's outputs, (windows, trials), with the classes. Trials of class 0 are passed over."""
    outputs, labels = outputs[:, classes != 0], classes[classes != 0].astype(np.float32)
    outputs, labels = outputs - outputs.mean(axis=1, keepdims=True), labels - labels.mean()
    return outputs @ labels / (np.linalg.norm(outputs, axis=1) * np.linalg.norm(labels) + 1e-30)


def _rank_sums(
    outputs: np.ndarray, upper: np.ndarray, stratum: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """The stratified Mann-Whitney statistic less its mean under chance, and the number of pairs that it counts.

    `outputs` is (windows, trials). The result is (labellings, windows), with the true labels first and then shuffles.
    It gives what `Stretches.auc` would, but ranks each window once for all labellings.
    """
    order = np.argsort(stratum, kind="stable")
    outputs, upper = outputs[:, order], upper[order]
    _, stratum, sizes = np.unique(stratum[order], return_inverse=True, return_counts=True)
    shuffles = np.argsort(stratum + rng.random((PERMUTATIONS, len(stratum))), axis=1)
    # Outputs are scaled to less than a half, so that one ranking keeps the strata apart.
    ranks = rankdata(stratum + outputs / (3 * np.abs(outputs).max(axis=1, keepdims=True) + 1e-30), axis=1)
    ranks -= (sizes.cumsum() - (sizes - 1) / 2)[stratum]
    uppers = np.bincount(stratum, upper)
    labellings = np.vstack([upper, upper[shuffles]]).astype(np.float32)
    return labellings @ ranks.T.astype(np.float32), int(uppers @ (sizes - uppers))
