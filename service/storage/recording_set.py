"""A stored session's recordings, opened as its record or as the runs that calibration, reports and exports read."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...common.errors import ConflictError, InputError
from ...schema.events import EVENT, TrialEvent, settled_trials
from ...schema.markers import MarkerMap
from ...schema.rigs import Rig
from ...streams.commands import RunStart
from ...streams.files.guards import reading
from ...streams.files.xdf import reader as xdf
from ...streams.map_history import with_one_map
from ...streams.marker_file import read_setup
from ...streams.record import with_edited, with_inserted
from ...streams.runs import Run, open_runs
from ...streams.source import Recording
from ...streams.study import Dataset
from .folder import DataFolder, SessionFolder
from .records import RUN_START, RunRecord, SessionRecord
from .store import Store

RunFiles = Mapping[Path, RunRecord]
"""The file of each of a session's runs, with what the database holds of that run."""


def open_session_runs(files: RunFiles, rig: str | Rig | None = None, one_map: MarkerMap | None = None) -> list[Run]:
    """A session's runs, each with the maps that it ran with, or else with `one_map` throughout."""
    runs = open_runs(list(files), rig)
    recordings = [_completed(run.recording, record) for run, record in zip(runs, files.values(), strict=True)]
    if one_map is not None:
        recordings = with_edited(recordings, partial(with_one_map, marker_map=one_map))
    return [replace(run, recording=recording) for run, recording in zip(runs, recordings, strict=True)]


def open_session_recordings(folder: SessionFolder, record: SessionRecord) -> list[Recording]:
    """A session's whole record. Unlike `open_runs`, this takes one that holds markers alone."""
    return [_completed(read_session_file(path), run) for path, run in run_files(folder, record).items()]


def read_session_file(path: Path) -> Recording:
    with reading(path):
        return xdf.read(path, None)


def recorded_files(folder: DataFolder, record: SessionRecord) -> RunFiles:
    """As `run_files`, but it also refuses a session that has none."""
    if not (files := run_files(folder.session(record.state.id), record)):
        raise InputError(f"Session {record.state.id} has recorded nothing. Give one that has.")
    return files


def stored_session(data: Path, session_id: str, markers: Path | None = None) -> tuple[str, Dataset, list[TrialEvent]]:
    """A session's participant, runs and trials. The service may be running meanwhile.

    Whatever the file `markers` holds replaces the session's own marker maps and settings.
    """
    folder = DataFolder(data)
    if not folder.database.exists():
        raise InputError(f"{data} is not a data folder of rewp. Give the one that `rewp serve` uses, with --data.")
    with closing(Store(folder.database)) as store:
        record = store.get("session", session_id, SessionRecord)
        stored = store.events_after(session_id, 0, store.last_seq(session_id))
    given, request = read_setup(markers), record.state.request
    runs = open_session_runs(recorded_files(folder, record), one_map=given.marker_map or None)
    rewp = given.rewp if given.rewp.model_fields_set else request.rewp or given.rewp
    setup = replace(given, marker_map=given.marker_map or request.marker_map, rewp=rewp)
    trials = settled_trials(EVENT.validate_json(event.body) for event in stored if event.type == "trial")
    return record.state.participant, Dataset(runs, setup), trials


def run_files(folder: SessionFolder, record: SessionRecord) -> RunFiles:
    """A session's files. It refuses if one has been moved or cut short since it was written.

    A run has no file if a crash or a full disk came before its first write.
    """
    found = {}
    for number, run in enumerate(record.runs, 1):
        path = folder.recording(number)
        size = path.stat().st_size if path.exists() else 0
        if size < run.size:
            fault = f"has {size} bytes, but {run.size} were recorded" if path.exists() else "is missing"
            raise ConflictError(
                f"The session's recording {path.name} {fault}. Put the whole file back in sessions/{folder.path.name} "
                "in the data folder. Nothing has been changed."
            )
        if size:
            found[path] = run
    return found


def _completed(recording: Recording, run: RunRecord) -> Recording:
    """A recording of format 1 with the commands that the database holds for it."""
    timed = []
    for stamp, command in run.commands:
        if isinstance(command, RunStart):
            command = command.model_copy(update={"rate": recording.layout.rate})
        timed.append((-math.inf if stamp == RUN_START else stamp, command))
    return with_inserted(recording, timed) if timed else recording
