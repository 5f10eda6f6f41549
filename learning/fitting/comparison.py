"""Several models fitted to one person's choices."""

from collections.abc import Sequence
from math import log

import numpy as np

from ..models.offers import Offers
from ..models.scale import RewardScale
from ..trial import Trial
from .likelihood import MAX_BETA, MIN_BETA, MODELS, course_of, fit
from .online import Blocks, carried, follow

Result = dict[str, str | float]


def compare(trials: Sequence[Trial], blocks: Blocks) -> list[Result]:
    """A row for each model, or none if no choice among several options ever had feedback.

    The default learner is not fitted: its likelihood is that of its forecasts, which have paid for their flexibility
    already. Minus twice its logarithm is what BIC approximates, and stands in that column. The papers fitted by
    simulating their models, whereas these likelihoods are of the person's own choices and rewards.
    """
    offers = Offers()
    trials = [offers.complete(trial if blocks == "afresh" else carried(trial)) for trial in trials]
    decided = [trial for trial in trials if trial.decided]
    if all(trial.reward is None for trial in decided):
        return []

    def row(model: str, log_likelihood: float, parameters: dict[str, float]) -> Result:
        bic = len(parameters) * log(len(decided)) - 2 * log_likelihood
        return {"model": model, "choices": len(decided), "log_likelihood": log_likelihood, "bic": bic, **parameters}

    rows = [row("chance", -sum(log(len(trial.options)) for trial in decided), {})]
    for name, model in MODELS.items():
        parameters, log_likelihood = _fitted(name, trials)
        bounds = model.bounds | {"beta": (MIN_BETA, MAX_BETA)}
        stuck = [key for key, value in parameters.items() if np.isclose(value, bounds[key], 0.01, 1e-4).any()]
        rows.append(row(name, log_likelihood, parameters) | {"at_bound": " ".join(stuck)})
    forecasts = zip(trials, follow(trials, "default", "afresh"), strict=True)
    log_likelihood = sum(log(e.p_options[t.choice]) for t, e in forecasts if e and t.choice and t.decided)
    return [*rows, row("default", log_likelihood, {})]


def lead_of_afresh(trials: Sequence[Trial]) -> float:
    """How much likelier Rescorla-Wagner makes the choices if values start afresh in each block, in log odds."""
    offers = Offers()
    trials = [offers.complete(trial) for trial in trials]
    return _fitted("philiastides", trials)[1] - _fitted("philiastides", [carried(trial) for trial in trials])[1]


def _fitted(name: str, trials: Sequence[Trial]) -> tuple[dict[str, float], float]:
    scale = RewardScale(trial.reward for trial in trials if trial.reward is not None)
    parameters = fit(MODELS[name], trials, scale)
    course = course_of(MODELS[name], parameters, trials, scale)
    return parameters, float(course.log_p_choices(np.array([parameters["beta"]])).sum())
