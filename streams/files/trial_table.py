"""The trial table that `rewp export` writes, and reading it back from a BIDS events.tsv as the same trials.

Its rows say what they mean, so an export needs no marker map.
"""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.tables import column_key, numbers
from ...engine.timing import UNKNOWN_GAP
from ...schema.events import TrialEvent, metadata_columns
from ...schema.limits import MAX_NAME
from ..logs.fields import row_fields
from .grid import GridRecording

if TYPE_CHECKING:
    import pandas as pd

BOUNDARY = "BAD boundary"
"""The `trial_type` of a break in the EEG, as MNE words it."""
MARKER_COLUMNS = {
    **{name: name for name in ("id", "stimulus", "options", "choice", "rt", "reward")},
    **{name: f"labels_{name}" for name in ("valence", "expected", "rpe")},
}
"""The column that holds each of a marker's fields."""
COLUMNS: dict[str, str] = {
    "trial_type": f"feedback/better, feedback/worse, or feedback if its valence is unknown. {BOUNDARY} is a break.",
    "sample": "The index of the sample at feedback, from 0.",
    "trial": "The trial's number, counted through all of the participant's runs.",
    "run": "The run's number, counted through all of the participant's runs.",
    "block": "The task's block.",
    "starts_block": "Whether this is the first trial of its block.",
    "id": "The task's own name for the trial.",
    "stimulus": "What the participant responded to.",
    "options": "What could be chosen, separated by |.",
    "choice": "What was chosen.",
    "rt": "The response time in seconds.",
    "stages": "Every choice of a trial that had several, as JSON.",
    "reward": "The reward, in the task's units.",
    "labels_valence": "The task's own label: 1 for better and -1 for worse than expected.",
    "labels_expected": "The task's own expected reward.",
    "labels_rpe": "The task's own reward prediction error.",
    "learner_expected": "The expected reward of a Rescorla-Wagner learner fitted to all trials, or the task's own.",
    "learner_rpe": "The reward less learner_expected, or the task's own prediction error.",
    "status": "ok, or rejected if the trial's EEG is missing or mistimed. Artifacts are not rejected.",
    "reason": "Why the trial was rejected.",
    "valence_p_positive": "The live decoder's probability that the feedback was better than expected.",
    "valence_evidence": "The live decoder's log-likelihood ratio of better against worse, in nats.",
    "magnitude_abs_rpe": "The live decoder's estimate of the size of the prediction error.",
    "weak": "Whether the live decoder had not been shown to beat chance.",
    "rewp_uv": "The live reward positivity, in microvolts.",
    "lost_seconds": "At a break, how long the EEG was missing.",
}
"""Every column that rewp may write, with its description. The user's own follow them."""
RESERVED = {*COLUMNS, "onset", "duration", "value", "hed", "stim_file", "channel", "participant", "session", "task"}
"""The names that BIDS or rewp give a meaning, which the user's columns cannot keep."""
_ALWAYS = {"trial_type", "starts_block", "learner_rpe", "status"}


def own_names(names: Iterable[str]) -> dict[str, str]:
    """The column for each of the user's names: the name itself, or with `metadata_` before it if that is reserved."""
    names = list(names)
    return metadata_columns(names, RESERVED | {name for name in names if column_key(name) in RESERVED})


def marker_cells(trial: TrialEvent) -> dict[str, Any]:
    """The cells that say what a trial's markers said, without its metadata."""
    fields = dict(trial) | dict(trial.labels or ()) | {"options": "|".join(trial.options or ()) or None}
    if not trial.labels:
        fields["valence"] = None  # That of the event is the decoder's estimate.
    stages = [stage.model_dump(exclude_none=True) for stage in trial.stages or ()]
    cells = {column: fields.get(name) for name, column in MARKER_COLUMNS.items()}
    return cells | {"stages": json.dumps(stages, ensure_ascii=False) if stages else None}


def is_trial_table(table: "pd.DataFrame") -> bool:
    """Whether rewp wrote this events.tsv."""
    return set(table.columns) >= _ALWAYS


def apply_trial_table(recording: GridRecording, table: "pd.DataFrame") -> None:
    """Put the table's trials in place of the recording's markers, and its breaks among the recording's gaps."""
    table = table.mask(table == "n/a", "")
    breaks, trials = table.loc[table["trial_type"] == BOUNDARY], table.loc[table["trial_type"] != BOUNDARY]
    if len(breaks):
        places = np.round(numbers(breaks["onset"]) * recording.layout.rate).astype(int)
        lost = np.nan_to_num(numbers(breaks["lost_seconds"]), nan=UNKNOWN_GAP)
        recording.gaps |= dict(zip(places.tolist(), lost.tolist(), strict=True))
    named = {name: [column] for name, column in MARKER_COLUMNS.items() if column in table}
    given = trials.drop(columns=[name for name in RESERVED - set(MARKER_COLUMNS.values()) if name in table])
    places = (numbers(trials["onset"]) * recording.layout.rate).tolist()
    recording.marks, recording.has_log_columns = [], True
    for place, cells, fields in zip(places, trials.to_dict("records"), row_fields(given, named), strict=True):
        if cells["starts_block"].casefold() == "true":
            recording.marks.append((place, '{"event": "block"}'))
        recording.marks += [(place, json.dumps(marker, ensure_ascii=False)) for marker in _markers(cells, fields)]


def _markers(cells: dict[Any, str], fields: dict[str, Any]) -> list[dict[str, Any]]:
    """One trial's markers: any earlier stages, and then its feedback."""
    if str(fields.get("id", "")).isdecimal() and str(int(fields["id"])) == fields["id"]:
        fields["id"] = int(fields["id"])
    if metadata := fields.get("metadata"):
        bare = {name: name.removeprefix("metadata_") for name in metadata}
        fields["metadata"] = {
            bare[name] if column_key(bare[name]) in RESERVED else name: metadata[name] for name in bare
        }
    if cells["status"] == "rejected":
        fields["reject"] = cells.get("reason", "")[:MAX_NAME] or "rejected"
    stages = json.loads(cells.get("stages") or "[]")
    earlier = [{"event": "stage" if at else "trial"} | stage for at, stage in enumerate(stages)]
    return [*earlier, {"event": "feedback"} | fields]
