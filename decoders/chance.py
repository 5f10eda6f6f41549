"""Whether an AUC beats chance, given that trials are not exchangeable.

The EEG drifts, habituates and follows the block, and so does the win rate. A comparison of all wins with all losses
would take that for valence. So trials are compared, and their labels shuffled, only within short stretches of time.
This is the stratified Mann-Whitney test of van Elteren (1960). Calibration, live sessions and the report share it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..schema.neural import Score

Z_95 = 1.96
LONGEST_STRETCH = 40
"""Trials. Stretches of n trials widen an interval by the root of (n + 1) / (n - 1), which is 2.5% here."""
SHORTEST_STRETCH = 6
"""Fewer trials hold too few pairs. No cut leaves fewer, and blocks that usually have fewer end no stretch."""
NEIGHBOURS, SHARED_DRIFT_Z, CUT_NATS = 4, 1.5, 3.0
"""For `Stretches.steadied`: the trials on each side, the standard errors at which it acts, and the gain in log
likelihood that a cut must bring. They were set on simulated blocks of 10 to 50 trials, to leave the AUC unbiased."""
SHARED_TRAINING = 2.0
"""Folds that share their training trials at most double the variance of an AUC."""


@dataclass(frozen=True)
class Stretches:
    """Runs of consecutive trials, short enough for the win rate and the state of the brain to hold still."""

    index: np.ndarray
    """(trials,): the number of each trial's stretch, rising from 0."""
    block: np.ndarray
    """(trials,): the same for the blocks, which no stretch straddles."""

    @classmethod
    def of(cls, blocks: np.ndarray) -> Self:
        """Divide trials that are in order of time. `blocks`, (trials,), changes with each block or run.

        >>> np.bincount(Stretches.of(np.repeat([1, 2], [20, 50])).index)
        array([20, 25, 25])
        """
        block = np.cumsum(np.append(False, blocks[1:] != blocks[:-1]))[: len(blocks)]
        if len(block) < SHORTEST_STRETCH * (block.max(initial=0) + 1):
            block = np.zeros_like(block)
        return cls(_numbered(np.bincount(block)), block)

    def steadied(self, scores: np.ndarray, labels: np.ndarray) -> Self:
        """The stretches in which to compare these scores, (trials,), by these labels, of which some may be NaN.

        A task need not mark its blocks. If the labels of a trial's neighbours predict its score beyond its own label,
        then both follow something slow, and stretches also end wherever the two change their level.
        """
        known = ~np.isnan(labels)
        if not known.any():
            return self
        both = centred(np.column_stack([scores, np.where(known, labels, labels[known].mean())]), self.block)
        if _shared_drift(*both.T) < SHARED_DRIFT_Z:
            return self
        both /= np.diff(both, axis=0).std(axis=0) / math.sqrt(2) + 1e-12
        blocks = np.split(both, np.flatnonzero(np.diff(self.block)) + 1)
        return replace(self, index=_numbered([length for block in blocks for length in _steady_lengths(block)]))

    def compare(self, scores: np.ndarray, labels: np.ndarray, among: np.ndarray | None = None) -> tuple[float, float]:
        """The AUC of scores, (trials,), in their steadied stretches, and its null variance. NaN without a pair."""
        labels = np.asarray(labels, float)
        steady = self.steadied(scores if among is None else centred(scores, among), labels)
        return float(steady.auc(scores, labels, among)), steady.null_variance(labels, among)

    def score(
        self, scores: np.ndarray, labels: np.ndarray, among: np.ndarray | None = None, inflation: float = 1
    ) -> Score | None:
        """The verdict on scores, (trials,), from a fit that saw none of these trials. None if no pair can be compared.

        Cross-validated scores need an `inflation` of the variance: that of `self.inflation`, or `SHARED_TRAINING`.
        """
        auc, variance = self.compare(scores, labels, among)
        trials = int(np.count_nonzero(~np.isnan(np.asarray(labels, float))))
        return None if math.isnan(variance) else judge(auc, inflation * variance, trials)

    def inflation(self, scores: np.ndarray, labels: np.ndarray, among: np.ndarray | None = None) -> float:
        """How many times the textbook variance the AUC has, when the whole validation is repeated with `shuffles`.

        All three are (shuffles, trials).
        """
        squares = (self.auc(scores, labels, among) - 0.5) ** 2
        ratios = squares / self.null_variance(labels[0], None if among is None else among[0])
        ratios = ratios[~np.isnan(ratios)]
        return max(1.0, float(ratios.mean())) if len(ratios) else SHARED_TRAINING

    def shuffles(self, count: int, random: np.random.Generator) -> np.ndarray:
        """(count, trials): orders of the trials in which each stays within its stretch."""
        return np.argsort(self.index + random.random((count, len(self.index))), axis=1)

    def auc(self, scores: np.ndarray, labels: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """The share of pairs from one stretch, with labels 1 and 0, that the scores put in that order.

        All three are (..., trials) and broadcast. A label of NaN is passed over. With `among`, only trials that agree
        in it are paired, as magnitude is compared among wins and among losses. NaN where there is no pair.
        Labels may also be graded, as |RPE| is. Each pair then counts by the difference of its labels.
        """
        first, second = self._pairs
        order = self._order(labels, among)
        agreement = np.einsum("...p,...p->...", np.sign(scores[..., first] - scores[..., second]), order)
        pairs = np.abs(order).sum(axis=-1, dtype=float)
        return 0.5 + agreement / np.where(pairs > 0, 2 * pairs, np.nan)

    def null_variance(self, labels: np.ndarray, among: np.ndarray | None = None) -> float:
        """The variance of `auc` for scores that do not depend on these labels, (trials,). NaN without a pair."""
        labels = np.asarray(labels, float)
        known = ~np.isnan(labels)
        if not (pairs := float(np.abs(self._order(labels, among)).sum())):
            return math.nan
        groups = self.groups(among)[known]
        sizes = np.bincount(groups)[groups]
        return float(sizes * (sizes + 1) @ centred(labels[known], groups) ** 2) / (12 * pairs**2)

    def groups(self, among: np.ndarray | None = None) -> np.ndarray:
        """(trials,): a number that two trials share if they may be compared. `among` is 0 or 1 for each."""
        return self.index if among is None else 2 * self.index + np.asarray(among, int)

    def _order(self, labels: np.ndarray, among: np.ndarray | None) -> np.ndarray:
        """(..., pairs): the first trial's label less the second's, or 0 if the two are not compared."""
        first, second = self._pairs
        labels = np.asarray(labels, np.float32)
        order = np.nan_to_num(labels[..., first] - labels[..., second])
        return order if among is None else order * (among[..., first] == among[..., second])

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the second trial of every pair that shares a stretch."""
        later = np.searchsorted(self.index, self.index, side="right") - np.arange(len(self.index)) - 1
        first, gap = np.nonzero(np.arange(later.max(initial=0)) < later[:, None])
        return first, first + gap + 1


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Values, (trials, ...), less the mean of each trial's group. A regression on these compares within groups."""
    _, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    flat = np.reshape(values, (len(groups), -1)).astype(float)
    sums = np.add.reduceat(flat[np.argsort(groups, kind="stable")], counts.cumsum() - counts)
    return (flat - (sums / counts[:, None])[groups]).reshape(np.shape(values))


def judge(auc: float, variance: float, trials: int) -> Score:
    """An AUC with its 95% interval, given its variance under the null.

    The interval is Wilson's, which leaves out 0.5 exactly when a test against that variance does. SciPy's takes only
    whole counts, and an AUC's effective count is fractional.
    """
    width = 4 * variance * Z_95**2
    centre = (auc + width / 2) / (1 + width)
    margin = math.sqrt(max(0, width * auc * (1 - auc)) + width**2 / 4) / (1 + width)
    low, high = max(0.0, centre - margin), min(1.0, centre + margin)
    return Score(auc=auc, low=low, high=high, trials=trials, beats_chance=low > 0.5)


def _numbered(lengths: Iterable[int]) -> np.ndarray:
    """The stretch of each trial, once pieces of these lengths are divided evenly into stretches."""
    counts = [(length, math.ceil(length / LONGEST_STRETCH)) for length in lengths]
    sizes = [(length + part) // parts for length, parts in counts for part in range(parts)]
    return np.repeat(np.arange(len(sizes)), np.array(sizes, int))


def _shared_drift(scores: np.ndarray, labels: np.ndarray) -> float:
    """The partial correlation of centred scores with their neighbours' centred labels, in standard errors."""
    neighbours = np.convolve(labels, np.ones(2 * NEIGHBOURS + 1))[NEIGHBOURS:-NEIGHBOURS]
    neighbours, scores = (each - labels * (each @ labels) / (labels @ labels + 1e-12) for each in (neighbours, scores))
    return float(neighbours @ scores / (np.linalg.norm(neighbours) * scores.std() + 1e-9))


def _steady_lengths(values: np.ndarray) -> list[int]:
    """Divide (trials, n), whose noise has an SD of 1, into pieces of constant mean (Jackson et al. 2005)."""
    count, totals = len(values), np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    lengths = np.arange(1, 2 * LONGEST_STRETCH + 1)
    sums = totals[1:, None] - totals[np.maximum(np.arange(1, count + 1)[:, None] - lengths, 0)]
    fits = (sums**2).sum(axis=2) / (2 * lengths) - CUT_NATS
    fits[:, : min(SHORTEST_STRETCH, count) - 1] = -np.inf
    best, last = np.zeros(count + 1), np.zeros(count + 1, int)
    for end in range(1, count + 1):
        candidates = best[end - 1 :: -1][: len(lengths)] + fits[end - 1, :end]
        last[end] = candidates.argmax() + 1
        best[end] = candidates[last[end] - 1]
    pieces = []
    while count:
        pieces.append(int(last[count]))
        count -= pieces[-1]
    return pieces[::-1]
