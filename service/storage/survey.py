"""Sorts uploaded files into recordings, a marker map and logs, and reads them through. It runs in a worker process."""

from collections.abc import Sequence
from pathlib import Path

from ...common.errors import InputError
from ...common.progress import Progress
from ...engine.marker_map import Translator
from ...schema.jobs import RunSummary, Upload, UploadChanges
from ...schema.limits import MAX_UPLOAD_BYTES
from ...schema.markers import MarkerMap
from ...streams.files import find_recordings
from ...streams.files.archive import unpack
from ...streams.marker_file import is_marker_map, read_setup
from ...streams.runs import Run, open_runs


def survey_files(folder: Path, upload: Upload, given: UploadChanges, progress: Progress) -> Upload:
    """Fill in a new upload from the files in its folder. What is `given` overrules the marker file among them."""
    _unpack_archives(folder)
    if not (paths := find_recordings(folder)):
        raise InputError("No recording is among these files. docs/recordings.md lists the formats; send all parts.")
    others = [path for path in sorted(folder.rglob("*")) if _is_visible(path, folder) and path not in paths]
    maps = list(filter(is_marker_map, others))
    if len(maps) > 1:
        raise InputError(f"{maps[0].name} and {maps[1].name} could both be the marker map. Upload one of them.")
    setup = read_setup(maps[0] if maps else None, None)
    upload.marker_map = setup.marker_map or None
    upload.rig = setup.rig
    upload.log, upload.rewp, upload.report = setup.log, setup.rewp, setup.report
    return _with_runs(folder, given.applied_to(upload), paths)


def survey_again(folder: Path, upload: Upload, progress: Progress) -> Upload:
    """Read an upload's runs again, after its rig or the meaning of its files has changed."""
    return _with_runs(folder, upload, [folder / run.name for run in upload.runs])


def _with_runs(folder: Path, upload: Upload, paths: Sequence[Path]) -> Upload:
    """Every run is read to its end, so that a faulty one is refused now and not in the middle of a session."""
    upload.runs = [
        RunSummary(
            name=run.path.relative_to(folder).as_posix(),
            rate=run.rate,
            seconds=run.sample_count / run.rate,
            channels=run.channels,
            labels=_labels(run, upload.marker_map or {}),
        )
        for run in open_runs(paths, upload.rig, within=folder)
    ]
    return upload


def _unpack_archives(folder: Path) -> None:
    room = MAX_UPLOAD_BYTES
    for archive in [path for path in folder.iterdir() if path.suffix.casefold() == ".zip"]:
        unpack(archive, folder, room)
        archive.unlink()
        room = MAX_UPLOAD_BYTES - sum(path.stat().st_size for path in folder.rglob("*"))


def _is_visible(path: Path, folder: Path) -> bool:
    """Zip files made on a Mac hold hidden twins of every file."""
    return path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)


def _labels(run: Run, marker_map: MarkerMap) -> dict[str, int]:
    translator = Translator(marker_map)
    for batch in run.batches():
        for marker in batch.markers:
            translator.translate(marker)
    return translator.labels()
