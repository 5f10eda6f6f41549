"""The protocol that every learner follows, whether it is built in or a plug-in."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

from ..trial import Trial


class Learner(Protocol):
    """A model of how the participant learns values and chooses by them.

    It is made with one argument, the `RewardScale` of the task, which widens as rewards arrive. On each trial rewp
    calls `forecast`, `observe_choice`, `values` and `observe_reward`, in that order. The same calls must always give
    the same answers, because a session is continued by replaying it.
    """

    @abstractmethod
    def values(self, stimulus: str | None, options: Sequence[str | None]) -> Sequence[float]:
        """The reward that the person expects of each option, in the task's units. None stands for no choice."""

    @abstractmethod
    def forecast(self, stimulus: str | None, options: Sequence[str]) -> Sequence[float]:
        """The probability that each option is chosen."""

    def observe_choice(self, chosen: int) -> None:
        """Learn about the person from their choice, which is an index into the options just forecast."""
        return

    @abstractmethod
    def observe_reward(self, trial: Trial, reward: float) -> None:
        """Update the values, as the person does on seeing the reward."""

    @abstractmethod
    def reset(self) -> None:
        """Forget the values, because a new block brings new items under the old names."""

    def parameters(self) -> dict[str, Any]:
        """Further fields for each trial's `learner`, such as `alpha` and `beta`."""
        return {}
