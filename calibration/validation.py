"""Cross-validation: each trial is scored by a fit that never saw it, in folds that are contiguous in time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from ..common.progress import Progress
from ..decoders.chance import SHARED_TRAINING, Stretches
from ..decoders.matched_filter.effects import EffectModel
from ..decoders.matched_filter.method import score_fold_with
from ..decoders.matched_filter.noise import SENSORY_ONSET, Noise
from ..decoders.methods import find_method
from ..decoders.methods.protocol import MAGNITUDE, VALENCE, Fold, Method
from ..decoders.training.state import TrainingState
from ..decoders.training.trials import TrainingTrials
from ..schema.neural import Alternative, CurvePoint, Score

FOLDS = 5
SHUFFLES = 200
"""Enough to measure the variance of the AUC to about a tenth."""
SENSORY = 3
"""The row of the scores from the first `SENSORY_HORIZON` seconds, which follows the method's three."""
SENSORY_HORIZON = 0.15
_FEWEST_FOR_A_POINT = 10
"""The learning curve leaves out fits to fewer trials."""


@dataclass(frozen=True)
class Validation:
    scores: np.ndarray
    """(4, trials): valence, magnitude, early valence, and valence from the first 150 ms."""
    verdicts: list[Score | None]
    """One for each row of `scores`."""
    curve: list[CurvePoint]


class CrossValidation:
    """The folds of some trials, on which any method can be scored."""

    def __init__(self, state: TrainingState, trials: TrainingTrials) -> None:
        self._state = state
        self._trials = trials
        self._count = len(trials.epochs)
        self._stretches = Stretches.of(trials.blocks)
        self._parts = np.array_split(np.arange(self._count), FOLDS)
        self._sums = [trials.sums(part) for part in self._parts]
        self.sums = reduce(add, self._sums)
        """The sums over all the trials."""

    def validate(self, method: Method, progress: Progress) -> Validation:
        """Folds share their training trials, which spreads the AUC more than a textbook test allows for.

        So the whole validation is repeated with shuffled labels, and the spread is measured.
        """
        shuffles = self._stretches.shuffles(SHUFFLES, np.random.default_rng(0))
        orders = np.vstack([np.arange(self._count), shuffles])
        by_method, sensory = [], []
        for fold in self._folds(orders=orders):
            progress(len(by_method) / (FOLDS + 1), "Validating")
            by_method.append(method.score_fold(fold))
            sensory.append(_sensory_scores(fold))
        rows = [*np.concatenate(by_method, axis=-1), np.concatenate(sensory, axis=-1)]
        verdicts = [self._verdict(scores, row, orders) for row, scores in enumerate(rows)]
        scores = np.array([row[0] for row in rows])
        return Validation(scores, verdicts, self._learning_curve(method, scores))

    def alternative(self, method: str) -> Alternative:
        """The AUCs of the method with this name, without the shuffles that a verdict needs."""
        found = find_method(method)
        found.check(self._state.horizon)
        scores = self._held_out(found)
        valence, magnitude = (self._auc(scores[row], row) for row in (VALENCE, MAGNITUDE))
        return Alternative(method=method, horizon=self._state.horizon, valence=valence, magnitude=magnitude)

    def _held_out(self, method: Method, parts: int = FOLDS - 1) -> np.ndarray:
        """Valence and magnitude, (2, trials), from fits to so many of the other folds."""
        return np.concatenate([method.score_fold(fold)[:2, 0] for fold in self._folds(parts)], axis=-1)

    def _auc(self, scores: np.ndarray, row: int) -> float | None:
        """The AUC of one row of held-out scores, (trials,). None if no two trials can be compared."""
        verdict = self._verdict(scores[None], row)
        return verdict and verdict.auc

    def _folds(self, parts: int = FOLDS - 1, orders: np.ndarray | None = None) -> Iterator[Fold]:
        """Without `orders`, a fold asks for the least work: the true labels only, and no early score."""
        for held, test in enumerate(self._parts):
            used = [(held + step) % FOLDS for step in range(1, parts + 1)]
            yield Fold(
                replace(self._state, sums=reduce(add, (self._sums[part] for part in used))),
                self._trials,
                train=np.concatenate([self._parts[part] for part in used]),
                test=test,
                orders=np.arange(self._count)[None] if orders is None else orders,
                early=orders is not None,
            )

    def _verdict(self, scores: np.ndarray, row: int, orders: np.ndarray | None = None) -> Score | None:
        """`scores` is (orders, trials), or has the first order only if the method was not fitted to the shuffles."""
        valence = self._trials.positive.astype(float)
        # Magnitude is compared among wins and among losses, or valence would earn it credit.
        # Each pair counts by its difference in |RPE|, since a split at the median would miss more true effects.
        labels, among = (self._trials.sizes, valence) if row == MAGNITUDE else (valence, None)
        inflation = SHARED_TRAINING
        if orders is not None and len(scores) > 1:
            shuffles = orders[1:]
            inflation = self._stretches.inflation(
                scores[1:], labels[shuffles], None if among is None else among[shuffles]
            )
        return self._stretches.score(scores[0], labels, among, inflation)

    def _learning_curve(self, method: Method, from_all: np.ndarray) -> list[CurvePoint]:
        curve = []
        for parts in range(1, FOLDS):
            trials = round(self._count * parts / FOLDS)
            if trials < _FEWEST_FOR_A_POINT:
                continue
            scores = from_all if parts == FOLDS - 1 else self._held_out(method, parts)
            valence, magnitude = (self._auc(scores[row], row) for row in (VALENCE, MAGNITUDE))
            if valence is not None:
                curve.append(CurvePoint(trials=trials, valence=valence, magnitude=magnitude))
        return curve


def _sensory_scores(fold: Fold) -> np.ndarray:
    """Valence, (orders, test trials), from EEG too early for reward. The matched filter reads it for every method."""
    features = Noise(fold.state).features(SENSORY_HORIZON, SENSORY_ONSET)
    return score_fold_with(EffectModel(fold.state, features), fold)[VALENCE]
