"""Learning curves, of people and of the model (Williams et al. 2019, tables 1 and 2)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..conditions import REPEATS, column
from ..statistics import Numbers, mean_known, standard_error
from ..unsupported import Unsupported
from .mixed import regress
from .positivity import CORRECT, Waves

MEASURES = ("accuracy", "rt", "amplitude")
TRENDS = ("linear", "exponential", "power")
TRIALS = np.arange(1.0, REPEATS + 1)
MIN_WORDS = 5
"""Fewer give no usable standard error."""
Summary = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Course:
    """One learner's trials: which showing of its word each was, whether it was correct, and the response time."""

    showing: np.ndarray
    correct: np.ndarray
    rt: np.ndarray
    waves: Waves | None

    def measures(self, summary: Summary = mean_known) -> np.ndarray:
        """(`MEASURES`, `TRIALS`): each measure at a word's first to fifth trial, summarised over the words."""
        amplitudes = np.full(REPEATS, np.nan)
        if self.waves:
            each = self.waves.amplitude(self.waves.trials)
            amplitudes = np.array([summary(each[self.waves.conditions[name]]) for name in CORRECT])
        return np.array([*(by_count(values, self.showing, summary) for values in (self.correct, self.rt)), amplitudes])


def by_count(values: np.ndarray, counts: np.ndarray, summary: Summary = mean_known) -> np.ndarray:
    """Summarise the values of all words at their first, second, ... fifth trial."""
    return np.array([summary(values[counts == count]) for count in TRIALS])


def course(trials: pd.DataFrame, waves: Waves | None) -> Course:
    """The learning curves' data from the trial table, if the task has words that recur."""
    showing = column(trials, "showing")
    if np.isnan(showing).all():
        raise Unsupported("Learning curves follow words through their first trials, and the markers name no stimulus.")
    if (words := int((showing == REPEATS).sum())) < MIN_WORDS:
        raise Unsupported(f"{words} stimuli were shown {REPEATS} times; a curve needs {MIN_WORDS} of them.")
    return Course(showing, column(trials, "positive"), column(trials, "rt"), waves)


def pool_courses(people: Sequence[Course]) -> Numbers:
    """One person's standard errors are across words; those of several are across people, less each one's level."""
    pooled = fit_curves(np.array([person.measures() for person in people]))
    if len(people) == 1:
        errors = dict(zip(MEASURES, people[0].measures(standard_error), strict=True))
        for name, measure in pooled["measures"].items():
            measure["se"] = errors[name]
    return pooled


def fit_curves(learners: np.ndarray) -> Numbers:
    """The three trends of each measure, and amplitude as a predictor. `learners` is (people, `MEASURES`, `TRIALS`)."""
    values = dict(zip(MEASURES, learners.transpose(1, 0, 2), strict=True))
    measures = {name: _trends(each) for name, each in values.items() if np.isfinite(each).any()}
    predicted = {name: regress(values[name], values["amplitude"]) for name in ("accuracy", "rt")}
    return {"people": len(learners), "measures": measures, "amplitude_predicts": predicted}


def trend_line(measure: Numbers, trend: str, trials: np.ndarray) -> np.ndarray:
    """A trend through the means, in the measure's own units."""
    fit = measure["trends"][trend]["means"]
    line = fit["intercept"] + fit["slope"] * (np.log(trials) if trend == "power" else trials)
    return line if trend == "linear" else np.exp(line) - measure["shift"]


def _trends(values: np.ndarray) -> Numbers:
    """The linear, exponential and power trends of one measure, (people, `TRIALS`)."""
    # Amplitudes can be negative, and have no logarithm. The shift keeps to the measure's own scale.
    lowest, highest = np.nanmin(values), np.nanmax(values)
    shift = 0.0 if lowest > 0 else ((highest - lowest) / 10 or 1) - lowest
    logs, trials = np.log(values + shift), np.broadcast_to(TRIALS, values.shape)
    fits = regress(values, trials), regress(logs, trials), regress(logs, np.log(trials))
    trends = {name: fit for name, fit in zip(TRENDS, fits, strict=True) if fit}
    changes = any(fit["p"] < 0.05 for fit in trends.values())
    return {
        "values": values,
        "mean": mean_known(values),
        # Taking out each person's level also takes out a fifth of the variance.
        "se": standard_error(values - mean_known(values.T)[:, None]) * np.sqrt(REPEATS / (REPEATS - 1)),
        "shift": shift,
        "trends": trends,
        "best": max(trends, key=lambda name: trends[name]["r2"]) if changes else None,
    }
