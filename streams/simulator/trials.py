"""A simulated participant's trials: what they do, and when the markers and responses come."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...learning.tasks import TASKS
from ...learning.trial import Trial
from ...schema.learner import NextItem
from .brain import Brain

LEAD_IN = 3.0
"""Seconds of EEG before the first trial."""
FASTEST_RESPONSE = 0.15
BEFORE_FEEDBACK, AFTER_FEEDBACK, AFTER_PROPOSAL = (0.6, 1.0), (1.2, 1.6), (0.5, 0.7)
"""The ranges of the pauses in a trial, in seconds."""

TimedMarker = tuple[int, dict[str, Any]]
"""A marker's sample and its fields."""


@dataclass(frozen=True)
class Played:
    """A trial as the markers report it, and how the person took it."""

    trial: Trial
    won: bool
    rpe: float
    """In units of the reward range."""
    new_block: bool = False
    watched: bool = False
    """The machine chose, and the person only saw it."""


class Expectation:
    """What someone comes to expect who sees only outcomes, and has no model of what brings them."""

    RATE = 0.3
    """Near the median of the learner's prior on the learning rate."""

    def __init__(self) -> None:
        self._lowest, self._highest, self._share = 0.0, 0.0, 0.5

    def meet(self, reward: float) -> tuple[bool, float]:
        """Whether the reward is better than expected, and its prediction error."""
        self._lowest, self._highest = min(self._lowest, reward), max(self._highest, reward)
        share = (reward - self._lowest) / ((self._highest - self._lowest) or 1)
        error = share - self._share
        self._share += self.RATE * error
        return error > 0 or share == 1, error


class Behaviour:
    """A simulated person at a task. They answer its items, or watch its proposals and want one of the options."""

    def __init__(
        self, task: str, seed: int, rate: float, wants: Callable[[NextItem], str | None] | None = None
    ) -> None:
        self._player = TASKS[task].player(seed)
        self._rate = rate
        self._wants = wants
        self._expectation = Expectation()
        self._block = 1

    def play(self, item: NextItem) -> Played:
        self._block += item.new_block
        if item.proposal is not None:
            wanted = self._wants and self._wants(item)
            trial = Trial((), item.proposal, item.rewards.get(item.proposal), item.stimulus, None, self._block)
            return Played(trial, *self._expectation.meet(item.proposal == wanted), item.new_block, watched=True)
        choice, rt = self._player.choose(item)
        reward = item.rewards[choice]
        # On the sample grid, so that the markers and the table of choices agree.
        rt = round(max(rt, FASTEST_RESPONSE) * self._rate) / self._rate
        trial = Trial(tuple(item.options), choice, reward, item.stimulus, rt, self._block)
        return Played(trial, reward > 0, self._player.learn(item, choice, reward), item.new_block)


def plant_trial(played: Played, brain: Brain, start: int, random: np.random.Generator) -> tuple[list[TimedMarker], int]:
    """Plant a trial's responses. Returns its markers, and the sample at which the next trial may start."""
    trial, rate = played.trial, brain.rate
    timed: list[TimedMarker] = []
    if played.new_block:
        timed.append((start, {"event": "block"}))
        start += round(rate)
    chosen = start + round((trial.rt or 0) * rate)
    feedback = chosen + round(random.uniform(*BEFORE_FEEDBACK) * rate)
    shown = {"stimulus": trial.stimulus} if trial.stimulus else {}
    paid = {} if trial.reward is None else {"reward": trial.reward}
    if played.watched:
        timed.append((feedback, {"event": "feedback", **shown, "choice": trial.choice, **paid}))
    else:
        brain.see(start)
        timed += [
            (start, {"event": "trial", **shown, "options": list(trial.options)}),
            (chosen, {"event": "choice", "position": trial.options.index(trial.choice or "")}),
            (feedback, {"event": "feedback", **paid}),
        ]
    brain.feedback(feedback, won=played.won, surprise=abs(played.rpe))
    return timed, feedback + round(random.uniform(*(AFTER_PROPOSAL if played.watched else AFTER_FEEDBACK)) * rate)
