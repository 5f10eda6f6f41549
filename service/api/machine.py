"""Routes about the service itself: its health, its clock, and the streams and rig presets that it knows."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ...decoders.methods import METHODS
from ...learning.models import LEARNERS
from ...learning.tasks import TASKS, describe_tasks
from ...schema.catalog import Plugins, StreamInReach, StreamUser
from ...schema.rigs import LslQuery, Rig, StreamSummary
from ...schema.sessions import Clock, SessionState
from ...streams.conditioning.rigs import presets
from ...streams.lsl.discovery import list_streams
from ..clock import now
from .context import CurrentService, returns

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def liveness() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, responses=returns("text/plain"))
def prometheus_metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/clock")
async def clock() -> Clock:
    return Clock(now=now())


@router.get("/v1/streams")
def streams_in_reach(service: CurrentService) -> list[StreamInReach]:
    """Looks for a second, and listens to each EEG stream for one more."""
    streams = list_streams()
    live = [state for state in service.listing.live_states().values() if state.status in ("running", "paused")]
    return [StreamInReach(**dict(stream), used_by=_users(stream, live)) for stream in streams]


@router.get("/v1/plugins")
def plugins() -> Plugins:
    return Plugins(methods=METHODS.names(), learners=LEARNERS.names(), tasks=TASKS.names(), task_info=describe_tasks())


@router.get("/v1/rigs")
def rig_presets() -> dict[str, Rig]:
    return presets()


def _users(stream: StreamSummary, states: list[SessionState]) -> list[StreamUser]:
    """The sessions whose request names this stream for its role."""
    users = []
    for state in states:
        query = state.request.eeg if stream.role == "eeg" else state.request.markers
        if (
            isinstance(query, LslQuery)
            and query.lsl == stream.name
            and query.source_id in (None, stream.source_id)
            and (query.type or stream.type).casefold() == stream.type.casefold()
            and (query.host or stream.host).casefold() == stream.host.casefold()
        ):
            users.append(StreamUser(session=state.id, participant=state.participant))
    return users
