"""Everything that a session knows of its participant, and the task that acts on it."""

from collections.abc import Sequence
from dataclasses import replace

from ..common.errors import InputError
from ..schema.learner import DEFAULT_MASTERY, Knowledge, LoopMode, NextItem, Steering, TaskSettings
from .knowledge.monitor import KnowledgeMonitor
from .knowledge.snapshot import KnowledgeSnapshot
from .models.choice_model import ChoiceModel, Learned
from .sham import LoopInput
from .tasks import TASKS, own_settings
from .trial import Neural, Trial

__all__ = ["Learned", "ParticipantModel"]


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
        remembered: KnowledgeSnapshot | None = None,
        days_away: float = 0,
    ) -> None:
        """`rewards` are those that the task may pay. `remembered` is a `snapshot` that was taken `days_away` ago."""
        self.loop: LoopMode = loop
        self._choices = ChoiceModel(learner, rewards if len(rewards) or not task else [0, 1])
        settings = own_settings(task) if task else None
        self._input = LoopInput(loop, yoked, settings.seed if settings else 0)
        self._taught = settings.taught() if settings else {}
        self._monitor = KnowledgeMonitor(len(self._taught), settings.mastery if settings else DEFAULT_MASTERY)
        if remembered:
            self._monitor.tracker.restore(remembered, days_away, self._taught)
        self._knowledge: Knowledge | None = None
        self._steering: Steering | None = None
        self._rewarded = False
        self._trials = 0
        self._answered = 0
        self._limit = settings.limit() if settings else None
        self._task = TASKS[settings.name](settings, self._monitor.tracker) if settings else None
        self._steered = bool(self._task and self._task.steered)
        self._next = self._task.propose() if self._task else None

    def learn(self, trial: Trial) -> Learned:
        """Update the model of the participant's choices. The EEG has no part in it."""
        learned = self._choices.learn(self._in_context(trial))
        return replace(learned, block=self._next.block) if self._taught and self._next else learned

    def settle(self, trial: Trial) -> Learned:
        """Take in the late reward or labels of a trial that `learn` and `monitor` have already seen without them."""
        trial = self._in_context(trial)
        learned = self._choices.settle(trial)
        if trial.stimulus is not None and trial.choice is not None and (correct := self._correct(trial)) is not None:
            self._monitor.settle(trial.stimulus, trial, correct)
        if self._task and trial.choice is not None:
            self._task.settle(self._with_valence(trial))
        return learned

    def monitor(self, trial: Trial, neural: Neural | None) -> Knowledge | None:
        """Update what is known and advance the task. None unless the person answered a stimulus."""
        trial, neural = self._in_context(trial), self._input.feed(neural, self._trials)
        self._trials += 1
        knowledge = None
        if trial.stimulus is None or trial.choice is None or self._steered:
            self._monitor.tracker.wait()
        else:
            knowledge = self._knowledge = self._monitor.observe(trial.stimulus, trial, self._correct(trial), neural)
        if self._task and trial.choice is not None:
            self._answered += 1
            self._task.advance(self._with_valence(trial), neural)
            self._next = self._task.propose()
        self._rewarded = trial.reward is not None
        self._steering = Steering(evidence=neural and neural.evidence, weak=neural.weak if neural else True)
        if self._task:
            self._task.report(self._steering)
        if self._task and knowledge:
            self._task.annotate(knowledge)
        return knowledge

    def steering(self, has_id: bool = False) -> Steering | None:
        """What the loop made of the trial just monitored, if a task or the user's own program is steered by it."""
        return self._steering if self._steered or (has_id and not self._rewarded) else None

    def next(self, stimulus: str | None = None) -> NextItem:
        """What to show now. A trial without a choice leaves it as it is, so a missed trial is shown again."""
        if self._task is None or self._next is None:
            raise InputError('This session has no task. Open it with one, such as "task": {"name": "words"}.')
        if self._limit is not None and self._answered >= self._limit:
            return NextItem(stop=True, after_trial=self._trials, block=self._next.block)
        item = self._next if stimulus is None else self._task.propose_for(stimulus)
        return item.model_copy(update={"after_trial": self._trials}, deep=True)

    def knowledge(self) -> Knowledge | None:
        return self._knowledge

    def snapshot(self) -> KnowledgeSnapshot | None:
        """What the participant knows, for a later session to start from. None if they have met no item."""
        return self._monitor.tracker.snapshot()

    def _correct(self, trial: Trial) -> bool | None:
        return None if trial.reward is None else trial.reward > self._choices.scale.middle

    def _with_valence(self, trial: Trial) -> Trial:
        if trial.valence is not None or trial.reward is None:
            return trial
        return replace(trial, valence=1 if self._correct(trial) else -1)

    def _in_context(self, trial: Trial) -> Trial:
        """A word means the same in every block, whatever markers the task sends."""
        return replace(trial, block=1) if self._taught else trial
