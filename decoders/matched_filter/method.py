"""The method `default`: matched filters for the estimated effects in the estimated noise, and induced theta power.

The waveform and the power are nearly independent, so their log-likelihood ratios for valence are added. The sum is
scaled so that its noise has a variance of 1, like that of the other scores.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ..epoch import EARLY_BINS, EARLY_HORIZON
from ..methods.linear import LinearScorer, linear_shapes
from ..methods.protocol import EARLY, MAGNITUDE, VALENCE, Fold, Method, Scorer
from ..training.state import MEMORY, TrainingState
from ..training.statistics import BLINK
from ..training.trials import TrainingTrials
from .effects import EffectModel, Match
from .noise import Noise
from .power import SITES, InducedPower, power_discriminant, power_moments
from .variability import MOST_PATTERNS, variability

MATCH_GROWTH, MATCH_EVERY = 0.05, 8
"""A scorer that adapts is matched again once its trials have grown by this share, or by this many. One more among
hundreds changes the filters by next to nothing, and matching is a third of the cost of learning from it."""


class MatchedFilter(Method):
    def shapes(self, channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        sites = len(SITES)
        return linear_shapes(channels, bins) | {
            "variability": (MOST_PATTERNS, bins, channels),
            "power_sites": (channels, sites),
            "power_evoked": (bins, sites),
            "power_weights": (sites,),
            "power_moments": (2 + sites, 2 + sites),
        }

    def takes_priors(self) -> bool:
        return True

    def fit(self, state: TrainingState, trials: TrainingTrials) -> Scorer:
        shapes = self.shapes(state.montage.size, trials.epochs.shape[1])
        arrays = {name: np.zeros(shape) for name, shape in shapes.items()}
        arrays["variability"] = variability(Noise(state).features(state.horizon), trials.epochs)
        arrays["power_moments"] = power_moments(InducedPower.fit(state).of(trials.epochs), trials.positive)
        scorer = self.restore(state, arrays)
        for _ in scorer.refit():
            pass
        return scorer

    def restore(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> Scorer:
        return MatchedFilterScorer(state, arrays)

    def score_fold(self, fold: Fold) -> np.ndarray:
        """The features do not depend on the labels, so a fit to each shuffled order costs little."""
        noise = Noise(fold.state)
        features = noise.features(fold.state.horizon)
        patterns = variability(features, fold.trials.epochs[fold.train])
        scores = np.zeros((3, len(fold.orders), len(fold.test)))
        scores[:EARLY], match = _match_fold(EffectModel(fold.state, features, patterns), fold)
        if fold.early:
            early = EffectModel(fold.state, noise.features(EARLY_HORIZON), patterns)
            scores[EARLY] = score_fold_with(early, fold)[VALENCE]

        powers = InducedPower.fit(fold.state).of(fold.trials.epochs)
        moments = power_moments(powers[fold.train], fold.trials.positive[fold.orders[:, fold.train]])
        weights, offsets, separation = power_discriminant(moments)
        from_power = weights @ powers[fold.test].T + offsets[:, None]
        spread = _joint_spread(match.separation, separation)
        scores[VALENCE] = (match.separation[:, None] * scores[VALENCE] + from_power) / spread[:, None]
        return scores


class MatchedFilterScorer(LinearScorer):
    """While it adapts, the effects are estimated again every few trials, and the noise only now and then.

    The variability of the response stays as calibration found it.
    """

    def __init__(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self._state = state
        self._power = InducedPower(arrays["power_sites"].astype(np.float32), arrays["power_evoked"].astype(np.float32))
        self._unmatched = 0
        self._variability = arrays["variability"]
        self._power_weights = arrays["power_weights"]
        self._power_moments = arrays["power_moments"]
        self._power_share: float | None = None
        """The share of the squared d′ that is the power's. It is known once the filters have been matched."""

    def scores(self, epoch: np.ndarray) -> tuple[float, float | None]:
        valence, magnitude = super().scores(epoch)
        return valence + float(self._power_weights.dot(self._power.of(epoch))), magnitude

    def to_arrays(self) -> dict[str, np.ndarray]:
        return super().to_arrays() | {
            "variability": self._variability,
            "power_sites": self._power.sites,
            "power_evoked": self._power.evoked,
            "power_weights": self._power_weights,
            "power_moments": self._power_moments,
        }

    def features(self) -> str | None:
        if self._power_share is None:
            return None
        return f"the waveform {1 - self._power_share:.0%}, induced theta power {self._power_share:.0%}"

    def learn(self, epoch: np.ndarray, labels: np.ndarray) -> None:
        moments = self._power_moments + power_moments(self._power.of(epoch[None]), labels[:1])
        self._power_moments = moments * min(1, MEMORY / moments[0, 0])
        self._unmatched += 1
        if self._unmatched >= min(MATCH_EVERY, MATCH_GROWTH * self._state.sums.trials):
            self._match()

    def refit(self) -> Iterator[None]:
        state = self._state
        noise = Noise(state)
        self._power = InducedPower.fit(state)
        yield
        self._whole_model = EffectModel(state, noise.features(state.horizon), self._variability)
        yield
        self._early_model = EffectModel(state, noise.features(EARLY_HORIZON), self._variability)
        yield
        self._match()

    def _match(self) -> None:
        sums, self._unmatched = self._state.sums, 0
        whole, early = (
            model.match(sums.gram, model.features.of(sums.cross)) for model in (self._whole_model, self._early_model)
        )
        filters = np.zeros_like(self._filters)
        filters[:EARLY] = self._whole_model.features.filter(whole.weights)
        filters[EARLY, :EARLY_BINS] = self._early_model.features.filter(early.weights[VALENCE])
        filters[MAGNITUDE] *= sums.has_sizes
        offsets = np.append(whole.offsets, early.offsets[VALENCE])

        power_weights, power_offset, separation = power_discriminant(self._power_moments)
        spread = _joint_spread(whole.separation, separation)
        filters[VALENCE] *= whole.separation / spread
        offsets[VALENCE] = (whole.separation * offsets[VALENCE] + power_offset) / spread
        self._power_weights = power_weights / spread
        self._power_share = float(separation / spread) ** 2
        self.set_filters(filters, offsets)


def score_fold_with(model: EffectModel, fold: Fold) -> np.ndarray:
    """Valence and magnitude of the test trials, (2, orders, test trials), by matched filters in these features."""
    return _match_fold(model, fold)[0]


def _match_fold(model: EffectModel, fold: Fold) -> tuple[np.ndarray, Match]:
    trials, train = fold.trials, fold.train
    design = trials.design[fold.orders[:, train]]
    design[..., BLINK] = trials.design[train, BLINK]  # A blink stays with its EEG when the labels are shuffled.
    weighted = design.mT * trials.weights[train]
    cross = weighted.reshape(-1, len(train)) @ model.features.of(trials.epochs[train])
    match = model.match(weighted @ design, cross.reshape(*weighted.shape[:2], -1))
    scores = match.weights @ model.features.of(trials.epochs[fold.test]).T + match.offsets[..., None]
    return scores.swapaxes(0, 1), match


def _joint_spread(waveform: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The SD of the sum of two independent log-likelihood ratios, given the d′ of each."""
    return np.hypot(waveform, power) + 1e-12


METHOD = MatchedFilter()
