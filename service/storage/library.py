"""The models and the uploaded recordings that a service keeps."""

import itertools
import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

from ...common.errors import BusyError, InputError
from ...common.progress import Progress
from ...decoders.model_file import Model
from ...engine.marker_map import keyed
from ...schema.jobs import StoredModel, Upload, UploadChanges
from ...schema.limits import MAX_NAME, MAX_WAITING_JOBS
from ...schema.neural import Quality
from ..jobs.workers import WorkerPool
from .folder import DataFolder, new_id
from .removal import remove
from .store import Store
from .uploads import UploadFiles, survey_again, survey_files

FIGURES_KEPT = 64
"""How many drawn figures stay in memory, at about 100 kB each."""


class Library:
    def __init__(self, folder: DataFolder, store: Store, workers: WorkerPool) -> None:
        self._folder = folder
        self._store = store
        self._workers = workers
        self._places = threading.Semaphore(MAX_WAITING_JOBS)
        self._naming = threading.Lock()
        self._drawing = threading.Lock()
        self._changing = threading.Lock()
        self._figure = lru_cache(FIGURES_KEPT)(lambda id: workers.run(_draw, self.model(id).quality))

    def add_model(
        self, file: bytes, name: str | None, sources: Sequence[str] = (), participant: str | None = None
    ) -> StoredModel:
        """Store a model's file. If its name is taken, it gets a number, as in `p01 (2)`."""
        id, quality = new_id(), Model.from_bytes(file).quality
        with self._naming:
            taken = {name for (name,) in self._store.fields("model", "name")}
            names = itertools.chain([name or id], (f"{name} ({number})" for number in itertools.count(2)))
            model = StoredModel(
                id=id,
                created=datetime.now(UTC),
                name=next(free for free in names if free not in taken),
                participant=participant,
                quality=quality,
                sources=list(sources),
            )
            self._store.put("model", id, model, file)
        return model

    def model(self, id: str) -> StoredModel:
        return self._store.get("model", id, StoredModel)

    def latest_model(self, participant: str) -> StoredModel | None:
        return next(map(self.model, self._store.ids("model", participant=participant)), None)

    def model_file(self, id: str) -> bytes:
        return self._store.model_file(id)

    def figure(self, id: str) -> bytes:
        """The summary of a model's calibration, as a PNG. Figures are drawn in turn, so each is drawn only once."""
        with self._place_in_queue(), self._drawing:
            return self._figure(self.model(id).id)

    def delete_model(self, id: str) -> None:
        self._store.erase(self.model(id).id)
        self._figure.cache_clear()

    def add_upload(self, files: Iterable[tuple[str, BinaryIO]], given: UploadChanges) -> Upload:
        """Store files by name and content. What is `given` overrules a marker file among them."""
        upload = Upload(id=new_id(), created=datetime.now(UTC), runs=[])
        folder = self._folder.upload(upload.id)
        folder.mkdir(parents=True)
        try:
            for name, content in files:
                with (folder / plain_name(name, folder)).open("xb") as saved:
                    shutil.copyfileobj(content, saved)
            with self._place_in_queue():
                upload = self._workers.run(survey_files, folder, upload, given)
            self._store.put("recording", upload.id, upload)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)  # Whatever stays is cleared at the next start.
            raise
        return upload

    def change_upload(self, id: str, changes: UploadChanges) -> Upload:
        """Keep another map, rig, participant or log mapping. A change that the files do not fit is refused."""
        keyed(changes.marker_map or {})
        with self._place_in_queue(), self._changing:
            before = self.upload(id)
            upload = changes.applied_to(before)
            remapped = upload.logs and upload.marker_map != before.marker_map
            if remapped or (upload.rig, upload.log) != (before.rig, before.log):
                upload = self._workers.run(survey_again, self._folder.upload(id), upload)
            if changes.log and upload.log_problem:
                raise InputError(upload.log_problem)
            self._store.put("recording", id, upload)
        return upload

    def upload(self, id: str) -> Upload:
        return self._store.get("recording", id, Upload)

    def files(self, upload: Upload) -> UploadFiles:
        return UploadFiles(self._folder.upload(upload.id), upload)

    def delete_upload(self, id: str) -> None:
        remove(self._folder.upload(self.upload(id).id))
        self._store.erase(id)

    @contextmanager
    def _place_in_queue(self) -> Iterator[None]:
        """Each request that waits for a worker holds one of the server's threads, so only so many may wait."""
        if not self._places.acquire(blocking=False):
            raise BusyError(f"{MAX_WAITING_JOBS} uploads and figures are waiting, which is the limit. Ask again soon.")
        try:
            yield
        finally:
            self._places.release()


def plain_name(given: str, folder: Path) -> str:
    """The last part of an uploaded file's name, by either system's separators, so that it stays inside `folder`."""
    name = PureWindowsPath(given).name
    if not name.strip(". ") or not name.isprintable() or len(name.encode()) > MAX_NAME or set(name) & set('<>:"|?*'):
        raise InputError(f"{given[:80]!r} cannot be a file's name. Rename the file.")
    if (folder / name).exists():
        raise InputError(f"Two files are named {name!r}. Rename one, or upload their folders as a zip.")
    return name


def _draw(quality: Quality, progress: Progress) -> bytes:
    from ...calibration.figure import draw_summary

    with TemporaryDirectory() as folder:
        draw_summary(quality, path := Path(folder) / "summary.png")
        return path.read_bytes()
