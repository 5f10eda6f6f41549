"""A model of remembering and forgetting. Time is counted in trials.

An item is held after a showing with some probability, and then survives a lag with probability
(1 + lag / stability) ** -steepness. Recalling it adds to its stability, the more the longer the lag.
"""

from typing import NamedTuple

import numpy as np

DELAY = 100
"""The trials after which an item must still be known to count as retained."""
TRIALS_A_DAY = 17_280
"""At five seconds a trial."""


class MemoryParameters(NamedTuple):
    """The model's parameters, each an array over candidate persons."""

    foreknown: np.ndarray
    """The chance of knowing an item before it is ever shown."""
    learns_from_hit: np.ndarray
    learns_from_miss: np.ndarray
    first_stability: np.ndarray
    steepness: np.ndarray
    spacing: np.ndarray
    """The stability that recall adds for each trial of lag."""
    repetition: np.ndarray
    """The stability that any recall adds, in first stabilities."""
    savings: np.ndarray
    """The share of its stability that an item keeps when it is forgotten and learned again."""
    slip: np.ndarray
    elimination: np.ndarray
    """The chance of ruling out an option that is known to be wrong."""
    overnight: np.ndarray
    """The power to which the usual chance of recall after days away is raised. Above 1, the person forgets faster."""

    def pick(self, which: np.ndarray) -> "MemoryParameters":
        return MemoryParameters(*(values[which] for values in self))


def candidates(count: int) -> MemoryParameters:
    """Persons spread evenly over a broad prior, by the additive recurrence on the generalised golden ratio."""
    size, root = len(MemoryParameters._fields) - 1, 2.0
    for _ in range(30):
        root = (1 + root) ** (1 / (size + 1))
    u = (0.5 + np.outer(root ** -np.arange(1.0, size + 1), np.arange(count))) % 1

    def between(low: float, high: float, share: np.ndarray) -> np.ndarray:
        return low * (high / low) ** share

    return MemoryParameters(
        foreknown=0.9 * u[0] ** 8,
        learns_from_hit=1 - 0.8 * u[1] ** 2,
        learns_from_miss=0.9 * u[2] ** 3,
        first_stability=between(2, 600, u[3]),
        steepness=between(0.3, 3, u[4]),
        spacing=between(0.1, 30, u[5]),
        repetition=between(0.03, 3, u[6]),
        savings=u[7],
        slip=between(0.002, 0.12, u[8]),
        elimination=1 - u[9] ** 2,
        # It plays no part within a session, so it has a sequence of its own and leaves the others as even as can be.
        overnight=between(0.25, 8, np.arange(count) * 2**0.5 % 1),
    )


class Trace(NamedTuple):
    """Of items, as their last showing left them. The last axis runs over persons."""

    held: np.ndarray
    stability: np.ndarray
    lag: np.ndarray
    """Trials since then; 0 for an item never shown."""


def unmet(person: MemoryParameters) -> Trace:
    return Trace(person.foreknown, 1e6 * np.ones_like(person.slip), np.zeros_like(person.slip))


def recall(person: MemoryParameters, trace: Trace, delay: float = 0) -> np.ndarray:
    """The probability that the item is known after a further delay."""
    return trace.held * (1 + (trace.lag + delay) / trace.stability) ** -person.steepness


def after_break(person: MemoryParameters, trace: Trace, days: float, retrievability: float) -> Trace:
    """The trace after time away, of which FSRS says that an item outlasts it with the chance `retrievability`.

    The first minutes of a break fade an item as trials would. Beyond `DELAY` trials, FSRS takes over.
    """
    lag = trace.lag + min(days * TRIALS_A_DAY, DELAY)
    return Trace(trace.held * retrievability**person.overnight, trace.stability, lag)


def lucky(person: MemoryParameters, options: int, excluded: np.ndarray) -> np.ndarray:
    """The chance that a guess is right, when `excluded` of the wrong options are known to be wrong, in expectation."""
    if options < 2:
        return np.ones_like(person.slip)
    stays = np.clip(1 - person.elimination * excluded / (options - 1), 1e-6, 1)
    # The mean of 1 / (1 + n), where n wrong options stay in play and n is binomial.
    return (1 - (1 - stays) ** options) / (options * stays)


def p_correct(person: MemoryParameters, known: np.ndarray, luck: np.ndarray) -> np.ndarray:
    return (1 - person.slip) * (known + (1 - known) * luck)


def p_knew(person: MemoryParameters, known: np.ndarray, luck: np.ndarray, correct: np.ndarray | bool) -> np.ndarray:
    """The probability that the item was known, once the answer is seen."""
    right = p_correct(person, known, luck)
    return known * np.where(correct, (1 - person.slip) / right, person.slip / (1 - right))


def shown(person: MemoryParameters, trace: Trace, knew: np.ndarray, correct: np.ndarray | bool) -> Trace:
    """The trace after feedback."""
    learned = (1 - knew) * np.where(correct, person.learns_from_hit, person.learns_from_miss)
    held = knew + learned + 1e-9
    strengthened = trace.stability + person.spacing * trace.lag + person.repetition * person.first_stability
    relearned = np.maximum(person.first_stability, (trace.lag > 0) * person.savings * strengthened)
    stability = relearned * (strengthened / relearned) ** (knew / held)
    return Trace(np.minimum(held, 1), stability, np.zeros_like(held))


def gain(person: MemoryParameters, trace: Trace, luck: np.ndarray, horizon: float) -> np.ndarray:
    """How much likelier the item is to be known at the horizon if it is shown now."""
    known = recall(person, trace)
    right = p_correct(person, known, luck)
    hit, miss = (
        recall(person, shown(person, trace, p_knew(person, known, luck, c), c), horizon) for c in (True, False)
    )
    return right * hit + (1 - right) * miss - recall(person, trace, horizon)


def exam_luck(person: MemoryParameters, known: np.ndarray, options: int) -> np.ndarray:
    """The chance of a right guess when the wrong options are the answers of any of these items."""
    return lucky(person, options, (options - 1) * known.mean(axis=0))
