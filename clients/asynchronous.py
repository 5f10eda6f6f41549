"""The client for asyncio. `blocking.py` offers the same calls to other code."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import RootModel

from ..schema.catalog import StreamInReach, TaskToken
from ..schema.events import EVENT, Event, StatusEvent, SteeringEvent
from ..schema.learner import Knowledge, NextItem
from ..schema.markers import MarkerFields
from ..schema.sessions import Averages, SessionState
from .catalog import CatalogCalls
from .errors import ServiceError, UnreachableError
from .evidence import EvidenceReader
from .references import File, Ref, as_json, as_query, path_of
from .sender import AsyncSender, marker_json
from .transport import CONFLICT, RETRY_SECONDS, Transport

if TYPE_CHECKING:
    import pandas as pd


class AsyncClient(CatalogCalls):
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
        super().__init__(Transport(url, token, cafile))
        self._patience = patience
        self._evidence: dict[str, EvidenceReader] = {}

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def streams(self) -> list[StreamInReach]:
        """The LSL streams in reach of the service, each with the sessions that use it."""
        return await self._call(list[StreamInReach], "GET", "/streams")

    async def open(self, setup: Ref | None = None, **request: Any) -> SessionState:
        """Open a session. The keywords are the fields of `SessionRequest`, and overrule those of a saved `setup`."""
        base = "" if setup is None else await self._setup_path(setup)
        return await self._call(SessionState, "POST", f"{base}/sessions", json=as_json(request))

    async def sessions(
        self,
        *,
        participant: str | None = None,
        search: str | None = None,
        status: str | list[str] | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[SessionState]:
        """Newest first. `search` is a part of the participant's code, in any case."""
        query = as_query(participant=participant, search=search, status=status, limit=limit, offset=offset)
        return await self._call(list[SessionState], "GET", "/sessions", params=query)

    async def state(self, session: Ref) -> SessionState:
        return await self._call(SessionState, "GET", path_of(session))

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

    async def use_model(self, session: Ref, model: Ref, adapt: bool = False) -> SessionState:
        """Switch a running session to another model, between two trials."""
        return await self._command(session, "model", {"model": model, "adapt": adapt})

    async def map_markers(self, session: Ref, marker_map: dict[str, Any], correction: bool = False) -> None:
        """Change the labels' meanings from now on or, as a `correction`, from the session's start."""
        path = f"{path_of(session)}/marker_map"
        await self._call(object, "PUT", path, json=as_json(marker_map), params={"correction": correction})

    async def use_marker_stream(self, session: Ref, name: str, **details: str) -> SessionState:
        """Give a running session an LSL marker stream. `type`, `source_id` or `host` tells namesakes apart."""
        return await self._call(SessionState, "PUT", f"{path_of(session)}/marker_stream", json={"lsl": name, **details})

    async def task_token(self, session: Ref) -> str | None:
        """A token that allows this session's task and nothing else. None if the service needs no token."""
        return (await self._call(TaskToken, "GET", f"{path_of(session)}/task_token")).token

    async def delete(self, session: Ref) -> None:
        """Delete a session with its data, reports and exports. What its state's `same_eeg` names stays."""
        await self._call(object, "DELETE", path_of(session))

    async def mark(self, session: Ref, marker: str | MarkerFields | None = None, /, **fields: Any) -> None:
        """Send one marker, stamped when it arrives. Feedback needs the exact stamps of a `sender`."""
        await self._call(object, "POST", f"{path_of(session)}/markers", json=marker_json(marker, fields))

    async def sender(
        self, session: Ref, clock: Callable[[], float] = time.perf_counter, limit: int = 256 << 20
    ) -> AsyncSender:
        """Connect to send markers and EEG stamped by `clock`. In an outage, up to `limit` bytes are kept."""
        return await AsyncSender(self._transport, await self.state(session), clock, limit).opened()

    async def events(self, session: Ref, after: int = 0, epochs: bool = False) -> AsyncGenerator[Event]:
        """Every event after `seq` = `after`, in order and once, until the session ends.

        If the service crashes meanwhile, this waits for it to return and for the session to be continued.
        With `epochs`, each live trial is followed by an event with its EEG.
        """
        was_live, deadline = False, None
        while True:
            try:
                status = (await self.state(session)).status
                if live := status in ("running", "paused"):
                    was_live, deadline = True, None
                async with self._transport.socket(
                    f"{path_of(session)}/events?after={after}&epochs={epochs:d}"
                ) as socket:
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

    async def next(self, session: Ref, after_trial: int | None = None, stimulus: str | None = None) -> NextItem:
        """What the session's task should show next, once `after_trial` trials are decoded.

        `stimulus` asks an agent for its action in that state.
        """
        body = as_query(after_trial=after_trial, stimulus=stimulus)
        deadline = None
        while True:
            try:
                try:
                    return await self._call(NextItem, "POST", f"{path_of(session)}/next", json=body)
                except ServiceError as error:
                    if error.status != CONFLICT or (await self.state(session)).status != "interrupted":
                        raise
                    problem = error
            except UnreachableError as error:
                problem = error
            deadline = await self._wait(problem, deadline)

    async def evidence(self, session: Ref, id: int | str, timeout: float = 10) -> float:
        """Wait for the EEG's verdict on the feedback that was sent with this `id` and no reward.

        It is the log-likelihood ratio of good against bad, in nats, so it can be summed. It is 0 for a rejected trial,
        and the sham's in a sham session. Each trial's evidence is given once, so ids may be used again.
        """
        reader = EvidenceReader(lambda after: self.events(session, after))
        return await self._evidence.setdefault(path_of(session), reader).take(id, timeout)

    async def trials(self, session: Ref) -> "pd.DataFrame":
        """One row a trial. Nested fields become columns such as `valence.p_positive` and `learner.rpe`."""
        from .table import trial_table

        return trial_table(await self._call(list[dict[str, Any]], "GET", f"{path_of(session)}/trials"))

    async def log(self, session: Ref) -> list[StatusEvent]:
        """The session's status events, among which its notes have the code `note`."""
        return await self._call(list[StatusEvent], "GET", f"{path_of(session)}/log")

    async def knowledge(self, session: Ref) -> Knowledge | None:
        return (await self._call(RootModel[Knowledge | None], "GET", f"{path_of(session)}/knowledge")).root

    async def steering(self, session: Ref) -> list[SteeringEvent]:
        """For a task that the EEG steers, the posterior or the policy after each trial, and each decision."""
        return await self._call(list[SteeringEvent], "GET", f"{path_of(session)}/steering")

    async def averages(self, session: Ref, channels: Iterable[str] = ()) -> Averages:
        """The win and loss ERPs, by default of all channels."""
        return await self._call(Averages, "GET", f"{path_of(session)}/averages", params={"channel": list(channels)})

    async def download(
        self, session: Ref, what: Literal["trials.csv", "log.csv", "recording", "model"], to: File
    ) -> Path:
        return await self._transport.save(f"{path_of(session)}/{what}", to)

    async def _command(self, session: Ref, name: str, body: dict[str, Any] | None = None) -> SessionState:
        return await self._call(SessionState, "POST", f"{path_of(session)}/{name}", json=as_json(body))

    async def _wait(self, problem: ServiceError, deadline: float | None) -> float:
        """Sleep before another try, or give up. Returns the deadline of this outage."""
        deadline = deadline or time.monotonic() + self._patience
        if time.monotonic() >= deadline:
            raise problem
        await asyncio.sleep(RETRY_SECONDS)
        return deadline
