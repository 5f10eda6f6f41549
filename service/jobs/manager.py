"""The queue of background jobs: calibrations, reports and exports."""

import logging
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from ...common.errors import BusyError, ConflictError, InputError, NotFoundError
from ...common.progress import Progress
from ...decoders.methods import METHODS
from ...schema.jobs import Calibration, CalibrationRequest, ExportRequest, Job, Output, ReportRequest
from ...schema.limits import MAX_WAITING_JOBS, MAX_WORKERS
from .. import metrics
from ..storage.folder import DataFolder, new_id
from ..storage.library import Library
from ..storage.removal import remove
from ..storage.store import Store
from ..storage.usage import Usage
from . import work
from .inputs import Inputs, PersonData, file_stem, one_person
from .workers import WorkerPool

OutputKind = Literal["report", "export"]
OUTPUT_KINDS: tuple[OutputKind, ...] = ("report", "export")
SomeJob = TypeVar("SomeJob", bound=Job)
Work = Callable[[Progress], dict[str, Any]]
"""Does a job, and returns the fields that it fills in."""

log = logging.getLogger("rewp")


class Jobs:
    def __init__(
        self, folder: DataFolder, store: Store, library: Library, inputs: Inputs, usage: Usage, workers: WorkerPool
    ) -> None:
        self._folder = folder
        self._store = store
        self._library = library
        self._inputs = inputs
        self._usage = usage
        self._workers = workers
        self._unsaved: dict[tuple[str, str], Job] = {}
        """By kind and id, the jobs that are running, and those whose result the disk refused."""
        self._queue = ThreadPoolExecutor(MAX_WORKERS - 1, "job")  # One worker stays free for uploads and figures.

    def close(self) -> None:
        self._queue.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._queue.shutdown()

    def calibrate(self, request: CalibrationRequest) -> Calibration:
        METHODS.entry(request.method)  # A plug-in is imported only by the worker, where that delays no session.
        job = Calibration(id=new_id(), sources=[*request.sources, *filter(None, [request.eyes])])
        with self._starting("calibration", job) as start:
            person = one_person(self._inputs.people(request))
            priors = [self._library.model_file(id) for id in request.priors]
            eyes = self._inputs.eye_run(request.eyes) if request.eyes else None

            def calibrate(progress: Progress) -> dict[str, Any]:
                file = self._workers.run(work.calibrate, person, request, priors, eyes, progress=progress)
                model = self._library.add_model(file, request.name or person.name, request.sources, person.participant)
                return {"model": model.id, "quality": model.quality}

            start(calibrate)
        return job

    def report(self, request: ReportRequest) -> Output:
        return self._start_output("report", request, work.report)

    def export(self, request: ExportRequest) -> Output:
        return self._start_output("export", request, work.export)

    def get(self, kind: str, id: str, shape: type[SomeJob]) -> SomeJob:
        if isinstance(job := self._unsaved.get((kind, id)), shape):
            return job
        if (job := self._store.find(kind, id, shape)) is None:
            raise NotFoundError(f"There is no {kind} {id[:80]!r}. Start one with POST /v1/{kind}s.")
        if job.status == "running":
            job.status, job.error = "failed", "The service stopped before this was done. Ask for it again."
        return job

    def file(self, kind: OutputKind, id: str, name: str | None = None) -> Path:
        """One of the files of a finished report or export. By default the first, which is the main one."""
        job = self.get(kind, id, Output)
        if job.status != "done":
            raise ConflictError(job.error or f"The {kind} is still being written. Ask again when it is done.")
        name = name or next(iter(job.files), "")
        path = self._folder.output(kind, job.id) / name
        if name not in job.files or not path.is_file():
            raise NotFoundError(f"The {kind} has no file {name[:80]!r}. Its `files` lists them.")
        return path

    def delete(self, kind: OutputKind, id: str) -> None:
        if self.get(kind, id, Output).status == "running":
            raise ConflictError(f"The {kind} is still being written. Delete it when it is done.")
        remove(self._folder.output(kind, id))
        self._forget(kind, id)

    @contextmanager
    def deleting_outputs(self, sources: Sequence[str]) -> Iterator[None]:
        """Remove the files of these sources' reports and exports now, and their entries on leaving.

        The caller removes more files in between, which on a full disk makes the room that the database needs.
        """
        outputs = {
            (kind, id) for kind in OUTPUT_KINDS for source in sources for id in self._store.ids(kind, sources=source)
        }
        with ExitStack() as on_leaving:
            for kind, id in outputs:
                remove(self._folder.output(kind, id))
                on_leaving.callback(self._forget, kind, id)
            yield

    def forget_calibrations(self, sources: Sequence[str]) -> None:
        """A finished calibration holds the summary of its model, so it goes when its participant does."""
        for id in {id for source in sources for id in self._store.ids("calibration", sources=source)}:
            self._forget("calibration", id)

    def _forget(self, kind: str, id: str) -> None:
        self._store.erase(id)
        self._unsaved.pop((kind, id), None)

    def _start_output(
        self, kind: OutputKind, request: ReportRequest | ExportRequest, write: Callable[..., list[str]]
    ) -> Output:
        job = Output(id=new_id(), sources=request.sources)
        with self._starting(kind, job) as start:
            people = self._inputs.people(request)
            job.name = request.name or _name_for(people)
            job.participants = [person.name for person in people]
            folder = self._folder.output(kind, job.id)
            arguments = people, request, job.name, folder / file_stem(f"{kind} {job.name}")

            def write_files(progress: Progress) -> dict[str, Any]:
                folder.mkdir(parents=True)
                with ExitStack() as on_failure:
                    on_failure.callback(remove, folder)
                    files = self._workers.run(write, *arguments, progress=progress)
                    on_failure.pop_all()
                return {"files": files}

            start(write_files)
        return job

    @contextmanager
    def _starting(self, kind: str, job: Job) -> Iterator[Callable[[Work], None]]:
        """Gives the function that queues the job. From now until the job ends, its sources cannot be deleted."""
        if sum(other.status == "running" for other in list(self._unsaved.values())) >= MAX_WAITING_JOBS:
            raise BusyError(f"{MAX_WAITING_JOBS} jobs are waiting, which is the limit. Ask again when one is done.")
        with ExitStack() as holding:
            holding.enter_context(self._usage.reading(job.sources))

            def start(work: Work) -> None:
                job.created = datetime.now(UTC)
                self._store.put(kind, job.id, job)
                self._unsaved[kind, job.id] = job
                self._queue.submit(self._run, kind, job, work, holding.pop_all())

            yield start

    def _run(self, kind: str, job: Job, work: Work, holding: ExitStack) -> None:
        """The job shows as finished only once its sources are released, so that they can be deleted at once."""
        with holding:
            finished = job.model_copy(update=_outcome(kind, job, work))
            try:
                self._store.put(kind, job.id, finished)
                saved = True
            except sqlite3.Error as error:
                log.error("The result of %s %s is kept only in memory: %s", kind, job.id, error)
                metrics.STORAGE_ERRORS.inc()
                saved = False
        if saved:
            self._unsaved.pop((kind, job.id), None)
        elif (kind, job.id) in self._unsaved:
            self._unsaved[kind, job.id] = finished
        log.info("The %s %s is %s", kind, job.id, finished.status)
        metrics.JOBS.labels(kind, finished.status).inc()


def _outcome(kind: str, job: Job, work: Work) -> dict[str, Any]:
    """Do the work, and return the fields of the job that has ended."""

    def progress(done: float, step: str) -> None:
        job.progress, job.step = done, step

    progress(0, "Starting")
    try:
        return work(progress) | {"status": "done", "progress": 1.0, "step": "Done"}
    except (InputError, OSError, sqlite3.Error) as error:
        return {"status": "failed", "error": str(error)}
    except Exception:
        log.exception("The %s %s failed", kind, job.id)
        return {"status": "failed", "error": "An internal error ended it; the server's log has it."}


def _name_for(people: Sequence[PersonData]) -> str:
    """Who and when, as in `p01 2027-01-04`. The date is that of the latest session or upload, in local time."""
    latest = max(source.created for person in people for source in person.sources)
    who = people[0].name if len(people) == 1 else f"{len(people)} participants"
    return f"{who} {latest.astimezone():%Y-%m-%d}"
