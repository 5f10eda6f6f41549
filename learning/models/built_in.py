"""The built-in learners: the rules of Philiastides 2010 and Williams 2019, and a better forecaster of choices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..trial import Trial
from .choice_features import ChoiceFeatures
from .forecaster import Forecaster
from .learner import Learner
from .posterior import ALPHAS, GridPosterior
from .rules import RescorlaWagner, Rule, StimulusResponse
from .scale import RewardScale

INITIAL_WEIGHTS = np.linspace(-0.8, 0.8, 5)
"""The grid for Williams' initial weight, whose limits are -1 and +1."""


class RuleLearner(Learner):
    """A learning rule with a softmax, whose parameters are estimated by Bayes' rule on a grid."""

    def __init__(self, scale: RewardScale, rule: Rule) -> None:
        self._scale = scale
        self._rule = rule
        self._posterior = GridPosterior(rule)

    def values(self, stimulus: str | None, options: Sequence[str | None]) -> list[float]:
        return self._scale.amount(self._rule.values(stimulus, options) @ self._posterior.settings).tolist()

    def forecast(self, stimulus: str | None, options: Sequence[str]) -> list[float]:
        self._likelihoods = self._posterior.likelihoods(self._rule.values(stimulus, options))
        return self._posterior.forecast(self._likelihoods).tolist()

    def observe_choice(self, chosen: int) -> None:
        self._posterior.update(self._likelihoods[chosen])

    def observe_reward(self, trial: Trial, reward: float) -> None:
        self._rule.update(trial.stimulus, trial.choice, reward)

    def reset(self) -> None:
        self._rule.reset()

    def parameters(self) -> dict[str, Any]:
        alpha, beta = self._posterior.alpha(), self._posterior.beta()
        return {"alpha": alpha[0], "alpha_interval": alpha[1:], "beta": beta[0], "beta_interval": beta[1:]}


class PhiliastidesLearner(RuleLearner):
    """Rescorla-Wagner with a softmax, as in Philiastides 2010."""

    def __init__(self, scale: RewardScale) -> None:
        super().__init__(scale, RescorlaWagner(scale, ALPHAS))


class WilliamsLearner(RuleLearner):
    """The stimulus-response model of Williams 2019."""

    def __init__(self, scale: RewardScale) -> None:
        alpha, self._initial_weights = (axis.ravel() for axis in np.meshgrid(ALPHAS, INITIAL_WEIGHTS))
        super().__init__(scale, StimulusResponse(scale, alpha, self._initial_weights))

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"initial_weight": float(self._initial_weights @ self._posterior.settings)}


class DefaultLearner(PhiliastidesLearner):
    """Rescorla-Wagner's values, with a forecast that also allows for habits and working memory."""

    def __init__(self, scale: RewardScale) -> None:
        super().__init__(scale)
        self._features = ChoiceFeatures()
        self._forecaster = Forecaster()

    def forecast(self, stimulus: str | None, options: Sequence[str]) -> list[float]:
        by_values = np.array(super().forecast(stimulus, options))
        self._forecast = self._forecaster.forecast(self._features.read(stimulus, options), by_values)
        return self._forecast.p_options.tolist()

    def observe_choice(self, chosen: int) -> None:
        super().observe_choice(chosen)
        self._forecaster.update(self._forecast, chosen)

    def observe_reward(self, trial: Trial, reward: float) -> None:
        super().observe_reward(trial, reward)
        if trial.choice in trial.options:
            self._features.update(trial, 2 * self._scale.share(reward) - 1)

    def reset(self) -> None:
        super().reset()
        self._features = ChoiceFeatures()
