"""Every analysis of one person."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import InputError
from ..common.progress import Progress, between, silent
from ..common.tables import column_key
from ..decoders.chance import Stretches, centred
from ..streams.study import Dataset
from .behaviour import choices
from .conditions import COMPARISONS, blocks, column
from .confounds import Checks, check_magnitude, check_valence, with_pattern
from .philiastides.components import components, scalp_maps, trial_maps
from .philiastides.discrimination import PEAKS, curves, discriminate, too_few
from .philiastides.erps import erps
from .philiastides.regressions import regressions
from .preprocessing.continuous import working_rate
from .preprocessing.epochs import Cleaned, Epochs
from .preprocessing.eyes import blinks_by_outcome, cued_topographies
from .preprocessing.philiastides import ComponentPreprocessor
from .preprocessing.pipeline import feed, usable_rows
from .preprocessing.williams import ErpPreprocessor
from .provenance import provenance
from .statistics import Numbers
from .trials import Trials, joined, read_trials
from .unsupported import Unsupported
from .williams import positivity
from .williams.curves import course
from .williams.tuning import tune

DISCRIMINATION = ("discrimination", "scalp_maps", "trial_maps", "erps", "regressions")
"""The analyses that rest on the sliding-window sweep."""
ADDED_COLUMNS = ("participant", "rejected_philiastides", "rejected_williams", "blink", "rewp_uv", *PEAKS)
"""The columns that a report may add to the trial table, whose names the user's own columns cannot keep."""


@dataclass
class Person:
    """One person's results. They are small enough to send between processes, and all that a group's report needs."""

    name: str
    trials: pd.DataFrame
    own_columns: pd.DataFrame
    """The user's columns, with a row for each trial."""
    recording: Numbers
    """What was recorded, and what preprocessing did to it."""
    provenance: Numbers
    found: dict[str, Any] = field(default_factory=dict)
    """Each analysis's result."""
    checks: dict[str, Checks] = field(default_factory=dict)
    """For the three components and the reward positivity, the evidence on confounds."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why an analysis has no result."""

    @contextmanager
    def attempt(self, *analyses: str) -> Iterator[None]:
        """If the data cannot support the block, these analyses are left out with its reason."""
        try:
            yield
        except Unsupported as reason:
            self.left_out |= dict.fromkeys(analyses, str(reason))

    def run(self, analysis: str, function: Callable[..., Any], *arguments: Any) -> None:
        """Keep the function's result, or the reason that the data cannot support it."""
        with self.attempt(analysis):
            self.found[analysis] = function(*arguments)

    def table(self) -> pd.DataFrame:
        """The trial table with the user's columns."""
        return joined(self.trials, self.own_columns, ADDED_COLUMNS)

    def values_of(self, name: str) -> pd.Series:
        """The column that `--by` names. The user's own comes first, except for the BIDS session and task."""
        bids = {each: values for each, values in self.trials.items() if each in ("session", "task")}
        columns = dict(self.table().items()) | dict(self.own_columns.items()) | bids
        spelt = {column_key(str(each)): values for each, values in columns.items()}
        key = column_key(name)
        found = columns.get(name, spelt.get(key, spelt.get("session") if key == "ses" else None))
        if found is None:
            choice = ", ".join(map(str, [*self.own_columns, *bids, "run", "block"]))[:300]
            raise InputError(f"The trials and participants.tsv have no column {name!r}. For --by, pick from: {choice}.")
        return found


def analyse(
    name: str, dataset: Dataset, *, by: str | None = None, seed: int = 0, threads: int = 1, progress: Progress = silent
) -> Person:
    """Run the analyses that the dataset's settings ask for.

    `by` is a column that must exist. `seed` is for the simulated learner, so that each of a group has their own.
    """
    progress(0, "Assembling trials")
    trials, wanted = read_trials(dataset), dataset.setup.report.analyses
    table = trials.table.drop(columns=["sample", "fault"])
    person = Person(name, table, trials.own_columns, _describe(dataset, trials), provenance(dataset))
    if by:
        person.values_of(by)
    if "behaviour" in wanted:
        person.run("learner", choices.learner, trials.behaviour, trials.errors)
        person.run("staying", choices.staying, table)
        person.run("uncertainty", choices.uncertainty, table, trials.errors)
    # One paper's epochs are freed before the other's are cut, since together they would set the peak of memory.
    if "erp" in wanted:
        with person.attempt("reward_positivity"):
            _reward_positivity(person, dataset, trials.table, between(progress, 0.1, 0.2))
    if "components" in wanted:
        with person.attempt(*DISCRIMINATION):
            epochs = _component_epochs(person, dataset, trials.table, between(progress, 0.2, 0.35))
            _components(person, epochs, threads, between(progress, 0.35, 0.9))
    if "behaviour" in wanted:
        with person.attempt("learning_curves", "model"):
            person.found["learning_curves"] = course(table, person.found.get("reward_positivity"))
            progress(0.95, "Tuning the model")
            person.found["model"] = tune(person.found["learning_curves"].measures(), seed)
    return person


