"""The calls of `AsyncClient` that concern stored things: uploads, models, jobs, set-ups and participants."""

import asyncio
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from ..schema.catalog import ParticipantData, ParticipantSummary, Plugins, SavedSetup
from ..schema.jobs import Calibration, Job, Output, StoredModel, Upload
from .errors import ServiceError
from .references import File, Ref, as_json, as_query, path_of
from .transport import NOT_FOUND, Transport

POLL_SECONDS = 0.05
"""How often a running job is asked for its progress."""

OnProgress = Callable[[Job], object]
SomeJob = TypeVar("SomeJob", bound=Job)


class CatalogCalls:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._call = transport.call

    async def plugins(self) -> Plugins:
        """The names of the decoding methods, learners and tasks that the service has."""
        return await self._call(Plugins, "GET", "/plugins")

    async def upload(self, *files: File, **settings: Any) -> Upload:
        """Upload runs: all of their files, or a zip. A marker file and the task's logs may be among them.

        The keywords are the fields of `UploadChanges`: `participant`, `marker_map`, `rig` and `log`.
        """
        given = as_json(as_query(**settings))
        fields = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given.items()}
        with ExitStack() as stack:
            parts = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in map(Path, files)]
            return await self._call(Upload, "POST", "/recordings", files=parts, data=fields, timeout=None)

    async def uploads(self, participant: str | None = None) -> list[Upload]:
        return await self._call(list[Upload], "GET", "/recordings", params=as_query(participant=participant))

    async def change_upload(self, upload: Ref, **settings: Any) -> Upload:
        """Save other settings for an upload. The keywords are those of `upload`, and None clears one."""
        return await self._call(Upload, "PATCH", path_of(upload, "recordings"), json=as_json(settings), timeout=None)

    async def delete_upload(self, upload: Ref) -> None:
        await self._call(object, "DELETE", path_of(upload, "recordings"))

    async def models(self, participant: str | None = None) -> list[StoredModel]:
        return await self._call(list[StoredModel], "GET", "/models", params=as_query(participant=participant))

    async def upload_model(self, file: File, participant: str | None = None) -> StoredModel:
        path = Path(file)
        query = as_query(name=path.stem, participant=participant)
        return await self._call(StoredModel, "POST", "/models", content=path.read_bytes(), params=query)

    async def download_model(self, model: Ref, to: File) -> Path:
        return await self._transport.save(f"{path_of(model, 'models')}/file", to)

    async def delete_model(self, model: Ref) -> None:
        await self._call(object, "DELETE", path_of(model, "models"))

    async def calibrate(self, *, progress: OnProgress | None = None, **request: Any) -> Calibration:
        """Fit a model and wait for it. The keywords are the fields of `CalibrationRequest`, such as `sessions`."""
        return await self._run_job(Calibration, "/calibrations", request, progress)

    async def report(
        self, to: File, *, all_files: bool = False, progress: OnProgress | None = None, **request: Any
    ) -> dict[str, Any]:
        """Write the papers' analyses as HTML, and return their numbers. The keywords are those of `ReportRequest`.

        With `all_files`, the JSON and CSV files go beside the page, named as `rewp report` would name them.
        """
        job = await self._run_job(Output, "/reports", request, progress)
        page = await self._transport.save(f"/reports/{job.id}/file", to)
        for name in job.files[1:] if all_files else ():
            beside = page.parent / (page.stem + name.removeprefix(Path(job.files[0]).stem))
            beside.parent.mkdir(exist_ok=True)
            await self._transport.save(f"/reports/{job.id}/files/{quote(name)}", beside)
        return await self._call(dict[str, Any], "GET", f"/reports/{job.id}/numbers")

    async def export(
        self, to: File, format: Literal["epochs", "bids"] = "epochs", *, progress: OnProgress | None = None, **data: Any
    ) -> Path:
        """Save MNE Epochs, or a zip of a BIDS folder. The keywords are those of `ExportRequest`, such as `sessions`."""
        job = await self._run_job(Output, "/exports", data | {"format": format}, progress)
        try:
            return await self._transport.save(f"/exports/{job.id}/file", to)
        finally:
            await self._call(object, "DELETE", f"/exports/{job.id}")  # It is one more copy of the EEG.

    async def setups(self) -> list[SavedSetup]:
        return await self._call(list[SavedSetup], "GET", "/setups")

    async def save_setup(self, name: str, /, **request: Any) -> SavedSetup:
        """Keep the keywords of `open` under a name. A set-up that already has this name is replaced."""
        body, existing = {"name": name, "request": as_json(request)}, await self._find_setup(name)
        method, path = ("PUT", path_of(existing, "setups")) if existing else ("POST", "/setups")
        return await self._call(SavedSetup, method, path, json=body)

    async def export_setup(self, setup: Ref, to: File) -> Path:
        return await self._transport.save(f"{await self._setup_path(setup)}/file", to)

    async def import_setup(self, file: File) -> SavedSetup:
        return await self._call(SavedSetup, "POST", "/setups", content=Path(file).read_bytes())

    async def delete_setup(self, setup: Ref) -> None:
        await self._call(object, "DELETE", await self._setup_path(setup))

    async def participants(self, search: str = "") -> list[ParticipantSummary]:
        """The most recently seen first. `search` is a part of their code."""
        return await self._call(list[ParticipantSummary], "GET", "/participants", params={"search": search})

    async def participant(self, name: str) -> ParticipantData:
        """One participant's sessions, models and uploads, and their knowledge over time."""
        return await self._call(ParticipantData, "GET", path_of(name, "participants"))

    async def delete_participant(self, name: str) -> None:
        """Delete all that `participant` lists, with its reports and exports."""
        await self._call(object, "DELETE", path_of(name, "participants"), timeout=None)

    async def _find_setup(self, key: str) -> SavedSetup | None:
        return next((each for each in await self.setups() if key.casefold() in (each.id, each.name.casefold())), None)

    async def _setup_path(self, setup: Ref) -> str:
        """A set-up may also be given by its name."""
        found = await self._find_setup(setup) if isinstance(setup, str) else setup
        if found is None:
            raise ServiceError(f"there is no set-up {setup!r}: setups() lists them", NOT_FOUND)
        return path_of(found, "setups")

    async def _run_job(
        self, shape: type[SomeJob], path: str, request: dict[str, Any], progress: OnProgress | None
    ) -> SomeJob:
        """Start a job and wait for it. `progress` is called whenever the job has changed."""
        job = await self._call(shape, "POST", path, json=as_json(request))
        seen = None
        while job.status == "running":
            await asyncio.sleep(POLL_SECONDS)
            job = await self._call(shape, "GET", f"{path}/{job.id}")
            if progress and job != seen:
                progress(seen := job)
        if job.status == "failed":
            raise ServiceError(job.error or "the job failed")
        return job
