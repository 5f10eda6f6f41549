"""Everything that a session knows of its participant, and the task that acts on it."""

from collections.abc import Sequence

from ..common.errors import InputError
from ..schema.learner import Knowledge, LearnerName, LoopMode, NextItem, TaskSettings
from .learner import Learned, Learner
from .reversal import Reversal
from .trial import Neural, Trial
from .vocabulary import WORDS
from .words import PaperSchedule

__all__ = ["Learned", "Tutor"]


class Tutor:
    def __init__(
        self,
        *,
        learner: LearnerName = "default",
        rewards: Sequence[float] = (),
        task: TaskSettings | None = None,
        loop: LoopMode = "eeg",
        yoked: Sequence[Neural | None] = (),
    ) -> None:
        self.loop: LoopMode = loop
        self._learner = Learner(learner, rewards or ([0, 1] if task else []))
        self._limit = task.trials if task else None
        self._task = None
        if task and task.name == "reversal":
            self._task = Reversal(task.seed, endless=task.trials is not None)
        elif task:
            self._task = PaperSchedule(task.items or WORDS, task.seed)
        self._trials = self._answered = 0
        self._known: dict[str, float] = {}
        self._knowledge: Knowledge | None = None
        self._next = self._task.propose() if self._task else None

    def learn(self, trial: Trial) -> Learned:
        return self._learner.learn(trial)

    def monitor(self, trial: Trial, neural: Neural | None) -> Knowledge | None:
        self._trials += 1
        if self._task and trial.choice is not None:
            self._answered += 1
            self._task.advance(trial)
            self._next = self._task.propose()
        if trial.stimulus is None or trial.choice is None or trial.reward is None:
            return None
        known = self._known.pop(trial.stimulus, 0.0)
        guessed = (1 - known) / max(len(trial.options), 2)
        correct = trial.reward > self._learner.scale.middle
        self._known[trial.stimulus] = (known + guessed / 2) / (known + guessed) if correct else 0.1
        self._knowledge = Knowledge(p_known=dict(list(self._known.items())[-200:]), eeg_weight=0)
        return self._knowledge

    def next(self) -> NextItem:
        if self._next is None:
            raise InputError('This session has no task. Open it with one, such as "task": {"name": "words"}.')
        if self._limit is not None and self._answered >= self._limit:
            return NextItem(stop=True, after_trial=self._trials, block=self._next.block)
        return self._next.model_copy(update={"after_trial": self._trials})

    def knowledge(self) -> Knowledge | None:
        return self._knowledge
