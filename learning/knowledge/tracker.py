"""Bayesian knowledge tracing: which items a participant knows, from answers, response times and the EEG."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import exp, log

import numpy as np
from scipy.special import softmax

from ..recent import Recent
from ..trial import Neural, Trial
from . import memory
from .guess_regressor import GuessRegressor
from .memory import MemoryParameters, Trace
from .snapshot import KnowledgeSnapshot, RememberedItem, reviewed

CANDIDATES = 1024
"""How many settings of the memory model's parameters are followed side by side."""
SAMPLE = 24
"""How many of them, drawn by their weights, stand for the person in forecasts and schedules."""
MIN_CAPACITY = 500
"""How many items are followed, unless the task has more."""
EVIDENCE_KEPT = 0.998
"""The share of each candidate's log likelihood that is kept per trial, since people tire and change."""
TEMPER = 0.8
"""No candidate fits the person exactly, so each answer counts for less than Bayes' rule says."""
MISTAKES_REMEMBERED = 3
OPTIONS_EXAMINED = 8
"""Of a longer list of options, this many stand for the rest when working out which can be ruled out."""
EVIDENCE_CARRIED = 0.3
"""The share of each candidate's log likelihood that a later session starts from, which keeps enough of them in play."""
REVIEWS_KEPT = 30
"""The most showings of an item in one session that count for its long-term memory."""
UNMET = -1
"""The row that stands for any item not yet shown."""


@dataclass
class _Item:
    row: int
    showings: int = 0
    missed: tuple[str, ...] = ()
    """The wrong answers that were given last."""
    answer: str | None = None
    recalled: tuple[bool, ...] = ()
    """For each showing in this session, whether the answer was probably known."""


