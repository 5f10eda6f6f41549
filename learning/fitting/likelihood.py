"""Maximum-likelihood fits of a learning rule and a softmax to finished trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..models.posterior import USUAL_BETA, log_prior_alpha, log_prior_beta
from ..models.rules import RescorlaWagner, Rule, StimulusResponse
from ..models.scale import RewardScale
from ..trial import Trial

MIN_BETA, MAX_BETA = 0.01, 50.0
RATE = (0.001, 0.999)
"""The bounds of a learning rate."""
PIECE = 64
"""Trials in one piece of the likelihood's arrays."""
MAX_CELLS = 10_000_000
"""The most options times settings in one pass, which bounds the memory that a very long table takes."""


@dataclass(frozen=True)
class ModelFamily:
    """A learning rule whose parameters are to be fitted."""

    rule: Callable[..., Rule]
    bounds: dict[str, tuple[float, float]]
    """The rule's parameters. Every model also has the softmax's `beta`."""


MODELS = {
    "philiastides": ModelFamily(RescorlaWagner, {"alpha": RATE}),
    "williams": ModelFamily(StimulusResponse, {"alpha": RATE, "initial_weight": (-1, 1)}),
    "asymmetric": ModelFamily(RescorlaWagner, {"alpha": RATE, "loss_alpha": RATE}),
    "forgetting": ModelFamily(RescorlaWagner, {"alpha": RATE, "decay": (0, 1)}),
}


@dataclass(frozen=True)
class ValueHistory:
    """What a rule expected along a series of trials, under each of its settings. Rewards are scaled to 0-1."""

    expected: np.ndarray
    """(trials, settings): the value of the choice before each feedback."""
    advantage: np.ndarray
    """(options of all decided trials, settings): each option's value less that of the trial's choice."""
    starts: np.ndarray
    """The row of `advantage` at which each decided trial starts."""

    def log_p_choices(self, beta: np.ndarray) -> np.ndarray:
        """(decided trials, settings), for one inverse temperature per setting."""
        if not len(self.starts):
            return self.advantage
        return -np.log(np.add.reduceat(np.exp(np.minimum(self.advantage * beta, 500)), self.starts))

    def pieces(self) -> list[np.ndarray]:
        """`advantage` as (options, trials, settings), in pieces that stay in the processor's cache."""
        counts = np.diff(self.starts, append=len(self.advantage))
        rows = [self.starts[counts == count] + np.arange(count)[:, None] for count in np.unique(counts)]
        return [self.advantage[each[:, at : at + PIECE]] for each in rows for at in range(0, each.shape[1], PIECE)]


def replay(rule: Rule, trials: Sequence[Trial]) -> ValueHistory:
    """Run the rule through the trials, starting afresh in each block."""
    expected, advantages, block = [], [], None
    for trial in trials:
        if trial.block != block:
            block = trial.block
            rule.reset()
        if trial.decided:
            values = rule.values(trial.stimulus, trial.options)
            expected.append(values[trial.options.index(trial.choice)])
            advantages.append(values - expected[-1])
        else:
            expected.append(rule.values(trial.stimulus, [trial.choice])[0])
        if trial.reward is not None:
            rule.update(trial.stimulus, trial.choice, trial.reward)
    none = np.empty((0, len(rule.alpha)))
    starts = np.cumsum([0, *map(len, advantages)])[:-1]
    return ValueHistory(np.vstack([none, *expected]), rule.gain * np.vstack([none, *advantages]), starts)


def fit(model: ModelFamily, trials: Sequence[Trial], scale: RewardScale, *, priors: bool = False) -> dict[str, float]:
    """The most likely parameters, `beta` among them; with `priors`, the most probable under the live learner's priors.

    One pass over the trials serves a whole grid of settings, so the search is a grid that closes in on its best point.
    """
    points, passes = (25, 2) if len(model.bounds) == 1 else (11, 4)
    # Rates crowd towards zero, where the likelihood changes fastest.
    spread = np.linspace(0, 1, points)
    axes = [low + (high - low) * spread ** (2 if low >= 0 else 1) for low, high in model.bounds.values()]
    at_once = max(MAX_CELLS // sum((len(trial.options) + 1 for trial in trials), 1), 1)
    found = {"beta": 1.0}
    for _ in range(passes):
        grid = dict(zip(model.bounds, (x.ravel() for x in np.meshgrid(*axes, indexing="ij")), strict=True))
        searches = []
        for first in range(0, len(grid["alpha"]), at_once):
            rule = model.rule(scale, **{name: values[first : first + at_once] for name, values in grid.items()})
            start = np.full(len(rule.alpha), min(max(0.7 * found["beta"], 0.5), USUAL_BETA))
            searches.append(_best_betas(replay(rule, trials).pieces(), start, priors))
        beta, score = np.hstack(searches)
        best = int(np.argmax(score + (log_prior_alpha(grid["alpha"]) if priors else 0)))
        found = {name: float(values[best]) for name, values in (grid | {"beta": beta}).items()}
        at = np.unravel_index(best, [points] * len(axes))
        reach = len(axes)
        axes = [
            np.linspace(axis[max(i - reach, 0)], axis[min(i + reach, points - 1)], points)
            for axis, i in zip(axes, at, strict=True)
        ]
    return found


def _best_betas(pieces: list[np.ndarray], beta: np.ndarray, priors: bool) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for all settings at once. The log likelihood is concave in beta, so it has one peak."""
    score, active = np.zeros(len(beta)), np.arange(len(beta))
    if not priors:
        # Where no choice ever goes against the values, the likelihood rises without end, though too slowly to follow.
        beta[np.all([piece.max(axis=(0, 1)) <= 0 for piece in pieces], axis=0)] = MAX_BETA
    for _ in range(30):
        now = beta[active]
        height, slope, curvature = np.zeros((3, len(active)))
        for piece in pieces:
            advantage = piece if len(active) == len(beta) else piece[:, :, active]
            odds = np.exp(advantage * now)
            total, weighted = odds.sum(axis=0), odds * advantage
            mean = weighted.sum(axis=0) / total
            height -= np.log(total).sum(axis=0)
            slope -= mean.sum(axis=0)
            curvature += ((weighted * advantage).sum(axis=0) / total - mean**2).sum(axis=0)
        if priors:
            height += log_prior_beta(now)
            slope -= np.log(now / USUAL_BETA) / now
            curvature += 1 / now**2
        step = np.clip(now + slope / (curvature + 1e-12), now / 2, now * 3).clip(MIN_BETA, MAX_BETA) - now
        score[active], rise = height, slope * step
        # Settings that have arrived stay, and so do hopeless ones, unless a prior may yet favour them.
        going = (rise > 1e-5) & (priors | (height + 30 * rise + 1 > score.max()))
        active = active[going]
        if not len(active):
            break
        beta[active] += step[going]
    return beta, score


def course_of(
    model: ModelFamily, parameters: dict[str, float], trials: Sequence[Trial], scale: RewardScale
) -> ValueHistory:
    """The values along the trials under one setting of the model's parameters."""
    return replay(model.rule(scale, **{name: np.array([parameters[name]]) for name in model.bounds}), trials)
