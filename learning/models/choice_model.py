"""Runs a learner over trials, and turns its values into prediction errors and labels for the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...schema.learner import LearnerEstimate, Uncertainty
from ..recent import Recent
from ..trial import Trial
from . import LEARNERS
from .labels import label
from .offers import Offers
from .rules import Pair
from .scale import RewardScale
from .uncertainty import Experience


@dataclass(frozen=True)
class Learned:
    """What one trial's behaviour says."""

    estimate: LearnerEstimate | None
    positive: bool | None
    """True valence: the better of two outcomes; among more, the sign of the prediction error. Or the user's own."""
    abs_rpe: float | None
    """In units of the reward range. None without a choice, unless the user gave `expected` or `rpe`."""
    block: int = 1
    """The block of the markers, or that of the task if it teaches items and so needs no `block` markers."""


class ChoiceModel:
    """The estimates of the learner called `name`, trial by trial. `rewards` are those that the task may pay.

    >>> model = ChoiceModel("philiastides", rewards=[0, 1])
    >>> round(model.learn(Trial(("A", "B"), "A", reward=1)).abs_rpe, 2)
    0.5
    """

    def __init__(self, name: str = "default", rewards: Sequence[float] = ()) -> None:
        self.scale = RewardScale(possible=rewards)
        self._learner = LEARNERS[name](self.scale)
        self._offers = Offers()
        self._experience: Recent[Pair, Experience] = Recent()
        self._unpaid: Recent[tuple[int, Pair], LearnerEstimate] = Recent()
        self._block: int | None = None
        self._has_chosen = False

    def learn(self, trial: Trial) -> Learned:
        """Take in a trial. One without a reward is forecast, but teaches the learner nothing."""
        if trial.block != self._block:
            self._block = trial.block
            self._learner.reset()
            self._experience.clear()
        if not trial.options and (trial.reward, trial.choice, trial.expected, trial.rpe) == (None,) * 4:
            return Learned(None, label(trial, self.scale.middle, self.scale).positive, None, trial.block)
        self._has_chosen |= trial.choice is not None
        # Every choice is forecast before the reward is used, since the person made them all before they saw it.
        stages = [self._offers.complete(stage) for stage in [*trial.rewarded_stages(), trial]]
        *_, p_options = map(self._observe_choice, stages)
        trial = stages[-1]
        if trial.reward is not None:
            self.scale.include(trial.reward)

        pair = trial.stimulus, trial.choice
        labels = label(trial, self._learner.values(trial.stimulus, [trial.choice])[0], self.scale)
        experience = self._experience.get(pair, Experience())
        if trial.reward is not None and labels.rpe is not None:
            self._experience[pair] = experience.after(self.scale.share(trial.reward), self.scale.size(labels.rpe))
            for stage in stages:
                self._learner.observe_reward(stage, trial.reward)

        named = [name for name in dict.fromkeys([*trial.options, trial.choice]) if name is not None]
        estimate = LearnerEstimate(
            expected=labels.expected,
            rpe=labels.rpe,
            p_options=p_options,
            values=dict(zip(named, self._learner.values(trial.stimulus, named), strict=True)) if named else {},
            uncertainty=Uncertainty(variance=experience.variance, smoothed_abs_rpe=experience.smoothed_abs_rpe),
            p_switch=1 - self._forecast(trial)[trial.choice] if trial.decided and trial.choice else None,
            **(self._learner.parameters() if self._has_chosen else {}),
        )
        if trial.reward is None:
            self._unpaid[trial.block, pair] = estimate
        return Learned(estimate, labels.positive, labels.abs_rpe, trial.block)

    def settle(self, trial: Trial) -> Learned:
        """Take in the late reward of a trial that `learn` has already seen without it."""
        if trial.block == self._block:
            return self.learn(trial)
        # The block's values are gone, and the same names now stand for other items, so nothing is learned.
        if trial.reward is not None:
            self.scale.include(trial.reward)
        then = self._unpaid.get((trial.block, (trial.stimulus, trial.choice)))
        labels = label(trial, then.expected if then else self.scale.middle, self.scale)
        estimate = then and then.model_copy(update={"expected": labels.expected, "rpe": labels.rpe})
        return Learned(estimate, labels.positive, labels.abs_rpe, trial.block)

    def _observe_choice(self, trial: Trial) -> dict[str, float]:
        p_options = self._forecast(trial)
        if trial.decided and trial.reward is not None:
            self._learner.observe_choice(trial.options.index(trial.choice))
        return p_options

    def _forecast(self, trial: Trial) -> dict[str, float]:
        chances = self._learner.forecast(trial.stimulus, trial.options) if trial.options else ()
        return {option: min(chance, 1) for option, chance in zip(trial.options, chances, strict=True)}