class KnowledgeTracker:
    """Follows every item under many candidate persons, and weighs these by how well they foretold the answers."""

    def __init__(self, items: int = 0) -> None:
        capacity = max(items, MIN_CAPACITY)
        self._persons = memory.candidates(CANDIDATES)
        self._evidence = np.zeros(CANDIDATES)
        self._weights = np.full(CANDIDATES, 1 / CANDIDATES)
        # Rows take memory only once they are written.
        self._traces = np.zeros((capacity + 1, 2, CANDIDATES), np.float32)
        self._traces[UNMET] = memory.unmet(self._persons)[:2]
        self._last_shown = np.zeros(capacity + 1)
        self._items: dict[str, _Item] = {}
        self._owners: Recent[str, str] = Recent()
        self._remembered: dict[str, RememberedItem] = {}
        self._now = 0
        self._slowness = GuessRegressor(threshold=2)
        # Tested on every trial and in two ways, the EEG must clear a higher bar.
        self._size, self._valence = GuessRegressor(threshold=3), GuessRegressor(threshold=3)

    @property
    def met(self) -> list[str]:
        """From the item shown longest ago to the last."""
        return list(self._items)

    @property
    def eeg(self) -> GuessRegressor:
        """The better of the decoded size of the prediction error and its decoded valence."""
        return max(self._size, self._valence, key=lambda regressor: regressor.z_score)

    def showings(self, stimulus: str) -> int:
        return self._items[stimulus].showings if stimulus in self._items else 0

    def start_afresh(self) -> None:
        """The old names stand for new items. What is known of the person stays."""
        self._items.clear()
        self._owners.clear()
        self._remembered.clear()

    def restore(self, snapshot: KnowledgeSnapshot, days_away: float, taught: Mapping[str, str]) -> None:
        """Start from an earlier session. If the task lists its items in `taught`, only those are followed."""
        self._evidence = EVIDENCE_CARRIED * np.array(snapshot.evidence)
        self._weights = softmax(self._evidence)
        self._remembered = {stimulus: item.later(days=max(days_away, 0)) for stimulus, item in snapshot.items.items()}
        for stimulus, item in list(self._remembered.items()):
            if taught and stimulus not in taught:
                continue
            if taught and item.answer not in (None, taught[stimulus]):
                del self._remembered[stimulus]
                continue
            row = self._free_row()
            self._items[stimulus] = _Item(row, item.showings, answer=item.answer)
            if item.answer is not None:
                self._owners[item.answer] = stimulus
            trace = Trace(np.array(item.held), np.array(item.stability), np.array(item.lag))
            trace = memory.after_break(self._persons, trace, item.long_term.days, item.long_term.retrievability())
            self._traces[row, 0], self._traces[row, 1] = trace.held, trace.stability
            self._last_shown[row] = self._now - trace.lag

    def snapshot(self) -> KnowledgeSnapshot | None:
        """What is known now, with the remembered items that this session did not show. None if there is nothing."""
        items = {stimulus: item.later(trials=self._now) for stimulus, item in self._remembered.items()}
        for stimulus, item in self._items.items():
            if item.recalled:
                before, trace = items.pop(stimulus, None), self._trace(stimulus)
                items[stimulus] = RememberedItem(
                    answer=item.answer,
                    held=float(trace.held @ self._weights),
                    stability=exp(np.log(trace.stability) @ self._weights),
                    lag=float(trace.lag),
                    showings=item.showings,
                    long_term=reviewed(before and before.long_term, item.recalled),
                )
        evidence = (self._evidence - self._evidence.max()).round(2).tolist()
        return KnowledgeSnapshot(items=items, evidence=evidence) if items else None

    def wait(self, trials: int = 1) -> None:
        """Let trials pass that show nothing of any item, or take them back."""
        self._now += trials

    def observe(self, stimulus: str, trial: Trial, correct: bool, neural: Neural | None) -> float:
        """Take in an answer, and give the probability that it was a guess."""
        persons, trace = self._persons, self._trace(stimulus)
        known = memory.recall(persons, trace)
        luck = memory.lucky(persons, len(trial.options) or 2, self._excluded(stimulus, trial.options))
        right, knew = memory.p_correct(persons, known, luck), memory.p_knew(persons, known, luck, correct)
        self._reweigh(right if correct else 1 - right)

        # Response time and EEG do not reweigh the candidates, because they are regressed on the candidates' beliefs.
        slowness = log(max(trial.rt, 0.05)) if trial.rt is not None else None
        knew = self._revise(knew, {self._slowness: slowness}, self._slowness)
        if correct and neural:
            p = None if neural.p_positive is None else min(max(neural.p_positive, 1e-6), 1 - 1e-6)
            values = {self._size: neural.abs_rpe, self._valence: None if p is None else log(p / (1 - p))}
            knew = self._revise(knew, values, self.eeg)

        item = self._items.pop(stimulus, None) or _Item(self._free_row())
        self._items[stimulus] = item
        p_guess = min(max(1 - float(knew @ self._weights), 0), 1)
        item.showings += 1
        item.recalled = (*item.recalled, p_guess < 0.5)[:REVIEWS_KEPT]
        if correct and trial.choice is not None:
            self._owners[trial.choice] = stimulus
            item.answer = trial.choice
        elif trial.choice is not None:
            item.missed = (*item.missed, trial.choice)[-MISTAKES_REMEMBERED:]
        self._traces[item.row] = memory.shown(persons, trace, knew, correct)[:2]
        self._last_shown[item.row] = self._now
        self._now += 1
        return p_guess

    def sample(self, stimuli: Iterable[str]) -> tuple[MemoryParameters, Trace]:
        """Equally likely persons, and under each the traces of these items, met or not: (items, persons)."""
        which = np.searchsorted(self._weights.cumsum(), (np.arange(SAMPLE) + 0.5) / SAMPLE)
        rows = np.array([item.row if (item := self._items.get(stimulus)) else UNMET for stimulus in stimuli])[:, None]
        cells = rows * 2 * CANDIDATES + which
        held, stability = (self._traces.take(at).astype(float) for at in (cells, cells + CANDIDATES))
        return self._persons.pick(which), Trace(held, stability, (self._now - self._last_shown[rows]) * (rows != UNMET))

    def _trace(self, stimulus: str) -> Trace:
        if item := self._items.get(stimulus):
            held, stability = self._traces[item.row].astype(float)
            return Trace(held, stability, self._now - self._last_shown[item.row])
        return memory.unmet(self._persons)

    def _excluded(self, stimulus: str, options: tuple[str, ...]) -> np.ndarray:
        """How many options are known to be wrong: just tried in vain, or the answer of another item that is known."""
        item, total = self._items.get(stimulus), np.zeros(CANDIDATES)
        some = options[:OPTIONS_EXAMINED]
        for option in some:
            if item and option in item.missed and self._owners.get(option) != stimulus:
                mistake = Trace(np.ones(1), self._persons.first_stability, self._trace(stimulus).lag)
                total += memory.recall(self._persons, mistake)
            elif (owner := self._owners.get(option, stimulus)) != stimulus:
                total += memory.recall(self._persons, self._trace(owner))
        return total * len(options) / max(len(some), 1)

    def _reweigh(self, likelihood: np.ndarray) -> None:
        self._evidence = EVIDENCE_KEPT * self._evidence + TEMPER * np.log(likelihood)
        self._weights = softmax(self._evidence)

    def _revise(
        self, knew: np.ndarray, values: dict[GuessRegressor, float | None], trusted: GuessRegressor
    ) -> np.ndarray:
        """Revise `knew` by the trusted regressor; only then do the regressors learn from this trial."""
        odds = 1.0
        for regressor, value in values.items():
            if value is not None and np.isfinite(value):
                odds *= exp(regressor.log_odds_of_guess(value)) if regressor is trusted else 1
                regressor.update(value, 1 - float(knew @ self._weights))
        return knew / (knew + (1 - knew) * odds) if odds != 1 else knew

    def _free_row(self) -> int:
        if len(self._items) < len(self._traces) - 1:
            return len(self._items)
        return self._items.pop(next(iter(self._items))).row
