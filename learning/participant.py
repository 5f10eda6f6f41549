"""Everything that a session knows of its participant, and the task that acts on it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..common.errors import InputError
from ..schema.learner import Knowledge, LoopMode, NextItem, TaskSettings
from .knowledge.monitor import KnowledgeMonitor
from .models.choice_model import ChoiceModel, Learned
from .tasks import TASKS, own_settings
from .trial import Neural, Trial

__all__ = ["Learned", "ParticipantModel"]

SHUFFLED_AMONG = 200
"""A shuffled loop draws from this many recent trials, so that its sham follows any drift in the real estimates."""


class ParticipantModel:
    """Call `learn` and then `monitor` once for each feedback. The same calls always give the same answers.

    >>> model = ParticipantModel(task=TaskSettings(name="words", schedule="adaptive"))
    >>> item = model.next()
    >>> trial = Trial(tuple(item.options), item.options[0], item.rewards[item.options[0]], item.stimulus)
    >>> round(model.learn(trial).abs_rpe, 2), model.monitor(trial, None).items, model.next().after_trial
    (0.5, 1, 1)
    """

    def __init__(
        self,
        *,
        learner: str = "default",
        rewards: Sequence[float] = (),
        task: TaskSettings | None = None,
        loop: LoopMode = "eeg",
        yoked: Sequence[Neural | None] = (),
    ) -> None:
        self.loop: LoopMode = loop
        self._yoked = yoked
        self._earlier: deque[Neural] = deque(maxlen=SHUFFLED_AMONG)
        self._random = Random(0)
        self._choices = ChoiceModel(learner, rewards if len(rewards) or not task else [0, 1])
        settings = own_settings(task) if task else None
        self._taught = settings.taught() if settings else {}
        self._monitor = KnowledgeMonitor(len(self._taught), (settings or TaskSettings(name="none")).mastery)
        self._knowledge: Knowledge | None = None
        self._trials = self._answered = 0
        self._limit = settings.trials if settings else None
        self._task = TASKS[settings.name](settings, self._monitor.tracker) if settings else None
        self._next = self._task.propose() if self._task else None

    def learn(self, trial: Trial) -> Learned:
        """Update the model of the participant's choices. The EEG has no part in it."""
        learned = self._choices.learn(self._in_context(trial))
        return replace(learned, block=self._next.block) if self._taught and self._next else learned

    def settle(self, trial: Trial) -> Learned:
        """Take in the late reward or labels of a trial that `learn` and `monitor` have already seen without them."""
        trial = self._in_context(trial)
        learned = self._choices.settle(trial)
        if trial.stimulus is not None and trial.choice is not None and trial.reward is not None:
            self._monitor.settle(trial.stimulus, trial, trial.reward > self._choices.scale.middle)
        return learned

    def monitor(self, trial: Trial, neural: Neural | None) -> Knowledge | None:
        """Update what is known and advance the task. None for a trial without a stimulus and a choice."""
        trial, neural = self._in_context(trial), self._fed(neural)
        self._trials += 1
        knowledge = None
        if trial.stimulus is None or trial.choice is None:
            self._monitor.tracker.wait()
        else:
            correct = None if trial.reward is None else trial.reward > self._choices.scale.middle
            knowledge = self._knowledge = self._monitor.observe(trial.stimulus, trial, correct, neural)
        if self._task and trial.choice is not None:
            self._answered += 1
            self._task.advance(trial, neural)
            self._next = self._task.propose()
        if self._task and knowledge:
            self._task.annotate(knowledge)
        return knowledge

    def next(self) -> NextItem:
        """What to show now. A trial without a choice leaves it as it is, so a missed trial is shown again."""
        if self._next is None:
            raise InputError('This session has no task. Open it with one, such as "task": {"name": "words"}.')
        if self._limit is not None and self._answered >= self._limit:
            return NextItem(stop=True, after_trial=self._trials, block=self._next.block)
        return self._next.model_copy(update={"after_trial": self._trials}, deep=True)

    def knowledge(self) -> Knowledge | None:
        return self._knowledge

    def _in_context(self, trial: Trial) -> Trial:
        """A word means the same in every block, whatever markers the task sends."""
        return replace(trial, block=1) if self._taught else trial

    def _fed(self, neural: Neural | None) -> Neural | None:
        """The estimates that the loop gets in place of this trial's."""
        if self.loop == "yoked":
            return self._yoked[self._trials % len(self._yoked)] if self._yoked else None
        if self.loop == "shuffled" and neural:
            sham = self._random.choice(self._earlier) if self._earlier else None
            self._earlier.append(neural)
            return sham
        return neural if self.loop == "eeg" else None
