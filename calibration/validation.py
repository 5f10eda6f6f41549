"""Scores for each trial from a fit that never saw it, by folds that are contiguous in time."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.stats import rankdata

from ..common.progress import Progress
from ..decoders.chance import judge
from ..decoders.epoch import EARLY_HORIZON
from ..decoders.matched_filter.effects import Effects
from ..decoders.matched_filter.fit import EARLY, MAGNITUDE, VALENCE, TrainingState
from ..decoders.matched_filter.noise import SENSORY_ONSET
from ..decoders.matched_filter.statistics import SufficientStatistics
from ..decoders.window_logistic import WindowFilters
from ..schema.neural import CurvePoint, Score
from .screening import Trials

FOLDS = 5
SHUFFLES = 200
SENSORY, SENSORY_HORIZON = 3, 0.15
_FEWEST_FOR_A_POINT = 10


@dataclass(frozen=True)
class Validation:
    scores: np.ndarray
    """(4, trials): valence, magnitude, early valence, and valence from the first 150 ms."""
    verdicts: list[Score | None]
    curve: list[CurvePoint]
    sums: SufficientStatistics
    """Of all the trials."""


def validate(experience: TrainingState, trials: Trials, method: str, progress: Progress) -> Validation:
    """Folds share their training trials, which spreads the AUC more than a textbook test allows for.

    So the whole validation is repeated with shuffled labels, and the spread is measured.
    """
    count, labels, random = len(trials.epochs), trials.labels, np.random.default_rng(0)
    folds = np.array_split(np.arange(count), FOLDS)
    sums = [trials.sums(fold) for fold in folds]
    orders = np.array([np.arange(count), *(random.permutation(count) for _ in range(SHUFFLES))])
    scores, smaller = np.zeros((4, len(orders), count)), np.zeros((FOLDS - 2, 2, count))

    for held, test in enumerate(folds):
        progress(held / FOLDS, "Validating")
        others = [(held + step) % FOLDS for step in range(1, FOLDS)]
        for used in range(1, FOLDS):
            train, last = np.concatenate([folds[other] for other in others[:used]]), used == FOLDS - 1
            part = replace(experience, sums=reduce(add, (sums[other] for other in others[:used])))
            fold, noise = _Fold(trials, train, test, orders if last else orders[:1]), part.noise()
            found = fold.by_windows(part) if method == "paper" else fold.by_effects(part.effects(noise, part.horizon))
            if not last:
                smaller[used - 1][:, test] = found[:2, 0]
                continue
            scores[: len(found), :, test] = found
            if method != "paper":
                scores[EARLY][:, test] = fold.by_effects(part.effects(noise, EARLY_HORIZON))[0]
            scores[SENSORY][:, test] = fold.by_effects(part.effects(noise, SENSORY_HORIZON, SENSORY_ONSET))[0]

    verdicts = []
    for row, found in enumerate(scores):
        aucs = _aucs(found, labels[orders], row == MAGNITUDE)
        # The window filters are too slow to fit again for each shuffle. Shared training at most doubles the variance.
        inflation = 2 if method == "paper" and row != SENSORY else 1
        variance = inflation * float(np.mean((aucs[1:] - 0.5) ** 2))
        known = int((~np.isnan(labels[:, int(row == MAGNITUDE)])).sum())
        verdicts.append(None if np.isnan(variance) else judge(float(aucs[0]), max(variance, 1 / (3 * known)), known))

    curve = []
    for used, found in enumerate([*smaller, scores[:2, 0]], 1):
        valence, size = (float(_aucs(found[row], labels, row == MAGNITUDE)) for row in (VALENCE, MAGNITUDE))
        if (size_of_fit := round(count * used / FOLDS)) >= _FEWEST_FOR_A_POINT:
            curve.append(CurvePoint(trials=size_of_fit, valence=valence, magnitude=None if np.isnan(size) else size))
    return Validation(scores[:, 0], verdicts, curve, reduce(add, sums))


@dataclass(frozen=True)
class _Fold:
    trials: Trials
    train: np.ndarray
    test: np.ndarray
    orders: np.ndarray
    """(orders, trials): whose labels each trial gets."""

    def by_effects(self, effects: Effects) -> np.ndarray:
        """(2, orders, test trials)."""
        trials, train = self.trials, self.train
        design = trials.design[self.orders[:, train]]
        design[..., 3] = trials.design[train, 3]  # A blink stays with its EEG.
        weighted = design.mT * trials.weights[train]
        cross = weighted.reshape(-1, len(train)) @ effects.features.of(trials.epochs[train])
        weights, offsets = effects.match(weighted @ design, cross.reshape(*weighted.shape[:2], -1))
        return (weights @ effects.features.of(trials.epochs[self.test]).T + offsets[..., None]).swapaxes(0, 1)

    def by_windows(self, experience: TrainingState) -> np.ndarray:
        """(3, 1, test trials)."""
        epochs, labels = self.trials.epochs, self.trials.labels
        windows = WindowFilters.fit(epochs[self.train], labels[self.train], experience.montage, experience.eyes)
        filters, offsets = windows.scorers(experience.horizon)
        return (np.tensordot(filters, epochs[self.test], ((1, 2), (1, 2))) + offsets[:, None])[:, None]


def _aucs(scores: np.ndarray, labels: np.ndarray, of_magnitude: bool) -> np.ndarray:
    """Along the last axis. Magnitude is compared only among wins and among losses, or valence would earn it credit."""
    label = labels[..., int(of_magnitude)]
    groups = [labels[..., 0] == outcome for outcome in (0, 1)] if of_magnitude else [True]
    right = pairs = np.zeros(scores.shape[:-1])
    for group in groups:
        high, low = group & (label == 1), group & (label == 0)
        ranks, highs = rankdata(np.where(high | low, scores, np.inf), axis=-1), high.sum(axis=-1)
        right = right + (ranks * high).sum(axis=-1) - highs * (highs + 1) / 2
        pairs = pairs + highs * low.sum(axis=-1)
    return right / np.where(pairs > 0, pairs, np.nan)
