"""An agent whose only reward is the person's EEG: it learns which action they approve of in each state."""

from random import Random
from typing import Annotated

import numpy as np
from pydantic import Field

from ...schema.base import Name
from ...schema.learner import Interval, NextItem, Policy, Steering
from ..knowledge.tracker import KnowledgeTracker
from ..recent import CAPACITY, Recent
from ..trial import Neural, Trial
from . import evidence
from .task import CheckedSettings, Options, Task

RATES = np.linspace(0, 1, 21)
"""The grid of an action's approval rate."""
# These were set on held-out scores of the muse-oddball and planted data. benchmarks/steering.py measures them.
P_MIXED = 0.1
"""The prior probability that an action is approved of only sometimes, rather than always or never."""
PREFERENCE_HAZARD = 0.01
"""The chance, at each visit to a state, that the person's opinion of an action there has changed."""
DECODER_HAZARD = 0.002
"""The chance, on each trial, that what is known of the decoder no longer holds."""


class AgentSettings(CheckedSettings):
    options: Options = ["A", "B", "C", "D"]
    """The agent's actions."""
    stimuli: Annotated[list[Name], Field(min_length=1, max_length=CAPACITY)] | None = None
    """The states, which then come in random order. Without them, your program names the state when it asks."""


class Agent(Task):
    """A Bayesian contextual bandit with noisy rewards and change points.

    Each action in each state has a posterior over how often it is approved of, and the agent takes the best mean.
    It needs no random exploration: an action is dropped as soon as the evidence puts it below an untried one, and
    the hazard slowly brings dropped actions back. What is unknown about the decoder (see `evidence`) is shared by all
    states, and is tracked beside them by assumed-density filtering.
    """

    title = "An agent that learns from the EEG"
    settings_type = AgentSettings
    steered = True
    demo_settings = {"stimuli": ["red", "green", "blue"]}

    def __init__(self, settings: AgentSettings, tracker: KnowledgeTracker | None = None) -> None:
        self._settings = settings
        self._options = settings.options
        self._random = Random(settings.seed)
        prior = np.full(len(RATES), P_MIXED / len(RATES))
        prior[[0, -1]] += (1 - P_MIXED) * np.array([len(self._options) - 1, 1]) / len(self._options)
        self._prior = np.tile(prior, (len(self._options), 1))
        self._beliefs: Recent[str | None, np.ndarray] = Recent()
        self._decoder = np.ones(evidence.GRID_SIZE)
        self._stimulus: str | None = None
        self._policy: Policy | None = None

    def propose(self) -> NextItem:
        self._stimulus = self._random.choice(self._settings.stimuli) if self._settings.stimuli else None
        return self.propose_for(self._stimulus)

    def propose_for(self, stimulus: str | None) -> NextItem:
        return NextItem(stimulus=stimulus, options=self._options, proposal=self._best(stimulus))

    def advance(self, trial: Trial, neural: Neural | None) -> None:
        stimulus = trial.stimulus or self._stimulus
        self._learn(stimulus, trial, neural)
        approval = dict(zip(self._options, map(_interval, self._beliefs.get(stimulus, self._prior)), strict=True))
        self._policy = Policy(stimulus=stimulus, approval=approval, best=self._best(stimulus))

    def settle(self, trial: Trial) -> None:
        self._learn(trial.stimulus, trial, None)

    def report(self, steering: Steering) -> None:
        steering.policy, self._policy = self._policy, None

    def _learn(self, stimulus: str | None, trial: Trial, neural: Neural | None) -> None:
        if trial.choice not in self._options:
            return
        beliefs = self._beliefs.get(stimulus, self._prior).copy()
        belief = beliefs[self._options.index(trial.choice)]
        # The likelihood of what was seen, had the person disapproved and had they approved.
        likelihood = np.ones(2) if trial.valence is None else np.eye(2)[int(trial.valence > 0)]
        if neural and neural.evidence is not None:
            densities = evidence.likelihoods(neural.evidence)
            p_approved = float(belief @ RATES)
            expected = likelihood * [1 - p_approved, p_approved]
            likelihood = likelihood * (densities @ (self._decoder * evidence.prior(neural.weak)))
            self._decoder = evidence.renewed(self._decoder * (expected @ densities), neural.weak, DECODER_HAZARD)
        belief *= likelihood @ [1 - RATES, RATES]
        belief /= belief.sum()
        self._beliefs[stimulus] = (1 - PREFERENCE_HAZARD) * beliefs + PREFERENCE_HAZARD * self._prior

    def _best(self, stimulus: str | None) -> str:
        means = (self._beliefs.get(stimulus, self._prior) @ RATES).round(9)
        # Ties fall in an order of the state's own, so that asking twice gives the same action.
        order = Random(f"{self._settings.seed} {stimulus}").sample(range(len(means)), len(means))
        return self._options[max(order, key=means.__getitem__)]


def _interval(belief: np.ndarray) -> Interval:
    low, high = RATES[np.searchsorted(belief.cumsum(), [0.025, 0.975])].tolist()
    mean = float(belief @ RATES)
    return Interval(value=mean, low=min(low, mean), high=max(high, mean))
