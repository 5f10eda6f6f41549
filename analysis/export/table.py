"""The trial table of an export, and the breaks in a run that it must not lose."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...engine.timing import BREAK, EXACT
from ...schema.events import TrialEvent
from ...streams.files.trial_table import COLUMNS, marker_cells, own_names
from ...streams.runs import Run
from ...streams.source import Batch
from ...streams.study import Dataset
from ..trials import fit_learner, own_columns, read_events

TRIAL_TYPES = {"feedback/better": 1, "feedback/worse": 2, "feedback": 3}
"""Each with its event code. MNE picks by any part of a name, as in `epochs["better"]`."""
ALWAYS = ["trial_type", "sample", "trial", "run", "block", "starts_block", "reward", "learner_rpe", "status"]
"""The other columns are left out where they would be empty."""


def trial_table(
    dataset: Dataset, horizon: float, live: Sequence[TrialEvent] = (), *, with_participant: bool = False
) -> pd.DataFrame:
    """One row for each feedback. A trial is rejected if its EEG is broken within `horizon` seconds.

    `live` are a stored session's events, whose estimates are added. `with_participant` adds participants.tsv's columns.
    """
    trials, _ = read_events(dataset, horizon)
    _, errors = fit_learner(trials, dataset)
    estimates = {(event.run, event.stamp): _estimates(event) for event in live}
    rows = [
        {name: getattr(trial, name) for name in ("sample", "trial", "run", "block", "status", "reason")}
        | marker_cells(trial)
        | estimates.get((trial.run, trial.stamp), {})
        for trial in trials
    ]
    table = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).assign(
        trial_type=np.select([errors.positive == 1, errors.positive == 0], list(TRIAL_TYPES)[:2], "feedback"),
        starts_block=np.diff([trial.block for trial in trials], prepend=0) != 0,
        learner_expected=errors.expected,
        learner_rpe=errors.rpe,
    )
    table = table.loc[:, table.notna().any() | table.columns.isin(ALWAYS)]
    own = own_columns(trials, dataset.columns if with_participant else {})
    return table.join(own.rename(columns=own_names(own.columns)))


def with_breaks(run: Run) -> Iterator[tuple[Batch, int, dict[int, float]]]:
    """Each batch with the index of its first sample, and the seconds that are missing before any of its samples.

    Jitter can hide a short gap among a live stream's stamps. The engine finds those, and rejects their trials.
    """
    start, previous = 0, np.nan
    for batch in run.batches():
        lost = np.diff(batch.stamps, prepend=previous) - 1 / run.rate
        exact = np.count_nonzero(np.abs(lost) < EXACT) > 0.99 * len(lost)
        rows = np.flatnonzero(np.abs(lost) > (0.5 / run.rate if exact else BREAK))
        yield batch, start, {start + int(row): float(lost[row]) for row in rows}
        start += len(batch.stamps)
        previous = batch.stamps[-1] if len(batch.stamps) else previous


def _estimates(event: TrialEvent) -> dict[str, Any]:
    return {
        "valence_p_positive": event.valence and event.valence.p_positive,
        "valence_evidence": event.valence and event.valence.evidence,
        "magnitude_abs_rpe": event.magnitude and event.magnitude.abs_rpe,
        "weak": event.weak,
        "rewp_uv": event.rewp_uv,
    }
