"""The protocol that every task follows, whether it is built in or a plug-in."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Protocol, Self

from pydantic import ConfigDict, Field, model_validator

from ...schema.learner import Knowledge, NextItem, TaskSettings
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Neural, Trial
from .players import Player, rescorla_player


class Settings(TaskSettings):
    """The checked settings of one task. A task with settings of its own adds them in a subclass."""

    model_config = ConfigDict(extra="forbid")
    teaches: ClassVar[bool] = False
    """Whether the task takes `items` and `schedule`."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0  # pyright: ignore[reportIncompatibleVariableOverride]

    def taught(self) -> Mapping[str, str]:
        """The stimuli that the task teaches, each with its right answer. They mean the same in every block."""
        return self.items or {}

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
    settings_type: ClassVar[type[Settings]] = Settings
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
        """Take in a trial that had a choice. `neural` is None if the loop has no EEG for it."""

    def annotate(self, knowledge: Knowledge) -> None:
        """Correct the knowledge that is about to be published, where the task knows better."""
        return

    @staticmethod
    def player(seed: int) -> Player:
        """A simulated participant for this task."""
        return rescorla_player(seed)
