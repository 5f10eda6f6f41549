"""The effects of valence and |RPE| on an epoch, and the matched filters that follow from them.

Each effect is the mean over many hypotheses, weighted by how well each explains the trials. They differ in
where they start (the papers' effect at several sizes, none at all, or an earlier model's) and in how far this
person may differ from that. So the hyperparameters are chosen by the data, and data overrules any prior.
"""

from dataclasses import dataclass

import numpy as np

from ..epoch import bin_times
from ..montage import Montage
from ..training.state import TrainingState
from ..training.statistics import regress
from .noise import Features

PUBLISHED = (
    ((0.22, 0.025, "Cz", 0.3), (0.30, 0.035, "FCz", 1.0)),
    ((0.32, 0.040, "Cz", 1.0),),
)
"""For valence and for magnitude: each component's latency, width, site and share (Philiastides 2010, Williams 2019)."""
PEAKS_UV = (2.0, 4.0)
DEPARTURES_UV = np.array([[0.5, 0], [1, 0], [2, 0], [4, 0], [2, 2]])
"""How far a person may differ: smoothly over the scalp, and channel by channel."""
_DEPARTURE_ODDS = np.log([0.07, 0.5, 1, 0.5, 0.07])
LIKENESSES = (0.5, 0.95)
"""The share of an effect's variance that it has in common with an earlier model: of another person, or the same."""


@dataclass(frozen=True)
class Hypotheses:
    means: np.ndarray
    variances: np.ndarray
    """Both (hypotheses, features)."""
    log_odds: np.ndarray

    def posterior(self, measured: np.ndarray, error: float) -> np.ndarray:
        """The expected effect, (..., features), given a measurement of it with this variance."""
        precision = 1 / (self.variances + error)
        fit = self.log_odds + 0.5 * (np.log(precision) - self.means**2 * precision).sum(axis=1)
        fit = fit + measured @ (self.means * precision).T - 0.5 * measured**2 @ precision.T
        belief = np.exp(fit - fit.max(axis=-1, keepdims=True))
        belief /= belief.sum(axis=-1, keepdims=True)
        return belief @ (self.means * precision * error) + belief @ (self.variances * precision) * measured


class EffectModel:
    """What is expected of both effects before any trial, in some features."""

    def __init__(self, state: TrainingState, features: Features) -> None:
        self.features = features
        shapes = published(state.montage, state.horizon)
        self._expected = [
            _hypotheses(
                features.of(shapes[target]),
                features.variances,
                features.of(state.priors.effects[:, target]),
                state.priors.errors[:, target],
            )
            for target in range(2)
        ]

    def match(self, gram: np.ndarray, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights, (..., 2, features), and offsets that score valence and |RPE| with noise of variance 1.

        Takes the sums of one regression on both, since the two correlate. Leading axes hold separate problems.
        """
        measured, errors = regress(gram, cross)
        errors = errors.reshape(-1, 2).mean(axis=0)
        effects = np.stack([self._expected[k].posterior(measured[..., k, :], errors[k]) for k in range(2)], axis=-2)
        if not gram[..., 2, 2].any():
            effects[..., 1, :] = 0
        count, totals = gram[..., :1, :1] + 1, gram[..., 1:3, :1]
        spread = gram[..., 1:3, 1:3] - totals @ totals.mT / count + np.diag([2.5, 0.8])
        # The best linear estimate of each, given that the other's effect is in the epoch too.
        weights = np.linalg.solve(np.linalg.inv(spread / (count + 10)) + effects @ effects.mT, effects)
        weights /= np.linalg.norm(weights, axis=-1, keepdims=True) + 1e-12
        midway = (cross[..., :1, :] - totals[..., :1, :] * effects[..., :1, :]) / count
        return weights, -(weights * midway).sum(axis=-1)


def published(montage: Montage, horizon: float) -> np.ndarray:
    """(2, versions, bins, channels): each effect at a peak of 1 µV, once focal and once as broad as a deep source's."""
    times, crown = bin_times(horizon), montage.crown()
    return np.array(
        [
            [
                sum(
                    share
                    * np.exp(-0.5 * ((times[:, None] - latency) / width) ** 2)
                    * (breadth * crown + (1 - breadth) * montage.around(site, 0.06))
                    for latency, width, site, share in components
                )
                for breadth in (0, 0.7)
            ]
            for components in PUBLISHED
        ]
    )


def _hypotheses(shapes: np.ndarray, units: np.ndarray, earlier: np.ndarray, errors: np.ndarray) -> Hypotheses:
    starts = np.vstack([np.zeros_like(shapes[0]), *(peak * shapes for peak in PEAKS_UV)])
    means = np.repeat(starts, len(DEPARTURES_UV), axis=0)
    variances = np.tile(DEPARTURES_UV**2 @ units, (len(starts), 1))
    log_odds = np.tile(_DEPARTURE_ODDS, len(starts))
    parts = [(means, variances, log_odds)]

    # Another day's noise may be larger in these features. Most of them hold nothing else, so their median tells.
    errors = np.maximum(errors, np.median(earlier**2, axis=1) / 0.455)
    sources = [(effect, error, 1, 1 / len(errors)) for effect, error in zip(earlier, errors, strict=True)]
    if len(errors) > 1:
        shares = 1 / errors / (1 / errors).sum()
        sources.append((shares @ earlier, shares**2 @ errors, shares @ shares, 2))
    for effect, error, individuality, odds in sources:
        for likeness in LIKENESSES:
            gain = likeness * variances / ((likeness + (1 - likeness) * individuality) * variances + error)
            parts.append((means + gain * (effect - means), variances * (1 - gain * likeness), log_odds + np.log(odds)))
    return Hypotheses(*map(np.concatenate, zip(*parts, strict=True)))
