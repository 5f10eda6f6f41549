"""Scores for each trial from a fit that never saw it, by folds that are contiguous in time."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.stats import rankdata

from ..common.progress import Progress
from ..decoders.chance import judge
from ..decoders.matched_filter.effects import EffectModel
from ..decoders.matched_filter.method import score_fold_with
from ..decoders.matched_filter.noise import SENSORY_ONSET, Noise
from ..decoders.methods.protocol import MAGNITUDE, VALENCE, Fold, Method
from ..decoders.training.state import TrainingState
from ..decoders.training.statistics import SufficientStatistics
from ..decoders.training.trials import TrainingTrials
from ..schema.neural import CurvePoint, Score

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


def validate(state: TrainingState, trials: TrainingTrials, method: Method, progress: Progress) -> Validation:
    """Folds share their training trials, which spreads the AUC more than a textbook test allows for.

    So the whole validation is repeated with shuffled labels, and the spread is measured.
    """
    count, labels, random = len(trials.epochs), trials.labels, np.random.default_rng(0)
    folds = np.array_split(np.arange(count), FOLDS)
    sums = [trials.sums(fold) for fold in folds]
    orders = np.array([np.arange(count), *(random.permutation(count) for _ in range(SHUFFLES))])
    scores, smaller = np.zeros((4, len(orders), count)), np.zeros((FOLDS - 2, 2, count))
    refitted = True

    for held, test in enumerate(folds):
        progress(held / FOLDS, "Validating")
        others = [(held + step) % FOLDS for step in range(1, FOLDS)]
        for used in range(1, FOLDS):
            train, last = np.concatenate([folds[other] for other in others[:used]]), used == FOLDS - 1
            part = replace(state, sums=reduce(add, (sums[other] for other in others[:used])))
            fold = Fold(part, trials, train, test, orders if last else orders[:1], early=last)
            found = method.score_fold(fold)
            if not last:
                smaller[used - 1][:, test] = found[:2, 0]
                continue
            scores[:SENSORY, :, test] = found
            refitted = found.shape[1] == len(orders)
            sensory = EffectModel(part, Noise(part).features(SENSORY_HORIZON, SENSORY_ONSET))
            scores[SENSORY][:, test] = score_fold_with(sensory, fold)[VALENCE]

    verdicts = []
    for row, found in enumerate(scores):
        aucs = _aucs(found, labels[orders], row == MAGNITUDE)
        # Some methods are too slow to fit again for each shuffle. Shared training at most doubles the variance.
        inflation = 1 if refitted or row == SENSORY else 2
        variance = inflation * float(np.mean((aucs[1:] - 0.5) ** 2))
        known = int((~np.isnan(labels[:, int(row == MAGNITUDE)])).sum())
        verdicts.append(None if np.isnan(variance) else judge(float(aucs[0]), max(variance, 1 / (3 * known)), known))

    curve = []
    for used, found in enumerate([*smaller, scores[:2, 0]], 1):
        valence, size = (float(_aucs(found[row], labels, row == MAGNITUDE)) for row in (VALENCE, MAGNITUDE))
        if (size_of_fit := round(count * used / FOLDS)) >= _FEWEST_FOR_A_POINT:
            curve.append(CurvePoint(trials=size_of_fit, valence=valence, magnitude=None if np.isnan(size) else size))
    return Validation(scores[:, 0], verdicts, curve, reduce(add, sums))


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
