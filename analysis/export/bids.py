"""Exporting one person's runs as BIDS-EEG through mne-bids, with the trial table as events.tsv."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mne
import mne_bids
import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...decoders.epoch import DEFAULT_HORIZON
from ...engine.timing import EXACT, UNKNOWN_GAP
from ...schema.events import TrialEvent
from ...streams.files.brainvision_writer import BrainVisionWriter
from ...streams.files.trial_table import BOUNDARY, COLUMNS
from ...streams.logs.markers import bare_label
from ...streams.runs import Run
from ...streams.source import Channel, Layout
from ...streams.study import Dataset
from ..conditions import column
from ..provenance import provenance, versions
from .table import trial_table, with_breaks

DEFAULT_TASK = "feedback"


def write_bids(
    name: str,
    dataset: Dataset,
    folder: Path,
    *,
    task: str | None = None,
    session: str | None = None,
    events: Sequence[TrialEvent] | None = None,
) -> list[Path]:
    """Add a person to the BIDS data set in `folder`, which may be new. Returns each run's .vhdr. Nothing is replaced.

    `task` and `session` label the runs that have no such label of their own. `events` are those of a stored session,
    whose live estimates join events.tsv. The recording's own markers stay in its .vmrk.
    """
    runs = [*dataset.runs, *filter(None, [dataset.eyes])]
    targets = _targets(name, dataset, folder, task, session)
    table, record = trial_table(dataset, DEFAULT_HORIZON, events or ()), provenance(dataset)
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "dataset_description.json").exists():
        made_by = [{"Name": "rewp", "Version": versions()["rewp"]}]
        mne_bids.make_dataset_description(
            path=folder, name=folder.resolve().name, generated_by=made_by, verbose="error"
        )
    for number, (run, target) in enumerate(zip(runs, targets, strict=True), 1):
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            breaks = _write_brainvision(run, header := Path(scratch) / "run.vhdr")
            raw = mne.io.read_raw_brainvision(header, eog=(), misc=(), verbose="error").set_annotations(None)
            mne_bids.write_raw_bids(raw, target, verbose="error")
        entries = {"Provenance": record, "Simulated": run.simulated}
        mne_bids.update_sidecar_json(target.copy().update(extension=".json"), entries, verbose="error")
        if run is not dataset.eyes:
            _write_events(target, table.loc[table["run"] == number], breaks, run.rate)
    _add_columns(folder, f"sub-{targets[0].subject}", dataset.columns)
    return [target.fpath for target in targets]


def _targets(
    name: str, dataset: Dataset, folder: Path, task: str | None, session: str | None
) -> list[mne_bids.BIDSPath]:
    """Where each run goes, and then the eye run. Refuses a folder that is not BIDS, or already has one of them."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "dataset_description.json").is_file():
        raise InputError(f"{folder} holds files, but is no BIDS data set. Choose an empty folder, or a BIDS one.")
    labels = [(each["session"] or session, each["task"] or task or DEFAULT_TASK) for each in dataset.labels()]
    targets, counts = [], Counter()
    for own_session, own_task in [*labels, *([(labels[0][0], "eyes")] if dataset.eyes else [])]:
        key = _label(name, "sub"), _label(own_session, "ses") if own_session else None, _label(own_task, "task")
        counts[key] += 1
        place = mne_bids.BIDSPath(*key, run=counts[key], root=folder)
        targets.append(place.update(datatype="eeg", suffix="eeg", extension=".vhdr"))
    if taken := next((target.fpath for target in targets if target.fpath.exists()), None):
        raise InputError(f"{taken.name} is already in {folder}. Label this export with another --sub, --ses or --task.")
    return targets


def _label(text: str, entity: str) -> str:
    """BIDS allows only the letters A to Z and digits in a label."""
    if not (label := re.sub(r"[^A-Za-z0-9]", "", re.sub(f"(?i)^{entity}-", "", text))):
        raise InputError(f"{text!r} gives no BIDS label. Give one of letters and digits with --{entity}.")
    return label[:60]


def _write_brainvision(run: Run, path: Path) -> dict[int, float]:
    """Write the run's samples and markers. Returns the seconds that are missing before each sample after a break."""
    layout = Layout(run.rate, tuple(map(Channel, run.channels)), simulated=run.simulated)
    found, stamps, markers = {}, [np.empty(0)], []
    with BrainVisionWriter(path, layout, exact=True, started=run.started) as writer:
        for batch, _, breaks in with_breaks(run):
            writer.add_samples(batch.samples)
            found |= breaks
            stamps.append(batch.stamps)
            markers += batch.markers
        clock = np.fmax.accumulate(np.concatenate(stamps)) + 0.5 / run.rate
        for marker in markers:
            sample = int(np.searchsorted(clock, marker.stamp)) if marker.sample is None else marker.sample
            label = bare_label(marker.label)
            parts = re.fullmatch(r"(\w+)/(.+)", label)
            if sample < len(clock) and not label.startswith("New Segment"):
                writer.add_marker(sample, *(parts.groups() if parts else ("Comment", label)))
    return found


def _write_events(target: mne_bids.BIDSPath, trials: pd.DataFrame, breaks: dict[int, float], rate: float) -> None:
    if breaks:
        # Where the clock went back, or the file marked a break, its length is not known.
        lost = [seconds if seconds > 0 and abs(seconds - UNKNOWN_GAP) > EXACT else None for seconds in breaks.values()]
        rows = pd.DataFrame({"trial_type": BOUNDARY, "sample": list(breaks), "lost_seconds": lost}, dtype=object)
        trials = pd.concat([trials.astype(object), rows])
    onsets = np.nan_to_num(column(trials, "sample")) / rate
    table = trials.assign(onset=onsets, duration=0).sort_values("onset", kind="stable")
    table = table.loc[:, ["onset", "duration", *trials.columns]]
    path = target.copy().update(suffix="events", extension=".tsv").fpath
    _write_tsv(path, table)
    described = {_cell(name): {"Description": COLUMNS.get(name, "The task's own column.")} for name in trials.columns}
    path.with_suffix(".json").write_text(json.dumps(described, indent=2), encoding="utf-8")


def _add_columns(folder: Path, participant: str, columns: dict[str, str]) -> None:
    """Fill in the person's row of participants.tsv."""
    if not columns:
        return
    path = folder / "participants.tsv"
    table = pd.read_csv(path, sep="\t", dtype=object, keep_default_na=False).set_index("participant_id")
    for name, value in columns.items():
        table.loc[participant, name] = value
    _write_tsv(path, table.reset_index())
    sidecar = path.with_suffix(".json")
    described = json.loads(sidecar.read_bytes()) if sidecar.exists() else {}
    described |= {name: {"Description": "The study's own column."} for name in columns if name not in described}
    sidecar.write_text(json.dumps(described, indent=2), encoding="utf-8")


def _write_tsv(path: Path, table: pd.DataFrame) -> None:
    lines = ("\t".join(map(_cell, row)) + "\n" for row in [table.columns, *table.itertuples(index=False)])
    path.write_text("".join(lines), encoding="utf-8", newline="")


def _cell(value: Any) -> str:
    """As BIDS writes a value. Its readers know no quoting of tabs or line breaks, so those become spaces."""
    text = "" if pd.isna(value) else re.sub(r"[\t\r\n]", " ", str(value)).strip()
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return text.lower() if isinstance(value, bool | np.bool_) else text or "n/a"
