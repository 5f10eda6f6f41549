"""What a session has produced."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from ...common.errors import ConflictError, InputError
from ...schema.events import KnowledgeEvent, StatusEvent, TrialEvent
from ...schema.learner import Knowledge
from ...schema.sessions import Averages
from ..storage.export import pieces, trials_csv, zipped
from ..storage.recording_set import session_material
from .context import Running, attachment, returns

router = APIRouter(prefix="/v1/sessions/{id}", tags=["results"])


@router.get("/trials", response_model=list[TrialEvent])
def trials(service: Running, id: str) -> Response:
    return _array(service.sessions.events(id).bodies("trial"))


@router.get("/log", response_model=list[StatusEvent])
def status_events(service: Running, id: str) -> Response:
    return _array(service.sessions.events(id).bodies("status"))


@router.get("/trials.csv", response_class=Response, responses=returns("text/csv"))
def trials_table(service: Running, id: str) -> Response:
    table = trials_csv(service.sessions.state(id), service.sessions.events(id).bodies("trial"))
    return Response(table, media_type="text/csv", headers=attachment(f"trials-{id}.csv"))


@router.get("/knowledge")
def knowledge(service: Running, id: str) -> Knowledge | None:
    """After the latest trial that had a stimulus and a choice."""
    body = service.sessions.events(id).latest("knowledge")
    return KnowledgeEvent.model_validate_json(body).knowledge if body else None


@router.get("/averages")
def averages(service: Running, id: str, channel: Annotated[list[str] | None, Query()] = None) -> Averages:
    if session := service.sessions.live.get(id):
        with session.turn:
            found = session.core.averages_with_scalp()
    else:
        found = service.store.find("averages", service.sessions.state(id).id, Averages) or Averages()
    if channel and found.channels:
        if unknown := set(channel) - set(found.channels):
            raise InputError(f"The session has no channel {unknown.pop()[:80]!r}. Its state lists them.")
        rows = [found.channels.index(name) for name in dict.fromkeys(channel)]
        for field in ("channels", "win", "loss"):
            setattr(found, field, [getattr(found, field)[row] for row in rows])
    return found


@router.get("/model", response_class=Response, responses=returns("application/octet-stream"))
def decoder_as_it_stands(service: Running, id: str) -> Response:
    session, saved = service.sessions.live.get(id), service.folder.session(service.sessions.state(id).id).last_model
    if session and (decoder := session.core.engine.readers.decoder):
        with session.turn:
            model = decoder.to_model()
        file = model.to_bytes()
    elif saved.exists():
        file = saved.read_bytes()
    else:
        raise ConflictError(
            "This session has saved no decoder: it learned from no trial, or was interrupted. Continue it first."
        )
    return Response(file, media_type="application/octet-stream", headers=attachment(f"model-{id}.rewp"))


@router.get("/recording", response_class=Response, responses=returns("application/octet-stream", "application/zip"))
def recording(service: Running, id: str) -> Response:
    """An XDF file, or a zip of one for each run."""
    paths = session_material(service.folder, service.sessions.record(id)).paths
    if len(paths) == 1:
        headers = attachment(f"recording-{id}.xdf")
        return StreamingResponse(pieces(paths[0]), media_type="application/octet-stream", headers=headers)
    return StreamingResponse(zipped(paths), media_type="application/zip", headers=attachment(f"recording-{id}.zip"))


def _array(bodies: Iterable[str]) -> Response:
    return Response(f"[{','.join(bodies)}]", media_type="application/json")
