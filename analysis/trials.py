"""One person's trial table: the trials as the engine assembles them, with a learner's errors fitted in hindsight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby

import numpy as np
import pandas as pd

from ..common.errors import InputError
from ..decoders.epoch import LabelledEpoch
from ..decoders.fingerprints import REPEAT, epoch_prints, repeats
from ..engine.engine import Engine
from ..learning.fitting.hindsight import Errors, prediction_errors
from ..learning.models.offers import Offers
from ..learning.trial import Trial
from ..schema.events import StatusEvent, TrialEvent, metadata_columns, settled_trials
from ..streams.record import play
from ..streams.study import Dataset
from .behaviour.choices import stays
from .conditions import error_groups, showings
from .philiastides.sweep import END

COLUMNS = ["trial", "run", "block", "onset", "id", "stimulus", "options", "choice", "rt", "reward"]


@dataclass(frozen=True)
class Trials:
    behaviour: list[Trial]
    errors: Errors
    table: pd.DataFrame
    """One row for each feedback. `sample` is its place in the run, and `fault` says why its EEG cannot be used."""
    own_columns: pd.DataFrame
    """The user's columns for the same rows: the markers' metadata, and the person's row of participants.tsv."""
    warnings: list[str]


def read_events(dataset: Dataset, horizon: float) -> tuple[list[TrialEvent], list[str]]:
    """The trials, rejected if their EEG is broken within `horizon` seconds or repeats another's, and any warnings."""
    runs, fingerprints = dataset.runs, {}

    def note(event: TrialEvent, labelled: LabelledEpoch | None) -> None:
        if labelled:
            fingerprints[event.trial] = epoch_prints([labelled.epoch])

    engine = Engine(runs[0].rate, runs[0].channels, dataset.setup.marker_map, horizon=horizon, observer=note)
    events = list(play(engine, runs))
    if not (trials := settled_trials(events)):
        raise InputError(
            f"No feedback markers were found in {runs[0].name}. Give a marker map that names them with --markers; "
            "`rewp inspect` lists a recording's labels."
        )
    repeated = set(compress(fingerprints, repeats(np.vstack(list(fingerprints.values()))))) if fingerprints else ()
    for trial in trials:
        if trial.trial in repeated:
            trial.status, trial.reason = "rejected", REPEAT
    warnings = (event.message for event in events if isinstance(event, StatusEvent) and event.level != "info")
    return trials, list(dict.fromkeys(warnings))


def fit_learner(events: Sequence[TrialEvent], dataset: Dataset) -> tuple[list[Trial], Errors]:
    """The trials' behaviour, and their prediction errors under a learner that is fitted to all of it.

    Nothing that was learned is taken to carry over to another session or task, so each of those starts a new block.
    """
    labels, offers, behaviour = dataset.labels(), Offers(), []
    for block, (_, members) in enumerate(groupby(events, lambda event: (labels[event.run - 1], event.block)), 1):
        behaviour += [offers.complete(replace(Trial.from_event(event), block=block)) for event in members]
    return behaviour, prediction_errors(behaviour)


def read_trials(dataset: Dataset) -> Trials:
    """Play the runs through the engine, and fit the learner to all of their choices."""
    events, warnings = read_events(dataset, END)
    table = pd.DataFrame({name: [getattr(event, name) for event in events] for name in COLUMNS})
    labels = pd.DataFrame(dataset.labels()).dropna(axis="columns", how="all")
    table = table.join(labels.iloc[table["run"] - 1].reset_index(drop=True))
    behaviour, errors = fit_learner(events, dataset)
    words = pd.DataFrame({"stimulus": table["stimulus"], "block": [trial.block for trial in behaviour]})
    table = table.assign(
        id=pd.Series([event.id for event in events], dtype=object),
        options=["|".join(event.options or ()) for event in events],
        **{name: values for name, values in vars(errors).items() if name != "fit"},
        group=error_groups(errors.positive, errors.abs_rpe),
        stay=stays(behaviour),
        showing=showings(words, errors.positive >= 0),
        correct_count=showings(words, errors.positive == 1),
        sample=[event.sample for event in events],
        fault=[event.reason or "" for event in events],
    )
    return Trials(behaviour, errors, table, own_columns(events, dataset.columns), warnings)


def own_columns(events: Sequence[TrialEvent], participant: dict[str, str]) -> pd.DataFrame:
    """The user's columns, with each value as it was given. A trial's own value overrules the participant's."""
    constant = {name: value or None for name, value in participant.items()}
    return pd.DataFrame([constant | event.metadata for event in events], index=range(len(events)), dtype=object)


def joined(table: pd.DataFrame, own: pd.DataFrame, reserved: Collection[str] = ()) -> pd.DataFrame:
    """The table followed by the user's columns. One whose name is taken or `reserved` gets a prefix."""
    return table.join(own.rename(columns=metadata_columns(own.columns, {*table.columns, *reserved})))
