"""The client for asyncio. `blocking.py` offers the same calls to other code."""

import asyncio
import os
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import RootModel
from pydantic_core import to_jsonable_python

from ..schema.events import EVENT, Event
from ..schema.jobs import Calibration, Job, StoredModel, Upload
from ..schema.learner import Knowledge, NextItem
from ..schema.markers import MarkerFields
from ..schema.rigs import StreamSummary
from ..schema.sessions import Averages, SessionState
from .errors import ServiceError, UnreachableError
from .sender import AsyncSender, marker_json
from .transport import CONFLICT, RETRY_SECONDS, Transport

if TYPE_CHECKING:
    import pandas as pd

Ref = str | SessionState | Upload | StoredModel
"""An id, or the object that has it."""
File = str | os.PathLike[str]
Progress = Callable[[Job], object]
J = TypeVar("J", bound=Job)


class AsyncClient:
    """A connection to `rewp serve`.

    `url` may be the address that the service prints, token included; otherwise the token is `token` or REWP_TOKEN.
    `cafile` is the certificate to trust for https. `events` and `next` outlast an outage of `patience` seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8420",
        token: str | None = None,
        *,
        cafile: File | None = None,
        patience: float = 600,
    ) -> None:
        self._transport = Transport(url, token, cafile)
        self._call = self._transport.call
        self._patience = patience

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def streams(self) -> list[StreamSummary]:
        """The LSL streams in reach of the service."""
        return await self._call(list[StreamSummary], "GET", "/streams")

    async def open(self, **request: Any) -> SessionState:
        """Open a session. The keywords are the fields of `SessionRequest`."""
        return await self._call(SessionState, "POST", "/sessions", json=_body(request))

    async def sessions(self) -> list[SessionState]:
        """Newest first."""
        return await self._call(list[SessionState], "GET", "/sessions")

    async def state(self, session: Ref) -> SessionState:
        return await self._call(SessionState, "GET", _path(session))

    async def pause(self, session: Ref) -> SessionState:
        return await self._command(session, "pause")

    async def resume(self, session: Ref) -> SessionState:
        """End a pause."""
        return await self._command(session, "resume")

    async def note(self, session: Ref, text: str) -> SessionState:
        return await self._command(session, "notes", {"text": text})

    async def stop(self, session: Ref) -> SessionState:
        return await self._command(session, "stop")

    async def carry_on(self, session: Ref, model: Ref | None = None, adapt: bool = False) -> SessionState:
        """Continue a stopped or interrupted session as a new run, with its learner and schedule."""
        return await self._command(session, "continue", {"model": model, "adapt": adapt})

    async def decode(self, session: Ref, **changes: Any) -> SessionState:
        """Decode a stored session again, into a new one. The keywords are the fields of `DecodeRequest`."""
        return await self._command(session, "decode", changes)

    async def map_markers(self, session: Ref, marker_map: dict[str, Any]) -> None:
        await self._call(object, "PUT", f"{_path(session)}/marker_map", json=_body(marker_map))

    async def delete(self, session: Ref) -> None:
        """Delete a session with all its data."""
        await self._call(object, "DELETE", _path(session))

    async def mark(self, session: Ref, marker: str | MarkerFields | None = None, /, **fields: Any) -> None:
        """Send one marker, stamped when it arrives. Feedback needs the exact stamps of a `sender`."""
        await self._call(object, "POST", f"{_path(session)}/markers", json=marker_json(marker, fields))

    async def sender(
        self, session: Ref, clock: Callable[[], float] = time.perf_counter, limit: int = 256 << 20
    ) -> AsyncSender:
        """Connect to send markers and EEG stamped by `clock`. In an outage, up to `limit` bytes are kept."""
        return await AsyncSender(self._transport, await self.state(session), clock, limit).opened()

    async def events(self, session: Ref, after: int = 0) -> AsyncGenerator[Event]:
        """Every event after `seq` = `after`, in order and once, until the session ends.

        If the service crashes meanwhile, this waits for it to return and for the session to be continued.
        """
        was_live, deadline = False, None
        while True:
            try:
                status = (await self.state(session)).status
                if live := status in ("running", "paused"):
                    was_live, deadline = True, None
                async with self._transport.socket(f"{_path(session)}/events?after={after}") as socket:
                    async for message in socket:
                        event = EVENT.validate_json(message)
                        after = event.seq
                        yield event
                if live or socket.close_code != 1000:
                    continue
                if not (was_live and status == "interrupted"):
                    return
                problem = ServiceError("the session was interrupted, and nobody continued it")
            except UnreachableError as error:
                if not was_live:
                    raise
                problem = error
            deadline = await self._wait(problem, deadline)

    async def next(self, session: Ref, after_trial: int | None = None) -> NextItem:
        """What the session's task should show next, once `after_trial` trials are decoded."""
        deadline = None
        while True:
            try:
                try:
                    return await self._call(
                        NextItem, "POST", f"{_path(session)}/next", json={"after_trial": after_trial}
                    )
                except ServiceError as error:
                    if error.status != CONFLICT or (await self.state(session)).status != "interrupted":
                        raise
                    problem = error
            except UnreachableError as error:
                problem = error
            deadline = await self._wait(problem, deadline)

    async def trials(self, session: Ref) -> "pd.DataFrame":
        """One row a trial. Nested fields become columns such as `valence.p_positive` and `learner.rpe`."""
        from .table import trial_table

        return trial_table(await self._call(list[dict[str, Any]], "GET", f"{_path(session)}/trials"))

    async def knowledge(self, session: Ref) -> Knowledge | None:
        return (await self._call(RootModel[Knowledge | None], "GET", f"{_path(session)}/knowledge")).root

    async def averages(self, session: Ref, channels: Iterable[str] = ()) -> Averages:
        """The win and loss ERPs, by default of all channels."""
        return await self._call(Averages, "GET", f"{_path(session)}/averages", params={"channel": list(channels)})

    async def download(self, session: Ref, what: Literal["trials.csv", "recording", "model"], to: File) -> Path:
        return await self._save(f"{_path(session)}/{what}", to)

    async def upload(self, *files: File) -> Upload:
        """Upload consecutive runs of one person: all of their files, or a zip. A TOML file is their marker map."""
        with ExitStack() as stack:
            parts = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in map(Path, files)]
            return await self._call(Upload, "POST", "/recordings", files=parts, timeout=None)

    async def models(self) -> list[StoredModel]:
        return await self._call(list[StoredModel], "GET", "/models")

    async def upload_model(self, file: File) -> StoredModel:
        path = Path(file)
        return await self._call(StoredModel, "POST", "/models", content=path.read_bytes(), params={"name": path.stem})

    async def download_model(self, model: Ref, to: File) -> Path:
        return await self._save(f"{_path(model, 'models')}/file", to)

    async def calibrate(self, *, progress: Progress | None = None, **request: Any) -> Calibration:
        """Fit a model and wait for it. The keywords are the fields of `CalibrationRequest`, such as `sessions`."""
        return await self._run_job(Calibration, "/calibrations", request, progress)

    async def report(self, to: File, *, progress: Progress | None = None, **request: Any) -> dict[str, Any]:
        """Write the papers' analyses as HTML, and return their numbers. The keywords are those of `DataRequest`."""
        job = await self._run_job(Job, "/reports", request, progress)
        await self._save(f"/reports/{job.id}/file", to)
        return await self._call(dict[str, Any], "GET", f"/reports/{job.id}/numbers")

    async def _command(self, session: Ref, name: str, body: dict[str, Any] | None = None) -> SessionState:
        return await self._call(SessionState, "POST", f"{_path(session)}/{name}", json=_body(body))

    async def _wait(self, problem: ServiceError, deadline: float | None) -> float:
        """Sleep before another try, or give up. Returns the deadline of this outage."""
        deadline = deadline or time.monotonic() + self._patience
        if time.monotonic() >= deadline:
            raise problem
        await asyncio.sleep(RETRY_SECONDS)
        return deadline

    async def _run_job(self, kind: type[J], path: str, request: dict[str, Any], progress: Progress | None) -> J:
        job = await self._call(kind, "POST", path, json=_body(request))
        while job.status == "running":
            await asyncio.sleep(0.2)
            job = await self._call(kind, "GET", f"{path}/{job.id}")
            if progress:
                progress(job)
        if job.status == "failed":
            raise ServiceError(job.error or "the job failed")
        return job

    async def _save(self, path: str, to: File) -> Path:
        """A download that breaks off leaves what was at `to` as it was."""
        partial = Path(f"{os.fspath(to)}.partial")
        try:
            async with self._transport.stream("GET", path) as response:
                with partial.open("wb") as file:
                    async for block in response.aiter_bytes():
                        file.write(block)
            return partial.replace(to)
        finally:
            partial.unlink(missing_ok=True)


def _path(ref: Ref, kind: str = "sessions") -> str:
    return f"/{kind}/{quote(ref if isinstance(ref, str) else ref.id, safe='')}"


def _body(value: Any) -> Any:
    """JSON in which stored things stand as their ids."""
    if isinstance(value, SessionState | Upload | StoredModel):
        return value.id
    if isinstance(value, dict):
        return {key: _body(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_body(inner) for inner in value]
    return to_jsonable_python(value)
