"""A session's websockets: events and traces out, EEG and markers in."""

import asyncio
import logging
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool

from ...common.errors import BusyError, ConflictError, InputError
from ...schema.base import RequestModel, explain
from ...schema.limits import MAX_JSON_BYTES, MAX_STREAM_CHANNELS, MAX_SUBSCRIBERS
from ...schema.markers import SentMarker
from .. import metrics
from ..clock import now
from ..service import Service
from ..session.event_log import EventLog
from ..session.live import LiveSession
from ..session.views import Viewer
from .context import CurrentService
from .outgoing import OutgoingSocket
from .problems import STATUSES

TRACE_EVERY = 0.1

router = APIRouter(prefix="/v1/sessions/{id}")
log = logging.getLogger("rewp")


class Ping(RequestModel):
    type: Literal["ping"]
    sent: float


class TypedMarker(SentMarker):
    type: Literal["marker"]


INGEST_TEXT: TypeAdapter[Ping | TypedMarker] = TypeAdapter(Annotated[Ping | TypedMarker, Field(discriminator="type")])


@router.websocket("/events")
async def events(
    socket: WebSocket,
    service: CurrentService,
    id: str,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    epochs: bool = False,
) -> None:
    async def work() -> None:
        source = await run_in_threadpool(service.sessions.events, id)
        with metrics.SUBSCRIBERS.track_inprogress():
            outgoing = OutgoingSocket(socket)
            await outgoing.run(_send_events(outgoing, source, after, service.sessions.live.get(id) if epochs else None))

    await _serve(socket, service, id, work())


@router.websocket("/traces")
async def traces(
    socket: WebSocket,
    service: CurrentService,
    id: str,
    first: Annotated[int, Query(ge=0, le=MAX_STREAM_CHANNELS)] = 0,
    count: Annotated[int, Query(ge=0, le=MAX_STREAM_CHANNELS)] = 32,
) -> None:
    async def work() -> None:
        session = await run_in_threadpool(service.sessions.running, id)
        outgoing = OutgoingSocket(socket)
        await outgoing.run(_send_traces(outgoing, session, Viewer(first, count)))

    await _serve(socket, service, id, work())


@router.websocket("/ingest")
async def ingest(socket: WebSocket, service: CurrentService, id: str) -> None:
    async def work() -> None:
        session = await run_in_threadpool(service.sessions.running, id)
        await socket.send_json({"type": "ready", "samples": session.samples_received})
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            try:
                await _take(socket, session, message.get("bytes"), message.get("text") or "")
            except ConflictError:
                raise
            except InputError as error:
                await socket.send_json({"type": "error", "detail": str(error)})

    await _serve(socket, service, id, work())


async def _serve(socket: WebSocket, service: Service, id: str, work: Coroutine[None, None, None]) -> None:
    """A refusal is a closing code, 4000 plus the HTTP status, since a page cannot read a handshake's."""
    await socket.accept()
    code, reason = 1000, ""
    service.sockets[id] += 1
    try:
        if service.sockets[id] > MAX_SUBSCRIBERS:
            raise BusyError(f"The session has {MAX_SUBSCRIBERS} websockets open, which is the limit. Close one.")
        await work
    except InputError as error:
        code, reason = 4000 + STATUSES.get(type(error), 400), str(error)
    except TimeoutError:
        metrics.DROPPED_SUBSCRIBERS.inc()
        log.warning("Session %s dropped a subscriber that stopped reading", id)
        code, reason = 4408, "You stopped reading. Connect again with ?after=SEQ."
    except WebSocketDisconnect:
        return
    finally:
        work.close()
        service.sockets -= Counter([id])
    with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
        await asyncio.wait_for(socket.close(code, reason.encode()[:123].decode(errors="ignore")), 1)


async def _send_events(outgoing: OutgoingSocket, source: EventLog, seq: int, epochs_of: LiveSession | None) -> None:
    while True:
        ended = source.ended
        if (page := source.in_memory_after(seq)) is None:
            page = await run_in_threadpool(source.page_after, seq)
        if page:
            for event in page:
                await outgoing.send(event.body)
                if (
                    epochs_of
                    and event.type == "trial"
                    and (epoch := await run_in_threadpool(epochs_of.epoch, event.seq))
                ):
                    await outgoing.send(epoch.model_dump_json())
            seq = page[-1].seq
        elif ended:
            return
        else:
            await source.changed(seq, outgoing.opened)


async def _send_traces(outgoing: OutgoingSocket, session: LiveSession, viewer: Viewer) -> None:
    while not session.events.ended:
        if traces := await run_in_threadpool(session.traces, viewer):
            await outgoing.send(traces.model_dump_json())
        await asyncio.sleep(TRACE_EVERY)


async def _take(socket: WebSocket, session: LiveSession, eeg: bytes | None, text: str) -> None:
    session.require_running()
    if eeg is not None:
        if socket.scope.get("task_only"):
            raise InputError("A task token may send markers, but no EEG. Use the service's token.")
        session.feed.push(eeg)
        while not session.feed.has_room():  # Not reading slows the sender down.
            await asyncio.sleep(0.02)
            session.require_running()
        return
    if len(text) > MAX_JSON_BYTES:
        raise InputError(f"A text message may hold {MAX_JSON_BYTES >> 20} MiB. Send one marker in each.")
    try:
        message = INGEST_TEXT.validate_json(text)
    except ValidationError as error:
        raise InputError(f"The message is neither a marker nor a ping: {explain(error)}.") from None
    if isinstance(message, Ping):
        await socket.send_json(
            {"type": "pong", "sent": message.sent, "now": now(), "samples": session.samples_received}
        )
        return
    while session.markers_full:
        await asyncio.sleep(0.02)
        session.require_running()
    session.send_markers([message])
