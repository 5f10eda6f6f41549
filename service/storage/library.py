"""Models and uploaded recordings."""

import shutil
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from ...common.errors import InputError
from ...common.progress import Progress
from ...decoders.model_file import Model
from ...engine.marker_map import Translator
from ...schema.jobs import RunSummary, StoredModel, Upload
from ...schema.limits import MAX_NAME, MAX_UPLOAD_BYTES
from ...schema.markers import MarkerMap
from ...schema.rigs import Rig
from ...streams.files import find_recordings
from ...streams.files.archive import unpack
from ...streams.marker_file import read_setup
from ...streams.runs import Run, open_runs
from ..jobs.workers import Workers
from .folder import DataFolder, new_id
from .store import Store


class Library:
    def __init__(self, folder: DataFolder, store: Store, workers: Workers) -> None:
        self._folder, self._store, self._workers = folder, store, workers

    def add_model(self, file: bytes, name: str | None, sources: Sequence[str] = ()) -> StoredModel:
        id, quality = new_id(), Model.from_bytes(file).quality
        model = StoredModel(id=id, created=datetime.now(UTC), name=name or id, quality=quality, sources=list(sources))
        self._store.put_model_file(id, file)
        self._store.put("model", id, model)
        return model

    def model(self, id: str) -> StoredModel:
        return self._store.get("model", id, StoredModel)

    def model_file(self, id: str) -> bytes:
        return self._store.model_file(id)

    def models(self) -> list[StoredModel]:
        return self._store.newest_first("model", StoredModel)

    def delete_model(self, id: str) -> None:
        self._store.erase(self.model(id).id)

    def add_upload(self, files: Iterable[tuple[str, BinaryIO]], rig: str | Rig | None = None) -> Upload:
        id = new_id()
        folder = self._folder.upload(id)
        folder.mkdir(parents=True)
        try:
            for name, content in files:
                with (folder / _plain_name(name, folder)).open("xb") as saved:
                    shutil.copyfileobj(content, saved)
            upload = self._workers.run(_survey, folder, rig)
            self._store.put("recording", id, upload)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return upload

    def upload(self, id: str) -> Upload:
        return self._store.get("recording", id, Upload)

    def uploads(self) -> list[Upload]:
        return self._store.newest_first("recording", Upload)

    def files(self, upload: Upload) -> list[Path]:
        return [self._folder.upload(upload.id) / run.name for run in upload.runs]

    def delete_upload(self, id: str) -> None:
        shutil.rmtree(self._folder.upload(self.upload(id).id), ignore_errors=True)
        self._store.erase(id)


def _plain_name(given: str, folder: Path) -> str:
    """Only the last part, by either system's separators, so that it cannot name a place."""
    name = PureWindowsPath(given).name
    if not name.strip(". ") or not name.isprintable() or len(name.encode()) > MAX_NAME or set(name) & set('<>:"|?*'):
        raise InputError(f"{given[:80]!r} cannot be a file's name. Rename the file.")
    if (folder / name).exists():
        raise InputError(f"Two files are named {name!r}. Rename one, or upload their folders as a zip.")
    return name


def _survey(folder: Path, rig: str | Rig | None, progress: Progress) -> Upload:
    """Reads every run to its end, so that a faulty one is refused now and not in the middle of a session."""
    room = MAX_UPLOAD_BYTES
    for archive in [path for path in folder.iterdir() if path.suffix.casefold() == ".zip"]:
        unpack(archive, folder, room)
        archive.unlink()
        room = MAX_UPLOAD_BYTES - sum(path.stat().st_size for path in folder.rglob("*"))
    if not (paths := find_recordings(folder)):
        raise InputError("No recording is among these files. docs/recordings.md lists the formats; send all parts.")
    maps = [path for path in folder.rglob("*") if path.suffix.casefold() == ".toml" and not path.name.startswith(".")]
    if len(maps) > 1:
        raise InputError(f"{maps[0].name} and {maps[1].name} could both be the marker map. Upload one of them.")
    setup = read_setup(maps[0] if maps else None, None)
    runs = [
        RunSummary(
            name=run.path.relative_to(folder).as_posix(),
            rate=run.rate,
            seconds=run.sample_count / run.rate,
            channels=run.channels,
            labels=_labels(run, setup.marker_map),
        )
        for run in open_runs(paths, rig or setup.rig, within=folder)
    ]
    return Upload(
        id=folder.name, created=datetime.now(UTC), runs=runs, marker_map=setup.marker_map or None, rig=rig or setup.rig
    )


def _labels(run: Run, marker_map: MarkerMap) -> dict[str, int]:
    translator = Translator(marker_map)
    for batch in run.batches():
        for marker in batch.markers:
            translator.translate(marker)
    return translator.labels()
