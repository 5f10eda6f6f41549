"""The range of a task's rewards."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

Amount = TypeVar("Amount", float, np.ndarray)


class RewardScale:
    """The outcomes known so far. Until there are two, the other is taken to be 0, or 1 if the one is 0.

    >>> scale = RewardScale([-5, 15])
    >>> scale.middle, scale.span, scale.positive(15, rpe=0.0)
    (5.0, 20.0, True)
    """

    def __init__(self, rewards: Iterable[float] = ()) -> None:
        self._outcomes: list[float] = []
        self._graded = False
        self.low, self.high = 0.0, 1.0
        for reward in rewards:
            self.include(reward)

    def include(self, reward: float) -> None:
        if any(abs(reward - known) < 1e-12 for known in self._outcomes):
            return
        self._graded = len(self._outcomes) > 1
        known = sorted([*self._outcomes, float(reward)])
        self._outcomes = [known[0], known[-1]] if self._graded else known
        ends = known if len(known) > 1 else [known[0], 0.0 if abs(reward) >= 1e-12 else 1.0]
        self.low, self.high = min(ends), max(ends)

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

    def positive(self, reward: float, rpe: float) -> bool | None:
        """Valence: the better of two outcomes; among more, the sign of the error. None if that cannot be told."""
        if len(self._outcomes) < 2:
            return None
        if not self._graded:
            return reward > self.middle
        return None if abs(rpe) < 1e-9 * self.span else rpe > 0
