"""Routes about the service itself: its health, its clock, and the streams and rig presets that it knows."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ...schema.rigs import Rig, StreamSummary
from ...schema.sessions import Clock
from ...streams.conditioning.rigs import presets
from ...streams.lsl.discovery import list_streams
from ..clock import now
from .context import returns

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
def streams_in_reach() -> list[StreamSummary]:
    return list_streams()


@router.get("/v1/rigs")
def rig_presets() -> dict[str, Rig]:
    return presets()
