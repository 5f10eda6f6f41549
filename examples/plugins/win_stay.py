"""A learner as a plug-in. Its package lists it under the entry point group `rewp.learners`:

win-stay = "win_stay:WinStay"
"""

from rewp.learning.models.learner import Learner


class WinStay(Learner):
    """Expects each option to pay what it paid last time, and mostly takes the best."""

    def __init__(self, scale):
        self.scale = scale
        self.last = {}

    def values(self, stimulus, options):
        return [self.last.get((stimulus, option), self.scale.middle) for option in options]

    def forecast(self, stimulus, options):
        values = self.values(stimulus, options)
        odds = [9 if value == max(values) else 1 for value in values]
        return [each / sum(odds) for each in odds]

    def observe_reward(self, trial, reward):
        self.last[trial.stimulus, trial.choice] = reward

    def reset(self):
        self.last.clear()
