"""The model of the participant, brought up to date after every feedback."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...schema.learner import LearnerEstimate, LearnerName, Uncertainty
from ..recent import Recent
from ..trial import Trial
from .choice_features import ChoiceFeatures
from .forecaster import Forecaster
from .offers import Offers
from .posterior import ALPHAS, Posterior
from .rules import Pair, RescorlaWagner, Rule, StimulusResponse
from .scale import RewardScale
from .uncertainty import Experience

INITIAL_WEIGHTS = np.linspace(-0.8, 0.8, 5)


@dataclass(frozen=True)
class Learned:
    estimate: LearnerEstimate | None
    positive: bool | None
    """True valence: the better of two outcomes; among more, the sign of the prediction error."""
    abs_rpe: float | None
    """In units of the reward range. None without a choice."""


class Learner:
    """Values, prediction errors and parameters from a paper's rule, and a forecast of each choice.

    >>> learner = Learner("philiastides", rewards=[0, 1])
    >>> round(learner.learn(Trial(("A", "B"), "A", reward=1)).abs_rpe, 2)
    0.5
    """

    def __init__(self, name: LearnerName = "default", rewards: Sequence[float] = ()) -> None:
        self.scale = RewardScale(rewards)
        self._rule: Rule
        if name == "williams":
            alpha, initial_weight = np.meshgrid(ALPHAS, INITIAL_WEIGHTS)
            self._rule = StimulusResponse(self.scale, alpha.ravel(), initial_weight.ravel())
        else:
            self._rule = RescorlaWagner(self.scale, ALPHAS)
        self._posterior = Posterior(self._rule)
        self._forecaster = Forecaster() if name == "default" else None
        self._habits = ChoiceFeatures()
        self._offers = Offers()
        self._experience: Recent[Pair, Experience] = Recent()
        self._block: int | None = None
        self._has_chosen = False

    def learn(self, trial: Trial) -> Learned:
        if trial.block != self._block:
            self._block, self._habits = trial.block, ChoiceFeatures()
            self._rule.reset()
            self._experience.clear()
        if trial.reward is None and trial.choice is None and not trial.options:
            return Learned(None, None, None)
        trial = self._offers.complete(trial)
        p_options = self._forecast(trial, then_learn=trial.decided and trial.reward is not None)
        self._has_chosen |= trial.choice is not None
        if trial.reward is not None:
            self.scale.include(trial.reward)

        pair = trial.stimulus, trial.choice
        expected = self._values(trial.stimulus, [trial.choice])[0]
        experience = self._experience.get(pair, Experience())
        rpe = positive = abs_rpe = None
        if trial.reward is not None:
            rpe, share = trial.reward - expected, self.scale.share(trial.reward)
            positive = self.scale.positive(trial.reward, rpe)
            abs_rpe = None if trial.choice is None else abs(rpe) / self.scale.span
            self._rule.update(*pair, trial.reward)
            self._experience[pair] = experience.after(share, rpe / self.scale.span)
            if self._forecaster and trial.choice in trial.options:
                self._habits.update(trial, 2 * share - 1)

        named = [name for name in dict.fromkeys([*trial.options, trial.choice]) if name is not None]
        estimate = LearnerEstimate(
            expected=expected,
            rpe=rpe,
            p_options=p_options,
            values=dict(zip(named, self._values(trial.stimulus, named), strict=True)) if named else {},
            uncertainty=Uncertainty(variance=experience.variance, smoothed_abs_rpe=experience.smoothed_abs_rpe),
            p_switch=1 - self._forecast(trial)[trial.choice] if trial.decided and trial.choice else None,
            **self._parameters(),
        )
        return Learned(estimate, positive, abs_rpe)

    def _forecast(self, trial: Trial, *, then_learn: bool = False) -> dict[str, float]:
        """The probability of each option. Only afterwards may the parameters learn from the choice."""
        if not trial.options:
            return {}
        likelihoods = self._posterior.likelihoods(self._rule.values(trial.stimulus, trial.options))
        forecast = self._posterior.forecast(likelihoods)
        if self._forecaster:
            made = self._forecaster.forecast(self._habits.evidence(trial), forecast)
            forecast = made.p_options
            if then_learn:
                self._forecaster.update(made, trial.options.index(trial.choice))
        if then_learn:
            self._posterior.update(likelihoods[trial.options.index(trial.choice)])
        return dict(zip(trial.options, np.minimum(forecast, 1).tolist(), strict=True))

    def _values(self, stimulus: str | None, options: Sequence[str | None]) -> list[float]:
        return self.scale.amount(self._rule.values(stimulus, options) @ self._posterior.settings).tolist()

    def _parameters(self) -> dict[str, Any]:
        if not self._has_chosen:
            return {"alpha": None, "beta": None}
        alpha, beta = self._posterior.alpha(), self._posterior.beta()
        parameters = {"alpha": alpha[0], "alpha_interval": alpha[1:], "beta": beta[0], "beta_interval": beta[1:]}
        if isinstance(self._rule, StimulusResponse):
            parameters["initial_weight"] = float(self._rule.initial_weight @ self._posterior.settings)
        return parameters
