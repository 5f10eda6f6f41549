"""Calibrations and reports, in the background."""

import logging
import shutil
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from ...common.errors import BusyError, ConflictError, InputError, NotFoundError
from ...common.progress import Progress
from ...decoders.model_file import Model
from ...engine.marker import label_key
from ...engine.marker_map import EYE_CUES
from ...schema.jobs import Calibration, CalibrationRequest, DataRequest, Job
from ...schema.limits import MAX_WAITING_JOBS
from ...streams.runs import Run
from .. import metrics
from ..session.manager import Sessions
from ..storage.folder import DataFolder, new_id
from ..storage.library import Library
from ..storage.recording_set import RecordingSet, joined, session_material
from ..storage.store import Store
from .workers import Workers

AT_ONCE = 2
SomeJob = TypeVar("SomeJob", bound=Job)
Kind = Literal["calibration", "report"]

log = logging.getLogger("rewp")


class Jobs:
    def __init__(
        self, folder: DataFolder, store: Store, library: Library, sessions: Sessions, workers: Workers
    ) -> None:
        self._folder, self._store, self._library, self._sessions = folder, store, library, sessions
        self._workers = workers
        self._running: dict[str, Job] = {}
        self._queue = ThreadPoolExecutor(AT_ONCE, "job")

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._queue.shutdown()

    def calibrate(self, request: CalibrationRequest) -> Calibration:
        material, sources = self._material(request), request.sessions + request.recordings
        job = Calibration(id=new_id(), sources=[*sources, *filter(None, [request.eyes])])
        priors = [self._library.model_file(id) for id in request.priors]
        eyes = self._eyes(request.eyes) if request.eyes else None

        def work(progress: Progress) -> None:
            file = self._workers.run(_calibrate, material, request, priors, eyes, progress=progress)
            model = self._library.add_model(file, request.name or material.name, sources)
            job.model, job.quality = model.id, model.quality

        return self._submit("calibration", job, work)

    def report(self, request: DataRequest) -> Job:
        material, job = self._material(request), Job(id=new_id(), sources=request.sessions + request.recordings)
        page = self._folder.report(job.id)
        return self._submit(
            "report", job, lambda progress: self._workers.run(_report, material, page, progress=progress)
        )

    def get(self, kind: Kind, id: str, shape: type[SomeJob]) -> SomeJob:
        if (job := self._running.get(id)) and type(job) is shape:
            return shape.model_validate(job.model_dump())
        if (job := self._store.find(kind, id, shape)) is None:
            raise NotFoundError(f"There is no {kind} {id[:80]!r}. Start one with POST /v1/{kind}s.")
        if job.status == "running":
            job.status, job.error = "failed", "The service stopped before this was done. Ask for it again."
        return job

    def report_page(self, id: str) -> Path:
        if (job := self.get("report", id, Job)).status != "done":
            raise ConflictError(job.error or "The report is still being written. Ask again when it is done.")
        return self._folder.report(job.id)

    def refuse_if_reading(self, source: str) -> None:
        if any(source in job.sources for job in list(self._running.values())):
            raise ConflictError("A calibration or a report is reading it. Wait until that is done.")
        self._sessions.refuse_if_replaying(source)

    def delete_reports(self, source: str) -> None:
        """A report shows its participant's data, so it goes with them."""
        for job in self._store.newest_first("report", Job):
            if source in job.sources:
                shutil.rmtree(self._folder.report(job.id).parent, ignore_errors=True)
                self._store.erase(job.id)

    def _material(self, request: DataRequest) -> RecordingSet:
        parts = [*map(self._session, request.sessions), *map(self._upload, request.recordings)]
        return joined(parts, request.marker_map, request.rig)

    def _session(self, id: str) -> RecordingSet:
        if session := self._sessions.live.get(id):
            with suppress(OSError):
                session.recorder.flush()
        return session_material(self._folder, self._sessions.record(id))

    def _upload(self, id: str) -> RecordingSet:
        upload = self._library.upload(id)
        return RecordingSet(self._library.files(upload), upload.marker_map or {}, upload.rig, upload.runs[0].name)

    def _eyes(self, id: str) -> RecordingSet:
        with suppress(NotFoundError):
            return self._upload(id)
        return self._session(id)

    def _submit(self, kind: Kind, job: SomeJob, work: Callable[[Progress], None]) -> SomeJob:
        if len(self._running) >= MAX_WAITING_JOBS:
            raise BusyError(f"{MAX_WAITING_JOBS} jobs are waiting, which is the limit. Ask again when one is done.")
        self._store.put(kind, job.id, job)
        self._running[job.id] = job
        self._queue.submit(self._carry_out, kind, job, work)
        return job

    def _carry_out(self, kind: Kind, job: Job, work: Callable[[Progress], None]) -> None:
        def progress(done: float, step: str) -> None:
            job.progress, job.step = done, step

        progress(0, "Starting")
        try:
            work(progress)
            job.progress, job.step, job.status = 1, "Done", "done"
        except (InputError, OSError, sqlite3.Error) as error:
            job.error, job.status = str(error), "failed"
        except Exception:
            log.exception("The %s %s failed", kind, job.id)
            job.error, job.status = "An internal error ended it; the server's log has it.", "failed"
        log.info("The %s %s is %s%s", kind, job.id, job.status, f": {job.error!r}" if job.error else "")
        metrics.JOBS.labels(kind, job.status).inc()
        self._store.put(kind, job.id, job)
        del self._running[job.id]


def _calibrate(
    material: RecordingSet,
    request: CalibrationRequest,
    priors: list[bytes],
    eyes: RecordingSet | None,
    progress: Progress,
) -> bytes:
    from ...calibration.calibrate import calibrate

    return calibrate(
        material.runs(),
        material.marker_map,
        method=request.method,
        horizon=request.horizon,
        priors=[Model.from_bytes(prior) for prior in priors],
        eyes=_cued_run(eyes.runs()) if eyes else None,
        progress=progress,
    ).to_bytes()


def _cued_run(runs: list[Run]) -> Run:
    """The last that holds the eye page's cues, since a session may have gone on to other things."""

    def cued(run: Run) -> bool:
        return any(label_key(marker.label) in EYE_CUES for batch in run.batches() for marker in batch.markers)

    return next(filter(cued, reversed(runs)), runs[0])


def _report(material: RecordingSet, page: Path, progress: Progress) -> None:
    from ...analysis.report.build import report_people
    from ...streams.marker_file import Setup
    from ...streams.study import Dataset

    page.parent.mkdir(parents=True)
    people = {material.name: lambda: Dataset(material.runs(), Setup(material.marker_map))}
    report_people(people, page, title=material.name, progress=progress)
