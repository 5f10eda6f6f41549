"""The method `default`: the matched filters for the estimated effects, in the estimated noise."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..epoch import EARLY_HORIZON
from ..methods.linear import LinearScorer, linear_shapes
from ..methods.protocol import EARLY, MAGNITUDE, VALENCE, Fold, Method, Scorer
from ..training.state import TrainingState
from ..training.statistics import BLINK
from ..training.trials import TrainingTrials
from .effects import EffectModel
from .noise import Noise


class MatchedFilter(Method):
    def shapes(self, channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        return linear_shapes(channels, bins)

    def takes_priors(self) -> bool:
        return True

    def fit(self, state: TrainingState, trials: TrainingTrials) -> Scorer:
        shapes = self.shapes(state.montage.size, trials.epochs.shape[1])
        scorer = self.restore(state, {name: np.zeros(shape) for name, shape in shapes.items()})
        for _ in scorer.refit():
            pass
        return scorer

    def restore(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> Scorer:
        return MatchedFilterScorer(state, arrays)

    def score_fold(self, fold: Fold) -> np.ndarray:
        """The noise does not depend on the labels, so a fit to each shuffled order costs little."""
        noise = Noise(fold.state)
        scores = np.zeros((3, len(fold.orders), len(fold.test)))
        scores[:EARLY] = score_fold_with(EffectModel(fold.state, noise.features(fold.state.horizon)), fold)
        if fold.early:
            scores[EARLY] = score_fold_with(EffectModel(fold.state, noise.features(EARLY_HORIZON)), fold)[VALENCE]
        return scores


class MatchedFilterScorer(LinearScorer):
    """While it adapts, the effects are estimated again after every trial, and the noise only now and then."""

    def __init__(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self._state = state

    def learn(self, epoch: np.ndarray, labels: np.ndarray) -> None:
        self._match()

    def refit(self) -> Iterator[None]:
        state = self._state
        noise = Noise(state)
        yield
        self._whole_model = EffectModel(state, noise.features(state.horizon))
        yield
        self._early_model = EffectModel(state, noise.features(EARLY_HORIZON))
        yield
        self._match()

    def _match(self) -> None:
        sums = self._state.sums
        filters, offsets = np.zeros_like(self._filters), np.zeros(3)
        for model, rows in ((self._whole_model, (VALENCE, MAGNITUDE)), (self._early_model, (EARLY,))):
            weights, found_offsets = model.match(sums.gram, model.features.of(sums.cross))
            for target, row in enumerate(rows):
                found = model.features.filter(weights[target])
                filters[row, : len(found)] = found
                offsets[row] = found_offsets[target]
        filters[MAGNITUDE] *= sums.has_sizes
        self.set_filters(filters, offsets)


def score_fold_with(model: EffectModel, fold: Fold) -> np.ndarray:
    """Valence and magnitude of the test trials, (2, orders, test trials), in the features of `model`."""
    trials, train = fold.trials, fold.train
    design = trials.design[fold.orders[:, train]]
    design[..., BLINK] = trials.design[train, BLINK]  # A blink stays with its EEG when the labels are shuffled.
    weighted = design.mT * trials.weights[train]
    cross = weighted.reshape(-1, len(train)) @ model.features.of(trials.epochs[train])
    weights, offsets = model.match(weighted @ design, cross.reshape(*weighted.shape[:2], -1))
    return (weights @ model.features.of(trials.epochs[fold.test]).T + offsets[..., None]).swapaxes(0, 1)


METHOD = MatchedFilter()
