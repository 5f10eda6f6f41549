"""A simulated participant's trials: what they do, and when."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...learning.tasks.players import Player
from ...learning.trial import Trial
from ...schema.learner import NextItem
from .brain import Brain

LEAD_IN = 3.0
"""Seconds of EEG before the first trial."""

GuessRegressor = tuple[int, dict[str, Any]]
"""A marker's sample and its fields."""


@dataclass(frozen=True)
class Played:
    trial: Trial
    rpe: float
    new_block: bool


def play_trial(player: Player, item: NextItem, rate: float, block: int = 1) -> Played:
    choice, rt = player.choose(item)
    reward = item.rewards[choice]
    # On the sample grid, so that the markers and the table of choices agree.
    rt = round(max(rt, 0.15) * rate) / rate
    trial = Trial(tuple(item.options), choice, reward, item.stimulus, rt, block + item.new_block)
    return Played(trial, player.learn(item, choice, reward), item.new_block)


def stage(played: Played, brain: Brain, start: int, random: np.random.Generator) -> tuple[list[GuessRegressor], int]:
    """Plant a trial's responses. Returns its markers, and the sample at which the next trial may start."""
    trial, rate = played.trial, brain.rate
    cues: list[GuessRegressor] = []
    if played.new_block:
        cues.append((start, {"event": "block"}))
        start += round(rate)
    chosen = start + round((trial.rt or 0) * rate)
    feedback = chosen + round(random.uniform(0.6, 1.0) * rate)
    brain.see(start)
    brain.feedback(feedback, won=bool(trial.reward), surprise=abs(played.rpe))
    shown = {"stimulus": trial.stimulus} if trial.stimulus else {}
    cues += [
        (start, {"event": "trial", **shown, "options": list(trial.options)}),
        (chosen, {"event": "choice", "position": trial.options.index(trial.choice or "")}),
        (feedback, {"event": "feedback", "reward": trial.reward}),
    ]
    return cues, feedback + round(random.uniform(1.2, 1.6) * rate)
