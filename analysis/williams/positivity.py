"""The reward positivity (Williams et al. 2019, figure 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...common.channels import find_channels
from ..conditions import REPEATS, column
from ..preprocessing.epochs import Epochs
from ..statistics import Numbers, across_people, mean_known, standard_error, t_test
from ..unsupported import Unsupported

RATE = 250.0
TIMES = np.arange(-50, 151) / RATE
SEARCHED = np.flatnonzero((TIMES >= 0.25) & (TIMES <= 0.35))
WIDTH = 0.05
SITES = (("FCz",), ("Fz", "Cz"), ("FC1", "FC2"))
"""FCz, and what stands in for it."""
MIN_TRIALS = 5
PERMUTATIONS = 2000
CORRECT = tuple(f"correct_{count}" for count in range(1, REPEATS + 1))


@dataclass(frozen=True)
class Waves:
    """One person's single trials at FCz."""

    site: str
    trials: np.ndarray
    """(trials, `TIMES`), less the baseline."""
    rows: np.ndarray
    conditions: dict[str, np.ndarray]
    """Which trials are incorrect, correct, and a word's first to fifth correct one."""

    def mean(self, condition: str) -> np.ndarray:
        return mean_known(self.trials[self.conditions[condition]])

    def count(self, condition: str) -> int:
        return int(self.conditions[condition].sum())


def site_of(channels: Sequence[str]) -> list[int]:
    for site in SITES:
        if picks := find_channels(channels, site):
            return picks
    raise Unsupported(
        "The reward positivity is measured at FCz, and neither that nor Fz, Cz, FC1 or FC2 gave a usable signal."
    )


def waves(epochs: Epochs, trials: pd.DataFrame) -> Waves:
    picks = site_of(epochs.channels)
    positive, nth = (column(trials, name)[epochs.rows] for name in ("positive", "correct_count"))
    conditions = {"incorrect": positive == 0, "correct": positive == 1}
    conditions |= {name: nth == count for count, name in enumerate(CORRECT, 1)}
    site = " and ".join(epochs.channels[pick] for pick in picks)
    found = Waves(site, epochs.data[:, picks].mean(axis=1), epochs.rows, conditions)
    if min(counts := [found.count("correct"), found.count("incorrect")]) < MIN_TRIALS:
        usable = "{} better and {} worse outcomes".format(*counts)
        raise Unsupported(f"There are {usable} with usable EEG; the reward positivity needs {MIN_TRIALS} of each.")
    return found


def amplitude(wave: np.ndarray, latency: float) -> np.ndarray:
    """The mean of the last axis in 50 ms around the latency."""
    return wave[..., np.abs(TIMES - latency) <= WIDTH / 2 + 1e-9].mean(axis=-1)


def pool_positivity(people: Sequence[Waves]) -> Numbers:
    """Correct 1 less Incorrect where the task has words; otherwise all better outcomes less all worse ones."""
    rewarded = "correct_1" if all(person.count("correct_1") >= MIN_TRIALS for person in people) else "correct"
    differences = np.array([person.mean(rewarded) - person.mean("incorrect") for person in people])
    latencies = TIMES[SEARCHED[differences[:, SEARCHED].argmax(axis=1)]]
    latency = float(latencies.mean())
    conditions = {}
    for name in ("incorrect", "correct", *CORRECT):
        if each := [person.mean(name) for person in people if person.count(name)]:
            conditions[name] = {
                "trials": sum(person.count(name) for person in people),
                "amplitude": np.mean(amplitude(np.array(each), latency)),
                "wave": np.mean(each, axis=0),
            }
    if len(people) > 1:
        test, spread = across_people(amplitude(differences, latency)), standard_error(differences)
    else:
        test, spread = _across_trials(people[0], rewarded, latency)
    return {
        "site": ", ".join(dict.fromkeys(person.site for person in people)),
        "contrast": [rewarded, "incorrect"],
        "latency": latency,
        "window": [latency - WIDTH / 2, latency + WIDTH / 2],
        "difference": test,
        "significant": test["estimate"] > 0 and test["p"] < 0.05,
        "difference_250_350": differences[:, SEARCHED].mean(),
        "times": TIMES,
        "difference_wave": differences.mean(axis=0),
        "difference_se": spread,
        "conditions": conditions,
    }


def _across_trials(person: Waves, rewarded: str, latency: float) -> tuple[Numbers, np.ndarray]:
    """One person's window sits on their own peak, which flatters a t-test; so every shuffle seeks its own peak too."""
    better, worse = (person.trials[person.conditions[name]].astype(float) for name in (rewarded, "incorrect"))
    both, contrast = (
        np.vstack([better, worse]),
        np.repeat([1 / len(better), -1 / len(worse)], [len(better), len(worse)]),
    )
    shuffled = np.random.default_rng(0).permuted(np.tile(contrast, (PERMUTATIONS, 1)), axis=1) @ both
    null = np.array([amplitude(wave, float(TIMES[SEARCHED[wave[SEARCHED].argmax()]])) for wave in shuffled])
    estimate = float(amplitude(contrast @ both, latency))
    error = np.hypot(*(standard_error(amplitude(side, latency)) for side in (better, worse)))
    test = t_test(estimate, error, len(both) - 2, tails=1) | {"p": (1 + (null >= estimate).sum()) / (1 + PERMUTATIONS)}
    return test, np.hypot(standard_error(better), standard_error(worse))
