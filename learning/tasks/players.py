"""Simulated participants, for `rewp simulate`, the demo and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

import numpy as np
from scipy.special import softmax

from ...schema.learner import NextItem
from ..models.rules import RescorlaWagner, Rule, StimulusResponse
from ..models.scale import RewardScale
from ..trial import Trial
from .paper_schedule import PaperSchedule
from .vocabulary import WORDS


class Player(Protocol):
    """A simulated participant's behaviour."""

    def choose(self, item: NextItem) -> tuple[str, float]:
        """The choice and its response time."""
        ...

    def learn(self, item: NextItem, choice: str, reward: float) -> float:
        """Take the feedback, and give the signed prediction error in units of the reward range."""
        ...


class RulePlayer:
    """Learns by one setting of a paper's rule and chooses by softmax, the faster the surer it is."""

    def __init__(self, rule: Rule, beta: float, seed: int, pace: float = 1.0) -> None:
        self._rule, self._beta, self._pace = rule, beta, pace
        self._random = np.random.default_rng(seed)

    def chances(self, item: NextItem) -> np.ndarray:
        return softmax(self._beta * self._rule.gain * self._rule.values(item.stimulus, item.options)[:, 0])

    def choose(self, item: NextItem) -> tuple[str, float]:
        if item.new_block:
            self._rule.reset()
        chances = self.chances(item)
        rt = self._pace * (1.5 - chances.max()) * self._random.lognormal(0, 0.25)
        return item.options[self._random.choice(len(chances), p=chances)], round(float(rt), 3)

    def learn(self, item: NextItem, choice: str, reward: float) -> float:
        rpe = reward - float(self._rule.values(item.stimulus, [choice])[0, 0])
        self._rule.update(item.stimulus, choice, reward)
        return rpe


def rescorla_player(seed: int, alpha: float = 0.4, beta: float = 5.0) -> RulePlayer:
    return RulePlayer(RescorlaWagner(RewardScale([0, 1]), np.array([alpha])), beta, seed, pace=0.7)


def williams_player(seed: int, alpha: float = 0.47, beta: float = 5.82, initial_weight: float = 0.04) -> RulePlayer:
    """By default with the paper's mean parameters. `beta` is its "temperature", which multiplies the values."""
    rule = StimulusResponse(RewardScale([0, 1]), np.array([alpha]), np.array([initial_weight]))
    return RulePlayer(rule, beta, seed, pace=1.6)


def wanted_option(options: Sequence[str], seed: int, round: int | None = None, stimulus: str | None = None) -> str:
    """What the simulated person with this seed secretly wants of a machine that acts, in one round or state."""
    return Random(f"{seed} {round} {stimulus}").choice(options)


@dataclass(frozen=True)
class WilliamsTrial:
    """The measures that Williams 2019 takes from its model."""

    stimulus: str
    showing: int
    """1 at the word's first trial."""
    correct: bool
    rt: float
    """1 less the right answer's lead in probability over the others' mean: 1 for a blind guess, 0 if sure."""
    rpe: float
    """With rewards of +1 and -1."""


def simulate_williams(
    seed: int, alpha: float = 0.47, beta: float = 5.82, initial_weight: float = 0.04, max_trials: int = 2000
) -> list[WilliamsTrial]:
    """The paper's model on the paper's schedule, until it has learned all 60 words or has had `max_trials`."""
    player, schedule = williams_player(seed, alpha, beta, initial_weight), PaperSchedule(WORDS, seed)
    showings = dict.fromkeys(WORDS, 0)
    trials = []
    while len(trials) < max_trials and (stimulus := (item := schedule.propose()).stimulus):
        p_right = float(player.chances(item)[item.options.index(WORDS[stimulus])])
        lead = p_right - (1 - p_right) / (len(item.options) - 1)
        choice, _ = player.choose(item)
        rpe = 2 * player.learn(item, choice, item.rewards[choice])
        schedule.advance(Trial(choice=choice, stimulus=stimulus))
        showings[stimulus] += 1
        trials.append(WilliamsTrial(stimulus, showings[stimulus], choice == WORDS[stimulus], 1 - max(lead, 0), rpe))
    return trials
