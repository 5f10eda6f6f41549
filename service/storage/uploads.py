"""The files of an upload: sorting them into recordings, a marker file and logs, and opening them as runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.errors import InputError
from ...common.progress import Progress
from ...engine.marker_map import Translator
from ...schema.jobs import RunSummary, Upload, UploadChanges
from ...schema.limits import MAX_UPLOAD_BYTES
from ...streams.files.archive import unpack
from ...streams.files.formats import find_recordings, visible_files
from ...streams.marker_file import Setup, is_marker_map, read_setup
from ...streams.runs import Run
from ...streams.study import entities


@dataclass(frozen=True)
class UploadFiles:
    """An upload with its folder. Nothing is open, so it can go to a worker process."""

    folder: Path
    upload: Upload

    @property
    def paths(self) -> list[Path]:
        return [self.folder / run.name for run in self.upload.runs]

    @property
    def setup(self) -> Setup:
        upload = self.upload
        return Setup(upload.marker_map or {}, upload.rig, report=upload.report, log=upload.log, rewp=upload.rewp)

    def runs(self, setup: Setup, paths: Sequence[Path] | None = None) -> list[Run]:
        """Open one person's runs, by default all, with their logs joined.

        A table that does not fit the runs is left aside if the markers need no log, since it may be anything.
        """
        paths = paths or self.paths
        if len(people := _by_person(paths)) > 1:
            raise InputError(f"This upload holds {len(people)} people. Upload one person's runs by themselves.")
        left_aside = self.upload.log_problem and not _needs_log(setup)
        logs = [] if left_aside else [self.folder / name for name in self.upload.logs]
        return setup.open_runs(paths, _logs_of(paths, logs, len(_by_person(self.paths)) > 1), within=self.folder)


def survey_files(folder: Path, upload: Upload, given: UploadChanges, progress: Progress) -> Upload:
    """Fill in a new upload from the files in its folder. What is `given` overrules the marker file among them."""
    _unpack_archives(folder)
    if not (paths := find_recordings(folder)):
        raise InputError("No recording is among these files. docs/recordings.md lists the formats; send all parts.")
    maps = [path for path in visible_files(folder) if path.is_file() and path not in paths and is_marker_map(path)]
    if len(maps) > 1:
        raise InputError(f"{maps[0].name} and {maps[1].name} could both be the marker map. Upload one of them.")
    setup = read_setup(maps[0] if maps else None, None)
    upload.marker_map, upload.rig = setup.marker_map or None, setup.rig
    upload.log, upload.rewp, upload.report = setup.log, setup.rewp, setup.report
    return _survey(folder, given.applied_to(upload), paths)


def survey_again(folder: Path, upload: Upload, progress: Progress) -> Upload:
    """Read an upload's files again, after its rig, its marker map or its logs' columns have changed."""
    return _survey(folder, upload, UploadFiles(folder, upload).paths)


def _survey(folder: Path, upload: Upload, paths: Sequence[Path]) -> Upload:
    """Every run is read to its end, so that a faulty one is refused now and not in the middle of a session."""
    from ...streams.logs.finding import find_logs, log_columns

    files, people = UploadFiles(folder, upload), _by_person(paths)
    runs = [run for own in people for run in replace(files.setup, log=None).open_runs(own, within=folder)]
    upload.runs = [_summary(run, folder, files.setup) for run in runs]

    logs = find_logs(folder, upload.log) or find_logs(folder)
    upload.logs = [path.relative_to(folder).as_posix() for path in logs]
    upload.log_columns = list(dict.fromkeys(name for path in logs for name in log_columns(path, upload.log).values()))
    upload.log_problem, upload.log_joins = None, []
    try:
        if logs or upload.log:
            joined = [run for own in people for run in files.runs(files.setup, own)]
            upload.log_joins = [run.join.message for run in joined if run.join]
    except InputError as error:
        upload.log_problem = str(error).replace(f"{folder}{os.sep}", "")

    used = {path.resolve() for path in (*logs, *(path for run in runs for path in run.files))}
    if any("sub" in entities(path) for path in paths):
        used |= {*folder.rglob("*.json"), *folder.rglob("*.tsv")}  # In BIDS these describe the study and its runs.
    upload.unused = [
        path.relative_to(folder).as_posix()
        for path in visible_files(folder)
        if path.is_file() and used.isdisjoint([path, *path.parents]) and not is_marker_map(path)
    ]
    return upload


def _summary(run: Run, folder: Path, setup: Setup) -> RunSummary:
    translator = Translator(setup.marker_map)
    for batch in run.batches():
        for marker in batch.markers:
            translator.translate(marker)
    return RunSummary(
        name=run.path.relative_to(folder).as_posix(),
        rate=run.rate,
        seconds=run.sample_count / run.rate,
        channels=run.channels,
        labels=translator.labels(),
    )


def _unpack_archives(folder: Path) -> None:
    room = MAX_UPLOAD_BYTES
    for archive in [path for path in folder.iterdir() if path.suffix.casefold() == ".zip"]:
        unpack(archive, folder, room)
        archive.unlink()
        room = MAX_UPLOAD_BYTES - sum(path.stat().st_size for path in folder.rglob("*"))


def _by_person(paths: Sequence[Path]) -> list[list[Path]]:
    """The runs of each `sub-` label. Runs are one person's unless at least two labels occur."""
    groups: dict[str | None, list[Path]] = {}
    for path in paths:
        groups.setdefault(entities(path).get("sub"), []).append(path)
    return list(groups.values()) if len(groups.keys() - {None}) > 1 else [list(paths)]


def _needs_log(setup: Setup) -> bool:
    feedbacks = [fields for fields in setup.marker_map.values() if fields.event == "feedback"]
    return bool(setup.log) or any(fields.reward is None for fields in feedbacks)


def _logs_of(runs: Sequence[Path], logs: Sequence[Path], in_group: bool) -> list[Path]:
    """The logs whose BIDS labels agree with the runs'. In a group, each log must say whose it is."""
    if in_group and (unlabelled := [log for log in logs if "sub" not in entities(log)]):
        raise InputError(f"{unlabelled[0].name} is among several people's files. Put sub-LABEL_ in its name.")
    labels = {key: {entities(run).get(key) for run in runs} - {None} for key in ("sub", "ses", "task")}
    return [log for log in logs if all(entities(log).get(key) in {None, *own} for key, own in labels.items() if own)]
