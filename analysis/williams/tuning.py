"""The model of Williams et al. 2019, tuned to a person in the paper's way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from ...learning.tasks.players import simulate_williams
from ..conditions import column, showings
from ..statistics import Numbers, across_people, correlation
from .curves import by_count, fit_curves

BOUNDS = {"alpha": (0.001, 1.0), "beta": (0.001, 10.0), "initial_weight": (-1.0, 1.0)}
"""The ranges that the paper searched."""
EVALUATIONS = 40
"""Of the model, for each person. The criterion is too flat to reward more."""


@dataclass(frozen=True)
class Tuned:
    """The model's best parameters for one person."""

    parameters: dict[str, float]
    summed_correlation: float
    measures: np.ndarray
    """(`MEASURES`, `TRIALS`), from a fresh run with those parameters."""


def model_measures(seed: int, **parameters: float) -> np.ndarray:
    """One simulated learner's accuracy, response time and prediction error, as (`MEASURES`, `TRIALS`)."""
    trials = pd.DataFrame(map(vars, simulate_williams(seed, **parameters))).assign(block=1)  # pyright: ignore[reportArgumentType]
    correct, showing = column(trials, "correct"), column(trials, "showing")
    errors = by_count(column(trials, "rpe"), showings(trials, correct == 1))
    return np.array([by_count(correct, showing), by_count(column(trials, "rt"), showing), errors])


def tune(person: np.ndarray, seed: int) -> Tuned:
    """Maximise the summed absolute correlation of the model's three curves with the person's.

    The search starts in the middle of the bounds. Every evaluation uses the same random numbers, so that it compares
    parameters and not luck.
    """
    low, high = np.array(list(BOUNDS.values())).T

    def parameters(shares: np.ndarray) -> dict[str, float]:
        return dict(zip(BOUNDS, (low + shares * (high - low)).tolist(), strict=True))

    def misfit(shares: np.ndarray) -> float:
        model = model_measures(2 * seed, **parameters(shares))
        return -float(np.nansum(np.abs([correlation(*pair) for pair in zip(model, person, strict=True)])))

    start = np.full(len(BOUNDS), 0.5)
    options = {"maxfev": EVALUATIONS, "initial_simplex": np.vstack([start, start + 0.15 * np.eye(len(BOUNDS))])}
    best = minimize(misfit, start, method="Nelder-Mead", bounds=[(0, 1)] * len(BOUNDS), options=options)
    found = parameters(best.x)
    return Tuned(found, -float(best.fun), model_measures(2 * seed + 1, **found))


def pool_model(tuned: Sequence[Tuned]) -> Numbers:
    """The tuned models' learning curves, analysed as the people's are, and their parameters."""
    return fit_curves(np.array([each.measures for each in tuned])) | {
        "parameters": {name: across_people(each.parameters[name] for each in tuned) for name in BOUNDS},
        "summed_correlation": np.mean([each.summed_correlation for each in tuned]),
    }
