"""Knowledge monitoring: the tracker's beliefs, the learning curve and the forecasts, as they are published."""

from ...schema.learner import Knowledge, LearningCurvePoint
from ..trial import Neural, Trial
from . import forecasts, memory
from .tracker import KnowledgeTracker

LISTED = 200
"""The most items in `p_known`, which keeps events small."""
CURVE_POINTS = 10


class KnowledgeMonitor:
    """Turns each answer into the `Knowledge` that is published."""

    def __init__(self, items: int, mastery: float) -> None:
        self.tracker = KnowledgeTracker(items)
        self._mastery = mastery
        self._curve: dict[int, LearningCurvePoint] = {}
        self._block: int | None = None
        self._trials = 0

    def observe(self, stimulus: str, trial: Trial, correct: bool | None, neural: Neural | None) -> Knowledge:
        """`correct` is None if there was no feedback: then the trial only takes time."""
        if trial.block != self._block:
            if self._block is not None:
                self.tracker.start_afresh()
            self._block, self._trials = trial.block, 0
        self._trials += 1
        p_guess = None
        if correct is None:
            self.tracker.wait()
        else:
            p_guess = self._answer(stimulus, trial, correct, neural)

        eeg, curve = self.tracker.eeg, list(self._curve.values())
        knowledge = Knowledge(p_known={}, p_guess=p_guess, eeg_weight=eeg.weight, eeg_auc=eeg.auc, curve=curve)
        if met := self.tracker.met:
            persons, trace = self.tracker.sample(met)
            now, later = memory.recall(persons, trace), memory.recall(persons, trace, memory.DELAY)
            known = now.mean(axis=1)
            options = len(trial.options) or 2
            knowledge.p_known = dict(zip(met[-LISTED:], known[-LISTED:].round(4).tolist(), strict=True))
            knowledge.items, knowledge.known = len(met), float(known.sum())
            knowledge.accuracy = forecasts.score(persons, now, options, forecasts.ERROR_NOW)
            knowledge.retention = forecasts.score(persons, later, options, forecasts.ERROR_LATER)
            retained = float(later.mean())
            knowledge.trials_to_mastery = forecasts.trials_to_reach(self._mastery, retained, len(met), self._trials)
        return knowledge

    def settle(self, stimulus: str, trial: Trial, correct: bool) -> None:
        """Take in an answer whose trial has been counted already, because its reward came late."""
        if trial.block == self._block:
            self.tracker.wait(-1)
            self._answer(stimulus, trial, correct, None)

    def _answer(self, stimulus: str, trial: Trial, correct: bool, neural: Neural | None) -> float:
        p_guess = self.tracker.observe(stimulus, trial, correct, neural)
        if (showing := self.tracker.showings(stimulus)) <= CURVE_POINTS:
            self._count(showing, correct)
        return p_guess

    def _count(self, showing: int, correct: bool) -> None:
        before = self._curve.get(showing)
        hits, trials = (round(before.value * before.trials), before.trials) if before else (0, 0)
        value, low, high = forecasts.proportion(hits + correct, trials + 1)
        self._curve[showing] = LearningCurvePoint(showing=showing, trials=trials + 1, value=value, low=low, high=high)
