"""Knowledge monitoring: the tracker's beliefs, the learning curve and the forecasts, as they are published."""

from ..schema.learner import CurvePoint, Knowledge
from . import forecasts, memory
from .tracker import Tracker
from .trial import Neural, Trial

LISTED = 200
CURVE_POINTS = 10


class Monitor:
    def __init__(self, items: int, mastery: float) -> None:
        self.tracker = Tracker(items)
        self._mastery = mastery
        self._curve: dict[int, tuple[int, int]] = {}
        self._block: int | None = None
        self._trials = 0

    def observe(self, stimulus: str, trial: Trial, correct: bool | None, neural: Neural | None) -> Knowledge:
        """`correct` is None if there was no feedback: then the trial only takes time."""
        if trial.block != self._block:
            self._block, self._trials = trial.block, 0
            self.tracker.start_afresh()
        self._trials += 1
        p_guess = None
        if correct is None:
            self.tracker.wait()
        else:
            p_guess = self.tracker.observe(stimulus, trial, correct, neural)
            if (showing := self.tracker.showings(stimulus)) <= CURVE_POINTS:
                hits, trials = self._curve.get(showing, (0, 0))
                self._curve[showing] = hits + correct, trials + 1

        eeg = self.tracker.eeg
        knowledge = Knowledge(p_known={}, p_guess=p_guess, eeg_weight=eeg.weight, eeg_auc=eeg.auc)
        for showing, (hits, trials) in self._curve.items():
            value, low, high = forecasts.proportion(hits, trials)
            knowledge.curve.append(CurvePoint(showing=showing, trials=trials, value=value, low=low, high=high))
        if met := self.tracker.met:
            persons, trace = self.tracker.sample(met)
            known = memory.recall(persons, trace).mean(axis=1)
            options = len(trial.options) or 2
            knowledge.p_known = dict(zip(met[-LISTED:], known[-LISTED:].round(4).tolist(), strict=True))
            knowledge.items, knowledge.known = len(met), float(known.sum())
            knowledge.accuracy = forecasts.score(persons, trace, options, 0)
            knowledge.retention = forecasts.score(persons, trace, options, memory.DELAY)
            retained = forecasts.retained(persons, trace)
            knowledge.trials_to_mastery = forecasts.trials_to_reach(self._mastery, retained, len(met), self._trials)
        return knowledge
