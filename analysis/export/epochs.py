"""Exporting one person's trials as MNE Epochs, with the trial table as their metadata."""

import json
from collections.abc import Sequence
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from ...common.channels import positions
from ...common.errors import InputError
from ...schema.events import TrialEvent
from ...schema.limits import MAX_HORIZON, MIN_HORIZON
from ...streams.runs import Run
from ...streams.study import Dataset
from ..conditions import column
from ..provenance import provenance
from .table import TRIAL_TYPES, trial_table, with_breaks

SPAN = (-0.2, 0.8)
"""Seconds around feedback, by default. They hold the reward positivity and the P300."""
LONGEST = 10.0
"""Seconds on either side of feedback."""
ENDINGS = ("-epo.fif", "_epo.fif", "-epo.fif.gz", "_epo.fif.gz")


def write_epochs(
    name: str,
    dataset: Dataset,
    path: Path,
    *,
    span: tuple[float, float] = SPAN,
    events: Sequence[TrialEvent] | None = None,
) -> mne.EpochsArray:
    """Write the samples as they were recorded, with no filter, baseline or new reference. Returns what was written.

    A trial whose EEG is missing or mistimed is dropped, with its reason in `drop_log`. `events` are those of a stored
    session, whose live estimates join the metadata. The provenance is JSON in `info["description"]`.
    """
    runs, rate = dataset.runs, dataset.runs[0].rate
    _check(path, span, runs)
    table = trial_table(dataset, float(np.clip(span[1], MIN_HORIZON, MAX_HORIZON)), events or (), with_participant=True)
    offsets = np.arange(round(span[0] * rate), round(span[1] * rate) + 1)
    reasons = (
        table["reason"].fillna("").to_numpy(object, copy=True) if "reason" in table else np.full(len(table), "", object)
    )
    numbers, samples = column(table, "run").astype(int), np.nan_to_num(column(table, "sample")).astype(int)
    data = np.full((len(table), len(runs[0].channels), len(offsets)), np.nan)
    for number, run in enumerate(runs, 1):
        rows = np.flatnonzero((numbers == number) & (reasons == ""))
        reasons[rows] = _cut(run, samples[rows] + offsets[0], rows, data)
    if not len(kept := np.flatnonzero(reasons == "")):
        raise InputError(
            f"No trial has whole EEG from {span[0]:g} to {span[1]:g} s. The first one's fault: {reasons[0]}."
        )
    for place, row in enumerate(kept):
        data[place] = data[row] * 1e-6

    labels = pd.DataFrame(dataset.labels()).dropna(axis="columns", how="all").iloc[numbers - 1]
    metadata = labels.reset_index(drop=True).join(table).iloc[kept].infer_objects()
    metadata.insert(0, "participant", name)
    # MNE counts samples through all runs, as if they were laid end to end.
    firsts = np.cumsum([0, *(run.sample_count for run in runs)])[numbers - 1]
    codes = np.array([TRIAL_TYPES[kind] for kind in table["trial_type"]])
    epochs = mne.EpochsArray(
        data[: len(kept)],
        _info(dataset),
        np.column_stack([firsts + samples, np.zeros_like(codes), codes])[kept],
        tmin=offsets[0] / rate,
        event_id={kind: code for kind, code in TRIAL_TYPES.items() if code in codes[kept]},
        metadata=metadata,
        selection=kept,
        drop_log=tuple((reason,) if reason else () for reason in reasons),
        verbose="error",
    )
    epochs.save(path, overwrite=True, verbose="error")
    return epochs


def _check(path: Path, span: tuple[float, float], runs: Sequence[Run]) -> None:
    if not path.name.endswith(ENDINGS):
        raise InputError(f"MNE wants the name of an Epochs file to end in -epo.fif, and {path.name} does not.")
    if not -LONGEST <= span[0] <= 0 < span[1] <= LONGEST:
        raise InputError(
            f"An epoch must span the feedback, by {LONGEST:g} s at most. Give seconds, such as -0.2 and 0.8."
        )
    if other := next((run for run in runs if run.rate != runs[0].rate), None):
        raise InputError(f"{runs[0].name} and {other.name} have different sampling rates. Export them one by one.")
    if path.exists() and not _is_export(path):
        raise InputError(f"{path} is not from an export, and would be overwritten. Give the file another name.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _is_export(path: Path) -> bool:
    try:
        return "rewp" in json.loads(mne.io.read_info(path, verbose="error")["description"])["versions"]
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return False


def _cut(run: Run, starts: np.ndarray, rows: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Fill these rows of `data`, (trials, channels, samples), from their first samples. Returns any fault of each."""
    stops, reasons = starts + data.shape[2], np.full(len(rows), "", object)
    for batch, first, breaks in with_breaks(run):
        last = first + len(batch.samples)
        for at in np.flatnonzero((starts < last) & (stops > first)):
            low, high = max(first, starts[at]), min(last, stops[at])
            data[rows[at], :, low - starts[at] : high - starts[at]] = batch.samples[low - first : high - first].T
        for sample in breaks:
            reasons[(starts < sample) & (stops > sample)] = "the EEG has a break"
    missing = np.array([np.isnan(data[row]).all(axis=0).any() for row in rows], bool)
    reasons[missing] = "part of the EEG is missing"
    reasons[1:][np.diff(starts) == 0] = "another feedback has the same sample"
    return reasons


def _info(dataset: Dataset) -> mne.Info:
    first = dataset.runs[0]
    info = mne.create_info(list(first.channels), first.rate, "eeg")
    places = {
        name: place
        for name, place in zip(first.channels, positions(first.channels), strict=True)
        if np.isfinite(place[0])
    }
    if places:
        standard = mne.channels.make_standard_montage("colin27_1005").get_positions()
        info.set_montage(mne.channels.make_dig_montage(**standard | {"ch_pos": places}), on_missing="ignore")
    record = provenance(dataset) | {"simulated": any(run.simulated for run in dataset.runs)}
    info["description"] = json.dumps(record)
    return info
