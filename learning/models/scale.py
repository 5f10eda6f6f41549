"""The range of a task's rewards."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

Amount = TypeVar("Amount", float, np.ndarray)

SAME_REWARD = 1e-12
"""Rewards that differ by less than this are one outcome."""


class RewardScale:
    """The range of the rewards that have occurred.

    The `possible` rewards, such as those of a marker map, only stand in until two have occurred, because a map may
    name a penalty or a bonus that the task never pays. Until then the other outcome is taken to be 0, or 1 if the one
    is 0, or else the possible reward that is nearest to that.

    >>> scale = RewardScale([-5, 15], possible=[-100, -5, 15])
    >>> scale.middle, scale.span, scale.positive(15, rpe=0.0)
    (5.0, 20.0, True)
    """

    def __init__(self, rewards: Iterable[float] = (), possible: Iterable[float] = ()) -> None:
        self._possible = sorted(set(map(float, possible)))
        self._outcomes: list[float] = []
        self._graded = False
        self._largest_error = 0.0
        self.low, self.high = 0.0, 1.0
        for reward in rewards:
            self.include(reward)

    def include(self, reward: float) -> None:
        if any(abs(reward - known) < SAME_REWARD for known in self._outcomes):
            return
        self._graded = len(self._outcomes) > 1
        ends = sorted([*self._outcomes, float(reward)])
        self._outcomes = [ends[0], ends[-1]] if self._graded else ends
        if len(ends) == 1:
            usual = 0.0 if abs(reward) >= SAME_REWARD else 1.0
            ends = [*ends, min(self._others(reward), key=lambda other: abs(other - usual), default=usual)]
        self.low, self.high = min(ends), max(ends)

    def include_error(self, rpe: float) -> None:
        """Take in an error that the user gave, which may be in other units than the rewards."""
        self._largest_error = max(self._largest_error, abs(rpe))

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def share(self, reward: Amount) -> Amount:
        """From the task's units to 0-1."""
        return (reward - self.low) / self.span

    def amount(self, share: Amount) -> Amount:
        """From 0-1 to the task's units."""
        return self.low + share * self.span

    def size(self, rpe: float) -> float:
        """|RPE| from 0 to 1: in units of the span, or of the user's largest error so far if that is more."""
        return abs(rpe) / max(self.span, self._largest_error)

    def positive(self, reward: float, rpe: float) -> bool | None:
        """Valence: the better of two outcomes; among more, the sign of the error. None if that cannot be told."""
        if len(self._outcomes) < 2:
            better = {reward > other for other in self._others(reward)}
            return better.pop() if len(better) == 1 else None
        if not self._graded:
            return reward > self.middle
        return None if abs(rpe) < 1e-9 * self.span else rpe > 0

    def _others(self, reward: float) -> list[float]:
        return [other for other in self._possible if abs(other - reward) >= SAME_REWARD]
