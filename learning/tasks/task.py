"""The protocol that every task follows, whether it is built in or a plug-in."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from ...common.errors import InputError
from ...schema.base import Name
from ...schema.learner import Knowledge, NextItem, Steering, TaskSettings
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Neural, Trial
from .players import Player, rescorla_player

MAX_PROPOSED = 64
"""The most options that a machine may propose among. More would take thousands of showings."""


def _distinct(options: list[str]) -> list[str]:
    if repeated := [option for at, option in enumerate(options) if option in options[:at]]:
        raise ValueError(f"{repeated[0]!r} stands twice: give each option its own name")
    return options


Options = Annotated[list[Name], Field(min_length=2, max_length=MAX_PROPOSED), AfterValidator(_distinct)]


class CheckedSettings(TaskSettings):
    """The checked settings of one task. A task with settings of its own adds them in a subclass."""

    model_config = ConfigDict(extra="forbid")
    teaches: ClassVar[bool] = False
    """Whether the task takes `items` and `schedule`."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0  # pyright: ignore[reportIncompatibleVariableOverride]

    def taught(self) -> Mapping[str, str]:
        """The stimuli that the task teaches, each with its right answer. They mean the same in every block."""
        return self.items or {}

    def limit(self) -> int | None:
        """The number of answers after which the session stops the task."""
        return self.trials

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        if not self.teaches and (self.items or self.schedule != "paper"):
            raise ValueError("`items` and the adaptive schedule belong to the tasks that teach words: leave them out")
        return self


class Task(Protocol):
    """The rules by which a session answers `next`.

    The same settings and trials must always give the same items, because a session is continued by replaying it.
    So draw all chance from `settings.seed`.
    """

    title: ClassVar[str] = ""
    """The name that the dashboard shows."""
    settings_type: ClassVar[type[CheckedSettings]] = CheckedSettings
    steered: ClassVar[bool] = False
    """Whether the machine acts and the EEG is its reward. Then a `steering` event follows each trial."""
    demo_settings: ClassVar[Mapping[str, Any]] = {}
    """The settings with which `rewp demo` plays it."""

    @abstractmethod
    def __init__(self, settings: Any, tracker: KnowledgeTracker) -> None:
        """`settings` is a `settings_type`. The tracker says at any time which items the participant knows."""

    @abstractmethod
    def propose(self) -> NextItem:
        """What to show now. It is called once at the start, and once after each `advance`."""

    @abstractmethod
    def advance(self, trial: Trial, neural: Neural | None) -> None:
        """Take in a trial that had a choice. Its `valence` is set if it had a reward, and `neural` if it has EEG."""

    def propose_for(self, stimulus: str) -> NextItem:
        """What to show in a state that the caller names. It must change nothing."""
        raise InputError("This task picks its own stimuli. Ask for the next item without `stimulus`.")

    def settle(self, trial: Trial) -> None:
        """Take in the late reward of a trial that `advance` has seen without it."""
        return

    def report(self, steering: Steering) -> None:
        """Add what the last trial has taught a steered task to the event that follows it."""
        return

    def annotate(self, knowledge: Knowledge) -> None:
        """Correct the knowledge that is about to be published, where the task knows better."""
        return

    @staticmethod
    def player(seed: int) -> Player:
        """A simulated participant for this task."""
        return rescorla_player(seed)
