"""The reward positivity (Williams et al. 2019, figure 4).

The paper centres its window on the peak of the difference that it then tests, which finds a difference even in noise.
Here the window is fixed beforehand, and is the same as that of the live `rewp_uv`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...decoders.chance import Stretches, centred
from ...schema.neural import RewpMeasure
from ..conditions import REPEATS, blocks, column
from ..preprocessing.epochs import Cleaned
from ..statistics import Numbers, across_people, mean_and_error, mean_known, standard_error, t_test
from ..unsupported import Unsupported

PEAK_RANGE = (0.25, 0.35)
"""Seconds in which the paper seeks the peak. Here its latency is only described."""
MIN_TRIALS = 5
"""Of each valence. Fewer give no usable standard error."""
ALPHA = 0.05
CORRECT = tuple(f"correct_{count}" for count in range(1, REPEATS + 1))


@dataclass(frozen=True)
class Waves:
    """One person's single trials at the site of the reward positivity."""

    measure: RewpMeasure
    times: np.ndarray
    trials: np.ndarray
    """(trials, times) in microvolts, less the baseline."""
    rows: np.ndarray
    """Each trial's row in the trial table."""
    conditions: dict[str, np.ndarray]
    """Which trials are incorrect, correct, and a word's first to fifth correct one."""
    strata: np.ndarray
    """(trials,): a number that trials share if they are close enough in time to be compared."""

    def amplitude(self, waves: np.ndarray) -> np.ndarray:
        """The mean of the last axis in the measure's window."""
        return waves[..., _within(self.times, self.measure.window)].mean(axis=-1, dtype=float)

    def average(self, condition: str) -> tuple[np.ndarray, np.ndarray]:
        """The mean wave, and its standard error across trials."""
        chosen = self.trials[self.conditions[condition]]
        return mean_known(chosen), standard_error(chosen)

    def count(self, condition: str) -> int:
        return int(self.conditions[condition].sum())


def waves(cleaned: Cleaned, table: pd.DataFrame) -> Waves:
    """Sort the cleaned trials into the paper's conditions. `table` is the whole trial table."""
    epochs, measure = cleaned.epochs, RewpMeasure(**cleaned.facts["measure"])
    trials, data = table.iloc[epochs.rows], epochs.data[:, 0]
    positive, nth = column(trials, "positive"), column(trials, "correct_count")
    conditions = {"incorrect": positive == 0, "correct": positive == 1}
    if min(counts := [conditions[name].sum() for name in ("correct", "incorrect")]) < MIN_TRIALS:
        usable = "{} better and {} worse outcomes".format(*counts)
        raise Unsupported(f"There are {usable} with usable EEG; the reward positivity needs {MIN_TRIALS} of each.")
    conditions |= {name: nth == count for count, name in enumerate(CORRECT, 1)}
    amplitudes = data[:, _within(epochs.times, measure.window)].mean(axis=1)
    strata = Stretches.of(blocks(trials)).steadied(amplitudes, positive).groups()
    return Waves(measure, epochs.times, data, epochs.rows, conditions, strata)


def pool_positivity(people: Sequence[Waves]) -> Numbers:
    """Correct 1 less Incorrect where the task has words; otherwise all better outcomes less all worse ones.

    `difference` is the plain difference of the means. The verdict rests on `within_stretches`, which drift and blocks
    cannot produce.
    """
    first = people[0]
    rewarded = "correct_1" if all(person.count("correct_1") >= MIN_TRIALS for person in people) else "correct"
    averages = [{name: own.average(name) for name in own.conditions if own.count(name)} for own in people]
    conditions = {}
    for name in first.conditions:
        if each := [own[name] for own in averages if name in own]:
            wave, error = mean_and_error(each)
            trials = sum(person.count(name) for person in people)
            conditions[name] = {"trials": trials, "amplitude": first.amplitude(wave), "wave": wave, "se": error}
    sides = [(own[rewarded], own["incorrect"]) for own in averages]
    differences = [(better[0] - worse[0], np.hypot(better[1], worse[1])) for better, worse in sides]
    wave, error = mean_and_error(differences)

    plain = [_contrast(person, rewarded, np.zeros_like(person.strata)) for person in people]
    local = [_contrast(person, rewarded, person.strata) for person in people]
    difference, within = (
        tests[0] if len(people) == 1 else across_people(test["estimate"] for test in tests) for tests in (plain, local)
    )
    searched = _within(first.times, PEAK_RANGE)
    return {
        "site": ", ".join(dict.fromkeys(" and ".join(person.measure.sites) for person in people)),
        "window": first.measure.window,
        "measure": "; or ".join(dict.fromkeys(person.measure.description for person in people)),
        "contrast": [rewarded, "incorrect"],
        "latency": np.mean([first.times[searched][own[searched].argmax()] for own, _ in differences]),
        "difference": difference,
        "within_stretches": within,
        "significant": min(difference["estimate"], within["estimate"]) > 0 and within["p"] < ALPHA,
        "difference_250_350": wave[searched].mean(),
        "times": first.times,
        "difference_wave": wave,
        "difference_se": error,
        "conditions": conditions,
    }


def _contrast(person: Waves, rewarded: str, strata: np.ndarray) -> Numbers:
    """One person's difference in amplitude within strata, with a one-tailed t-test across trials."""
    compared = person.conditions[rewarded] | person.conditions["incorrect"]
    strata = strata[compared]
    amplitudes = centred(person.amplitude(person.trials[compared]), strata)
    better = centred(person.conditions[rewarded][compared], strata)
    df = len(better) - len(np.unique(strata)) - 1
    if not better.any() or df < 1:
        return t_test(np.nan, np.nan, 0, tails=1)
    estimate = better @ amplitudes / (better @ better)
    error = np.sqrt(np.sum((amplitudes - estimate * better) ** 2) / df / (better @ better))
    return t_test(float(estimate), float(error), df, tails=1)


def _within(times: np.ndarray, window: tuple[float, float]) -> np.ndarray:
    return (times >= window[0] - 1e-9) & (times <= window[1] + 1e-9)
