"""The word task of Williams 2019: a stimulus, four answers, and one of them right."""

from collections.abc import Mapping

from ...schema.learner import Knowledge, NextItem
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Neural, Trial
from .adaptive import AdaptiveSchedule
from .paper_schedule import PaperSchedule
from .players import Player, williams_player
from .task import CheckedSettings, Task
from .vocabulary import WORDS


class WordSettings(CheckedSettings):
    teaches = True

    def taught(self) -> Mapping[str, str]:
        return self.items or WORDS


class Words(Task):
    """Teaches words on the paper's schedule, or on one that follows what the participant knows."""

    title = "Word task (Williams 2019)"
    settings_type = WordSettings

    def __init__(self, settings: WordSettings, tracker: KnowledgeTracker) -> None:
        self._items = settings.taught()
        self._tracker = tracker
        if settings.schedule == "paper":
            self._schedule = PaperSchedule(self._items, settings.seed)
        else:
            self._schedule = AdaptiveSchedule(self._items, settings.seed, tracker, settings.mastery)

    def propose(self) -> NextItem:
        return self._schedule.propose()

    def advance(self, trial: Trial, neural: Neural | None) -> None:
        self._schedule.advance(trial)

    def annotate(self, knowledge: Knowledge) -> None:
        knowledge.trials_to_mastery = self._schedule.trials_left()
        knowledge.gave_up = knowledge.trials_to_mastery is None
        knowledge.unseen = len(self._items.keys() - self._tracker.met)

    @staticmethod
    def player(seed: int) -> Player:
        return williams_player(seed)
