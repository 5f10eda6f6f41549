"""Runs a learner over trials, and turns its values into prediction errors and labels for the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...schema.learner import LearnerEstimate, Uncertainty
from ..recent import Recent
from ..trial import Trial
from . import LEARNERS
from .offers import Offers
from .rules import Pair
from .scale import RewardScale
from .uncertainty import Experience


@dataclass(frozen=True)
class Learned:
    """What one trial's behaviour says."""

    estimate: LearnerEstimate | None
    positive: bool | None
    """True valence: the better of two outcomes; among more, the sign of the prediction error."""
    abs_rpe: float | None
    """In units of the reward range. None without a choice."""


class ChoiceModel:
    """The estimates of the learner called `name`, trial by trial. `rewards` are those that the task may pay.

    >>> model = ChoiceModel("philiastides", rewards=[0, 1])
    >>> round(model.learn(Trial(("A", "B"), "A", reward=1)).abs_rpe, 2)
    0.5
    """

    def __init__(self, name: str = "default", rewards: Sequence[float] = ()) -> None:
        self.scale = RewardScale(rewards)
        self._learner = LEARNERS[name](self.scale)
        self._offers = Offers()
        self._experience: Recent[Pair, Experience] = Recent()
        self._block: int | None = None
        self._has_chosen = False

    def learn(self, trial: Trial) -> Learned:
        if trial.block != self._block:
            self._block = trial.block
            self._learner.reset()
            self._experience.clear()
        if trial.reward is None and trial.choice is None and not trial.options:
            return Learned(None, None, None)
        trial = self._offers.complete(trial)
        p_options = self._forecast(trial)
        self._has_chosen |= trial.choice is not None
        if trial.reward is not None:
            if trial.decided:
                self._learner.observe_choice(trial.options.index(trial.choice))
            self.scale.include(trial.reward)

        pair = trial.stimulus, trial.choice
        expected = self._learner.values(trial.stimulus, [trial.choice])[0]
        experience = self._experience.get(pair, Experience())
        rpe = positive = abs_rpe = None
        if trial.reward is not None:
            rpe = trial.reward - expected
            positive = self.scale.positive(trial.reward, rpe)
            abs_rpe = None if trial.choice is None else abs(rpe) / self.scale.span
            self._learner.observe_reward(trial, trial.reward)
            self._experience[pair] = experience.after(self.scale.share(trial.reward), rpe / self.scale.span)

        named = [name for name in dict.fromkeys([*trial.options, trial.choice]) if name is not None]
        estimate = LearnerEstimate(
            expected=expected,
            rpe=rpe,
            p_options=p_options,
            values=dict(zip(named, self._learner.values(trial.stimulus, named), strict=True)) if named else {},
            uncertainty=Uncertainty(variance=experience.variance, smoothed_abs_rpe=experience.smoothed_abs_rpe),
            p_switch=1 - self._forecast(trial)[trial.choice] if trial.decided and trial.choice else None,
            **(self._learner.parameters() if self._has_chosen else {}),
        )
        return Learned(estimate, positive, abs_rpe)

    def _forecast(self, trial: Trial) -> dict[str, float]:
        chances = self._learner.forecast(trial.stimulus, trial.options) if trial.options else ()
        return {option: min(chance, 1) for option, chance in zip(trial.options, chances, strict=True)}
