"""The regressors of the default learner's forecast: running averages of each option's outcomes and choices."""

from collections.abc import Sequence
from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from ..recent import Recent
from ..trial import Trial
from .rules import Pair


class Term(NamedTuple):
    """A running average that may sway a choice, and the prior on its weight in log odds."""

    of: str
    """What it averages: see `_steps`."""
    rate: float
    mean: float
    sd: float


class Regressors(NamedTuple):
    terms: np.ndarray
    """(options, TERMS)."""
    context: np.ndarray
    """What may make any choice firmer: a constant, recent outcomes, the last outcome of these options, and the load."""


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
    Term("run", 0.2, 0.0, 0.5),
    Term("run", 0.6, 0.0, 0.7),
    Term("winner", 1.0, 0.2, 0.3),
]
OF_RESPONSE = [Term("income", 0.35, 0.0, 0.4), Term("income", 1.0, 0.0, 0.15), Term("value", 0.5, 0.0, 0.3)]
"""Whatever the stimulus: credit that spills over to other stimuli, or an answer that is already taken."""
OF_POSITION = [Term("habit", 0.35, 0.0, 0.5), Term("habit", 1.0, 0.0, 0.3), Term("income", 0.35, 0.2, 0.5)]
WORKING_MEMORY = [
    Term("value", 1.0, 0.1, 0.3),
    Term("value", 0.3, 0.5, 0.6),
    Term("value", 0.07, 0.2, 0.4),
    Term("tried", 0.3, 0.0, 0.4),
]
"""The last outcome of the option, and that it was tried, fading at these rates with every trial since."""
FIRST_POSITION = Term("tried", 0.0, 0.0, 0.15)

TERMS = [*OF_PAIR, *OF_RESPONSE, *OF_POSITION, *WORKING_MEMORY, FIRST_POSITION]
CONTEXT_SD = [0.4, 0.25, 0.2, 0.2]
"""The prior on the weights of `Regressors.context`."""
CONTEXT_RATE = 0.15
"""The rate of the running means of the outcome and the load."""
USUAL_LAG, LONGEST_LAG = 3.0, 20.0
"""The load is the running mean of the trials since the same options were last decided on."""


@lru_cache(maxsize=32)
def _steps(terms: tuple[Term, ...], outcome: float) -> np.ndarray:
    """Where each term moves and how fast, as (target and rate, chosen and passed over, terms)."""

    def step(term: Term) -> list[tuple[float, float]]:
        rate, won = term.rate, term.rate * (outcome > 0)
        return {
            "value": [(outcome, rate), (0, 0)],
            "income": [(outcome, rate), (0, rate)],
            "counterfactual": [(outcome, rate), (-outcome, rate)],
            "habit": [(1, rate), (0, rate)],
            "tried": [(1, rate), (0, 0)],
            "run": [(1, rate), (0, 1)],
            "winner": [(1, won), (0, won)],
        }[term.of]

    return np.array([step(term) for term in terms]).T


class _Averages:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = tuple(terms)
        self._zero = np.zeros(len(terms))
        self._rows: Recent[object, np.ndarray] = Recent()

    def read(self, keys: list) -> np.ndarray:
        return np.array([self._rows.get(key, self._zero) for key in keys])

    def update(self, keys: list, chosen: int, outcome: float) -> None:
        targets, rates = _steps(self._terms, outcome)
        for at, key in enumerate(keys):
            row, passed_over = self._rows.get(key, self._zero), int(at != chosen)
            self._rows[key] = row + rates[passed_over] * (targets[passed_over] - row)


class ChoiceFeatures:
    """Keeps the running averages of one block."""

    def __init__(self) -> None:
        self._pairs, self._responses, self._positions = map(_Averages, (OF_PAIR, OF_RESPONSE, OF_POSITION))
        self._last: Recent[Pair, tuple[int, float]] = Recent()
        self._now = 0
        self._recent_outcome, self._load = 0.0, USUAL_LAG
        self._kept = np.array([1 - term.rate for term in WORKING_MEMORY])
        self._holds_outcome = np.array([term.of == "value" for term in WORKING_MEMORY])

    def read(self, stimulus: str | None, options: Sequence[str]) -> Regressors:
        pairs, responses, positions = _keys(stimulus, options)
        when, outcome = np.array([self._last.get(pair, (-np.inf, 0)) for pair in pairs]).T[:, :, None]
        memory = self._kept ** (self._now - when) * np.where(self._holds_outcome, outcome, 1)
        # Without stimuli, the responses' averages would only repeat the pairs'.
        spilled = self._responses.read(responses) * (stimulus is not None)
        parts = [self._pairs.read(pairs), spilled, self._positions.read(positions), memory, np.eye(len(pairs), 1)]
        context = [1, self._recent_outcome, outcome[when.argmax(), 0], log(self._load / USUAL_LAG)]
        return Regressors(np.concatenate(parts, axis=1), np.array(context))

    def update(self, trial: Trial, outcome: float) -> None:
        """The trial's choice is among its options, and `outcome` lies between -1 and +1."""
        chosen, keys = trial.options.index(trial.choice), _keys(trial.stimulus, trial.options)
        for averages, its_keys in zip((self._pairs, self._responses, self._positions), keys, strict=True):
            averages.update(its_keys, chosen, outcome)
        self._now += 1
        self._recent_outcome += CONTEXT_RATE * (outcome - self._recent_outcome)
        if earlier := [self._last[pair][0] for pair in keys[0] if pair in self._last]:
            self._load += CONTEXT_RATE * (min(self._now - max(earlier), LONGEST_LAG) - self._load)
        self._last[trial.stimulus, trial.choice] = self._now, outcome


def _keys(stimulus: str | None, options: Sequence[str]) -> tuple[list[Pair], list[str], list[int]]:
    """Each option as a pair with the stimulus, as a response to any stimulus, and as a position."""
    return [(stimulus, option) for option in options], list(options), list(range(len(options)))
