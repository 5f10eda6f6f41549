"""The model of the participant, brought up to date after every feedback."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..schema.learner import LearnerEstimate, LearnerName, Uncertainty
from .offers import Offers
from .posterior import ALPHAS, Posterior
from .recent import Recent
from .rules import Pair, RescorlaWagner, Rule, StimulusResponse
from .scale import RewardScale
from .trial import Trial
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
    >>> learner.learn(Trial(("A", "B"), "A", reward=1)).abs_rpe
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
        self._offers = Offers()
        self._experience: Recent[Pair, Experience] = Recent()
        self._block: int | None = None
        self._has_chosen = False

    def learn(self, trial: Trial) -> Learned:
        if trial.block != self._block:
            self._block = trial.block
            self._rule.reset()
            self._experience.clear()
        if trial.reward is None and trial.choice is None and not trial.options:
            return Learned(None, None, None)
        trial = self._offers.complete(trial)
        p_options = self._forecast(trial)
        if trial.decided and trial.reward is not None:
            values = self._rule.values(trial.stimulus, trial.options)
            self._posterior.update(values, trial.options.index(trial.choice))
        self._has_chosen |= trial.choice is not None
        if trial.reward is not None:
            self.scale.include(trial.reward)
        pair = trial.stimulus, trial.choice
        expected = self._values(trial.stimulus, [trial.choice])[0]
        experience = self._experience.get(pair, Experience())
        rpe = positive = abs_rpe = None
        if trial.reward is not None:
            rpe = trial.reward - expected
            positive = self.scale.positive(trial.reward, rpe)
            abs_rpe = None if trial.choice is None else abs(rpe) / self.scale.span
            self._rule.update(*pair, trial.reward)
            self._experience[pair] = experience.after(self.scale.share(trial.reward), rpe / self.scale.span)
        shown = list(dict.fromkeys([*trial.options, *([] if trial.choice is None else [trial.choice])]))
        estimate = LearnerEstimate(
            expected=expected,
            rpe=rpe,
            p_options=p_options,
            values=dict(zip(shown, self._values(trial.stimulus, shown), strict=True)) if shown else {},
            alpha=None,
            beta=None,
            uncertainty=Uncertainty(variance=experience.variance, smoothed_abs_rpe=experience.smoothed_abs_rpe),
            p_switch=1 - self._forecast(trial)[trial.choice] if trial.decided and trial.choice else None,
        )
        if self._has_chosen:
            alpha, beta = self._posterior.alpha(), self._posterior.beta()
            estimate.alpha, estimate.alpha_interval = alpha[0], alpha[1:]
            estimate.beta, estimate.beta_interval = beta[0], beta[1:]
        return Learned(estimate, positive, abs_rpe)

    def _forecast(self, trial: Trial) -> dict[str, float]:
        if not trial.options:
            return {}
        forecast = self._posterior.forecast(self._rule.values(trial.stimulus, trial.options))
        return dict(zip(trial.options, forecast.tolist(), strict=True))

    def _values(self, stimulus: str | None, options: Sequence[str | None]) -> list[float]:
        return self.scale.amount(self._rule.values(stimulus, options) @ self._posterior.settings).tolist()
