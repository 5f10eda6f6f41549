"""What the past says for each option: the terms of the default learner's forecast."""

from typing import NamedTuple

import numpy as np

from .recent import Recent
from .rules import Pair
from .trial import Trial


class Term(NamedTuple):
    """A running average that may sway a choice, and the prior on its weight in log odds."""

    of: str
    """What it averages: see `_targets`."""
    rate: float
    mean: float
    sd: float


OF_PAIR = [
    Term("value", 0.1, 0.4, 0.7),
    Term("value", 0.3, 0.3, 0.6),
    Term("value", 1.0, 0.0, 0.3),
    Term("income", 0.08, 0.3, 0.8),
    Term("income", 0.25, 0.3, 0.6),
    Term("income", 0.55, 0.1, 0.5),
    Term("counterfactual", 0.55, 0.0, 0.3),
    Term("counterfactual", 1.0, 0.0, 0.25),
    Term("habit", 0.08, 0.5, 0.8),
    Term("habit", 0.25, 0.5, 0.7),
    Term("habit", 0.55, 0.3, 0.5),
    Term("habit", 1.0, 0.0, 0.4),
    Term("tried", 0.25, 0.0, 0.4),
]
OF_RESPONSE = [Term("income", 0.35, 0.0, 0.4), Term("income", 1.0, 0.0, 0.15), Term("value", 0.5, 0.0, 0.3)]
"""Whatever the stimulus: credit that spills over to other stimuli, or an answer that is already taken."""
OF_POSITION = [Term("habit", 0.35, 0.0, 0.5), Term("habit", 1.0, 0.0, 0.3), Term("income", 0.35, 0.2, 0.5)]
WORKING_MEMORY = [Term("value", 0.3, 0.5, 0.6), Term("value", 0.07, 0.2, 0.4), Term("tried", 0.3, 0.0, 0.4)]
"""The last outcome of the option, and that it was tried, fading at these rates with every trial since."""
FIRST_POSITION = Term("tried", 0.0, 0.0, 0.15)

TERMS = [*OF_PAIR, *OF_RESPONSE, *OF_POSITION, *WORKING_MEMORY, FIRST_POSITION]


def _targets(outcome: float) -> dict[str, tuple[float, float | None]]:
    """Where each kind of average moves when the option is chosen, and when it is passed over (None: it stays)."""
    return {
        "value": (outcome, None),
        "income": (outcome, 0),
        "counterfactual": (outcome, -outcome),
        "habit": (1, 0),
        "tried": (1, None),
    }


class _Averages:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = terms
        self._rates = np.array([term.rate for term in terms])
        self._zero = np.zeros(len(terms))
        self._rows: Recent[object, np.ndarray] = Recent()

    def read(self, keys: list) -> np.ndarray:
        return np.array([self._rows.get(key, self._zero) for key in keys])

    def update(self, keys: list, chosen: int, outcome: float) -> None:
        targets = _targets(outcome)
        moves = np.array([targets[term.of] for term in self._terms], dtype=float).T
        rows = self.read(keys)
        change = self._rates * (moves[(np.arange(len(keys)) != chosen).astype(int)] - rows)
        for key, row in zip(keys, np.where(np.isnan(change), rows, rows + change), strict=True):
            self._rows[key] = row.copy()  # A view would keep all the trial's rows alive.


class Habits:
    def __init__(self) -> None:
        self._pairs, self._responses, self._positions = map(_Averages, (OF_PAIR, OF_RESPONSE, OF_POSITION))
        self._last: Recent[Pair, tuple[int, float]] = Recent()
        self._now = 0
        self._kept = np.array([1 - term.rate for term in WORKING_MEMORY])
        self._holds_outcome = np.array([term.of == "value" for term in WORKING_MEMORY])

    def terms(self, trial: Trial) -> np.ndarray:
        """(options, TERMS)."""
        pairs, responses, positions = _keys(trial)
        when, outcome = np.array([self._last.get(pair, (-np.inf, 0)) for pair in pairs]).T[:, :, None]
        memory = self._kept ** (self._now - when) * np.where(self._holds_outcome, outcome, 1)
        # Without stimuli, the responses' averages would only repeat the pairs'.
        spilled = self._responses.read(responses) * (trial.stimulus is not None)
        first = np.eye(len(pairs), 1)
        return np.hstack([self._pairs.read(pairs), spilled, self._positions.read(positions), memory, first])

    def update(self, trial: Trial, outcome: float) -> None:
        """The trial's choice is among its options, and `outcome` lies between -1 and +1."""
        chosen = trial.options.index(trial.choice)
        for averages, keys in zip((self._pairs, self._responses, self._positions), _keys(trial), strict=True):
            averages.update(keys, chosen, outcome)
        self._now += 1
        self._last[trial.stimulus, trial.choice] = self._now, outcome


def _keys(trial: Trial) -> tuple[list[Pair], list[str], list[int]]:
    return [(trial.stimulus, option) for option in trial.options], list(trial.options), list(range(len(trial.options)))
