"""Turns trial events into a pandas DataFrame."""

import math
from typing import Any

import pandas as pd

from ..schema.events import Labels, TrialEvent, metadata_columns
from ..schema.learner import LearnerEstimate
from ..schema.neural import Components, Magnitude, Valence

NESTED = {
    "valence": Valence,
    "magnitude": Magnitude,
    "components": Components,
    "learner": LearnerEstimate,
    "labels": Labels,
}


def trial_table(trials: list[dict[str, Any]]) -> pd.DataFrame:
    """One row a trial. rewp's own columns are the same whatever the trials hold, and the task's metadata follow."""
    names = [name for name in TrialEvent.model_fields if name not in (*NESTED, "type", "metadata")]
    columns = {name: [trial.get(name) for trial in trials] for name in names}
    for group, model in NESTED.items():
        values = [trial.get(group) or {} for trial in trials]
        columns |= {f"{group}.{name}": [value.get(name, math.nan) for value in values] for name in model.model_fields}
    metadata = [trial.get("metadata") or {} for trial in trials]
    for name, column in metadata_columns((name for own in metadata for name in own), list(columns)).items():
        columns[column] = [own.get(name) for own in metadata]
    return pd.DataFrame(columns)