def _describe(dataset: Dataset, trials: Trials) -> Numbers:
    runs, labels = dataset.runs, dataset.labels()
    return {
        "simulated": any(run.simulated for run in runs),
        "runs": [run.name for run in runs],
        "eye_run": dataset.eyes.name if dataset.eyes else None,
        "sessions": list(dict.fromkeys(each["session"] for each in labels if each["session"])),
        "tasks": list(dict.fromkeys(each["task"] for each in labels if each["task"])),
        "dates": list(dict.fromkeys(run.started.date().isoformat() for run in runs if run.started)),
        "logs": [run.join.message for run in runs if run.join],
        "columns": dataset.columns,
        "labels": [
            name
            for name in ("valence", "expected", "rpe")
            if any(getattr(trial, name) is not None for trial in trials.behaviour)
        ],
        "rate": runs[0].rate,
        "channels": list(runs[0].channels),
        "trials": len(trials.table),
        "warnings": trials.warnings,
        "preprocessing": {},
        "blinks": None,
    }


def _reward_positivity(person: Person, dataset: Dataset, table: pd.DataFrame, progress: Progress) -> None:
    rows, setup = usable_rows(table), dataset.setup
    preprocessor = ErpPreprocessor(dataset.runs[0].channels, rows, setup.report, setup.rewp)
    cleaned = preprocessor.clean(feed(preprocessor, dataset.runs, table.iloc[rows], progress))
    _account(person, "williams", cleaned, table)
    person.found["reward_positivity"] = waves = positivity.waves(cleaned, person.trials)
    amplitudes = waves.amplitude(waves.trials)
    person.trials["rewp_uv"] = pd.Series(amplitudes, waves.rows)
    person.checks["reward_positivity"] = check_valence(amplitudes, person.trials.iloc[waves.rows], waves.strata)


def _component_epochs(person: Person, dataset: Dataset, table: pd.DataFrame, progress: Progress) -> Epochs:
    rows, rate = usable_rows(table), min(working_rate(run.rate) for run in dataset.runs)
    preprocessor = ComponentPreprocessor(dataset.runs[0].channels, rate, rows, dataset.setup.report)
    missing = feed(preprocessor, dataset.runs, table.iloc[rows], progress)
    cleaned = preprocessor.clean(missing, partial(_eye_topographies, person, dataset))
    _account(person, "philiastides", cleaned, table)
    return cleaned.epochs


def _eye_topographies(person: Person, dataset: Dataset, good: list[int]) -> np.ndarray | None:
    try:
        return cued_topographies(dataset.eyes, good) if dataset.eyes else None
    except InputError as error:
        if dataset.eyes_asked_for:
            raise
        person.left_out["eye_run"] = str(error)
        return None


def _components(person: Person, epochs: Epochs, threads: int, progress: Progress) -> None:
    trials = person.trials.iloc[epochs.rows]
    groups, sizes, positive = trials["group"].to_numpy(object), column(trials, "abs_rpe"), column(trials, "positive")
    stretches = Stretches.of(blocks(trials))
    names, filters = discriminate(epochs, groups, stretches.index, threads, progress)
    if lacking := [name for name in COMPARISONS if name not in names]:
        person.left_out["comparisons"] = too_few(lacking, groups) if np.isfinite(sizes).any() else choices.NO_CHOICES
    found = components(epochs, names, filters)
    amplitudes = {peak: found[key].held_out for peak, key in PEAKS.items() if key in found}
    for peak, values in amplitudes.items():
        person.trials[peak] = pd.Series(values, epochs.rows)

    # Blocks that the markers do not show are found by how the amplitudes and the labels drift together.
    strata = {"magnitude": stretches.groups(positive)}
    if "valence" in names:
        both = amplitudes["early_valence"] + amplitudes["late_valence"]
        strata["valence"] = valence = stretches.steadied(both, positive).groups()
        for period in ("early", "late"):
            checks = check_valence(amplitudes[f"{period}_valence"], trials, valence)
            person.checks[f"{period}_valence"] = with_pattern(checks, epochs, positive, valence, period)
        if own := person.checks.get("reward_positivity"):
            person.checks["reward_positivity"] = replace(person.checks["late_valence"], controls=own.controls)
    if "late_magnitude" in amplitudes:
        signs = found[PEAKS["late_magnitude"]].signs
        scores = centred(np.nan_to_num(amplitudes["late_magnitude"]), positive)
        strata["magnitude"] = stretches.steadied(scores, np.where(signs, signs > 0, np.nan)).groups(positive)
        person.checks["late_magnitude"] = check_magnitude(amplitudes["late_magnitude"], trials, strata["magnitude"])

    person.run("discrimination", curves, epochs, names, filters, strata)
    person.run("scalp_maps", scalp_maps, epochs, found)
    person.run("trial_maps", trial_maps, epochs, found, sizes)
    person.run("erps", erps, epochs, groups, names)
    person.run("regressions", regressions, epochs, trials, found, filters)


def _account(person: Person, paper: str, cleaned: Cleaned, table: pd.DataFrame) -> None:
    """Record what one paper's preprocessing made of every trial."""
    reasons = table["fault"].mask((table["fault"] == "") & (table["group"] == ""), "no valence")
    reasons.iloc[usable_rows(table)] = cleaned.reasons.tolist()
    person.trials[f"rejected_{paper}"] = reasons
    rejected = dict(Counter(reason.partition(":")[0] for reason in reasons if reason).most_common())
    person.recording["preprocessing"][paper] = cleaned.facts | {"kept": len(cleaned.epochs.rows), "rejected": rejected}
    if cleaned.blinked is not None:
        rows = cleaned.epochs.rows
        person.trials["blink"] = pd.Series(cleaned.blinked, rows, dtype="Int8")
        person.recording["blinks"] = blinks_by_outcome(cleaned.blinked, column(table, "positive")[rows])
