"""Every analysis of one person."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..common.progress import Progress, silent
from ..streams.study import Dataset
from .behaviour import choices as behaviour
from .conditions import COMPARISONS, column
from .philiastides.components import components, scalp_maps, trial_maps
from .philiastides.discrimination import PEAKS, curves, discriminate, too_few
from .philiastides.erps import erps
from .philiastides.regressions import regressions
from .preprocessing.epochs import Cleaned, Epochs
from .preprocessing.eyes import blinks_by_outcome
from .preprocessing.pipeline import preprocess, usable_rows
from .statistics import Numbers, mean_known
from .trials import read_trials
from .unsupported import Unsupported
from .williams import positivity
from .williams.curves import course
from .williams.tuning import tune

DISCRIMINATION = ("discrimination", "scalp_maps", "trial_maps", "erps", "regressions")
"""The analyses that rest on the sweep."""


@dataclass
class Person:
    """What is kept of one person: small enough to send between processes, and all that a group needs."""

    name: str
    trials: pd.DataFrame
    recording: Numbers
    found: dict[str, Any] = field(default_factory=dict)
    """By analysis."""
    left_out: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def attempt(self, *analyses: str) -> Iterator[None]:
        """If the data cannot support the block, these analyses are left out with its reason."""
        try:
            yield
        except Unsupported as reason:
            self.left_out |= dict.fromkeys(analyses, str(reason))

    def run(self, analysis: str, function: Callable[..., Any], *arguments: Any) -> None:
        with self.attempt(analysis):
            self.found[analysis] = function(*arguments)


def analyse(
    name: str,
    dataset: Dataset,
    *,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> Person:
    """`seed` is for the simulated learner, so that each person of a group has their own."""
    progress(0, "Assembling trials")
    runs, eyes = dataset.runs, dataset.eyes
    trials = read_trials(runs, dataset.setup.marker_map)
    recording = {
        "simulated": any(run.simulated for run in runs),
        "runs": [run.name for run in runs],
        "rate": runs[0].rate,
        "channels": list(runs[0].channels),
        "trials": len(trials.table),
        "warnings": trials.warnings,
        "preprocessing": {},
        "blinks": None,
    }
    person = Person(name, trials.table.drop(columns="fault"), recording)
    person.run("learner", behaviour.learner, trials.behaviour, trials.errors)
    person.run("staying", behaviour.staying, trials.table)
    person.run("uncertainty", behaviour.uncertainty, trials.table, trials.errors)

    with person.attempt(*DISCRIMINATION, "reward_positivity"):
        cleaned = preprocess(runs, trials.table, eyes, _within(progress, 0.1, 0.35))
        for paper, each in cleaned.items():
            _account(person, paper, each, trials.table)
        person.run("reward_positivity", positivity.waves, cleaned["williams"].epochs, trials.table)
        with person.attempt(*DISCRIMINATION):
            _discriminate(person, cleaned["philiastides"].epochs, threads, _within(progress, 0.35, 0.9))

    waves, latency = person.found.get("reward_positivity"), None
    if waves:
        latency = positivity.pool_positivity([waves])["latency"]
        person.trials["rewp_uv"] = pd.Series(positivity.amplitude(waves.trials, latency), waves.rows)
    with person.attempt("learning_curves", "model"):
        person.found["learning_curves"] = course(trials.table, waves)
        progress(0.95, "Tuning the model")
        person.found["model"] = tune(person.found["learning_curves"].measures(latency), seed)
    return person


def _discriminate(person: Person, epochs: Epochs, threads: int, progress: Progress) -> None:
    trials = person.trials.iloc[epochs.rows]
    groups, sizes = trials["group"].to_numpy(object), column(trials, "abs_rpe")
    names, swept = discriminate(epochs, groups, threads, progress)
    if lacking := [name for name in COMPARISONS if name not in names]:
        person.left_out["comparisons"] = too_few(lacking, groups) if np.isfinite(sizes).any() else behaviour.NO_CHOICES
    found = components(epochs, groups, names, swept)
    person.run("discrimination", curves, names, swept, groups)
    person.run("scalp_maps", scalp_maps, epochs, found)
    person.run("trial_maps", trial_maps, epochs, found, sizes)
    person.run("erps", erps, epochs, groups, found)
    person.run("regressions", regressions, epochs, trials, found, swept)
    for peak, key in PEAKS.items():
        if key in found:
            person.trials[peak] = pd.Series(mean_known(found[key].amplitudes), epochs.rows)


def _account(person: Person, paper: str, cleaned: Cleaned, table: pd.DataFrame) -> None:
    """Record what became of every trial."""
    reasons = table["fault"].mask((table["fault"] == "") & (table["group"] == ""), "no valence")
    reasons.iloc[usable_rows(table)] = cleaned.reasons.tolist()
    person.trials[f"rejected_{paper}"] = reasons
    rejected = dict(Counter(reason.partition(":")[0] for reason in reasons if reason).most_common())
    person.recording["preprocessing"][paper] = cleaned.facts | {"kept": len(cleaned.epochs.rows), "rejected": rejected}
    if cleaned.blinked is not None:
        rows = cleaned.epochs.rows
        person.trials["blink"] = pd.Series(cleaned.blinked, rows, dtype="Int8")
        person.recording["blinks"] = blinks_by_outcome(cleaned.blinked, column(table, "positive")[rows])


def _within(progress: Progress, start: float, stop: float) -> Progress:
    return lambda done, step: progress(start + done * (stop - start), step)
