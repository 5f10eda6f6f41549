"""Learning curves, of people and of the model (Williams et al. 2019, tables 1 and 2)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .conditions import REPEATS, column
from .mixed import regress
from .positivity import CORRECT, Waves, amplitude
from .statistics import Numbers, mean_known, standard_error
from .unsupported import Unsupported

MEASURES = ("accuracy", "rt", "amplitude")
TRENDS = ("linear", "exponential", "power")
TRIALS = np.arange(1.0, REPEATS + 1)
MIN_WORDS = 5


@dataclass(frozen=True)
class Course:
    """One learner's means over words. The amplitude waits for the window, which in a group depends on everyone."""

    accuracy: np.ndarray
    rt: np.ndarray
    waves: Waves | None

    def measures(self, latency: float | None) -> np.ndarray:
        """(`MEASURES`, `TRIALS`)."""
        amplitudes = np.full(REPEATS, np.nan)
        if self.waves and latency is not None:
            amplitudes = np.array([amplitude(self.waves.mean(name), latency) for name in CORRECT])
        return np.array([self.accuracy, self.rt, amplitudes])


def by_count(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean at a word's first, second, ... fifth trial."""
    return np.array([mean_known(values[counts == count]) for count in TRIALS])


def course(trials: pd.DataFrame, waves: Waves | None) -> Course:
    showing = column(trials, "showing")
    if np.isnan(showing).all():
        raise Unsupported("Learning curves follow words through their first trials, and the markers name no stimulus.")
    if (words := int((showing == REPEATS).sum())) < MIN_WORDS:
        raise Unsupported(f"{words} stimuli were shown {REPEATS} times; a curve needs {MIN_WORDS} of them.")
    return Course(by_count(column(trials, "positive"), showing), by_count(column(trials, "rt"), showing), waves)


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
    # Amplitudes can be negative, and have no logarithm. The shift keeps to the measure's own scale.
    lowest, highest = np.nanmin(values), np.nanmax(values)
    shift = 0.0 if lowest > 0 else ((highest - lowest) / 10 or 1) - lowest
    logs, trials = np.log(values + shift), np.broadcast_to(TRIALS, values.shape)
    fits = regress(values, trials), regress(logs, trials), regress(logs, np.log(trials))
    trends = {name: fit for name, fit in zip(TRENDS, fits, strict=True) if fit}
    return {
        "values": values,
        "mean": mean_known(values),
        "se": standard_error(values - mean_known(values.T)[:, None]),
        "shift": shift,
        "trends": trends,
        "best": max(trends, key=lambda name: trends[name]["r2"], default=None),
    }
