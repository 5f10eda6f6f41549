"""What a session has produced."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from ...common.errors import ConflictError, InputError
from ...schema.events import KnowledgeEvent, StatusEvent, SteeringEvent, TrialEvent
from ...schema.learner import Knowledge
from ...schema.sessions import Averages
from ..storage.export import log_csv, pieces, trials_csv, zipped
from ..storage.recording_set import run_files
from .context import CurrentService, attachment, returns

router = APIRouter(prefix="/v1/sessions/{id}", tags=["results"])


@router.get("/trials", response_model=list[TrialEvent])
def trials(service: CurrentService, id: str) -> Response:
    """A reward that came later, by an `outcome` marker, stands in its trial."""
    events = service.sessions.events(id)
    if events.latest("outcome"):
        return _array(trial.model_dump_json() for trial in events.trials())
    return _array(events.bodies("trial"))


@router.get("/log", response_model=list[StatusEvent])
def status_events(service: CurrentService, id: str) -> Response:
    return _array(service.sessions.events(id).bodies("status"))


@router.get("/trials.csv", response_class=Response, responses=returns("text/csv"))
def trials_table(service: CurrentService, id: str) -> Response:
    events = list(service.sessions.events(id).parsed("trial", "outcome", "knowledge", "steering"))
    table = trials_csv(service.sessions.record(id), events)
    return Response(table, media_type="text/csv", headers=attachment(f"trials-{id}.csv"))


@router.get("/log.csv", response_class=Response, responses=returns("text/csv"))
def log_table(service: CurrentService, id: str) -> Response:
    """The statuses and the notes, each with its time."""
    table = log_csv(service.sessions.events(id).parsed("trial", "status"))
    return Response(table, media_type="text/csv", headers=attachment(f"log-{id}.csv"))


@router.get("/steering", response_model=list[SteeringEvent])
def steering(service: CurrentService, id: str) -> Response:
    """For a task that the EEG steers, the posterior or the policy after each trial, and each decision."""
    return _array(service.sessions.events(id).bodies("steering"))


@router.get("/knowledge")
def knowledge(service: CurrentService, id: str) -> Knowledge | None:
    """After the latest trial that had a stimulus and a choice."""
    body = service.sessions.events(id).latest("knowledge")
    return KnowledgeEvent.model_validate_json(body).knowledge if body else None


@router.get("/averages")
def averages(service: CurrentService, id: str, channel: Annotated[list[str] | None, Query()] = None) -> Averages:
    if session := service.sessions.live.get(id):
        found = session.averages()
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
def decoder_as_it_stands(service: CurrentService, id: str) -> Response:
    session, saved = service.sessions.live.get(id), service.folder.session(service.sessions.state(id).id).last_model
    if session and (model := session.model()):
        file = model.to_bytes()
    elif saved.exists():
        file = saved.read_bytes()
    else:
        raise ConflictError(
            "This session has saved no decoder: it learned from no trial, or was interrupted. Continue it first."
        )
    return Response(file, media_type="application/octet-stream", headers=attachment(f"model-{id}.rewp"))


@router.get("/recording", response_class=Response, responses=returns("application/octet-stream", "application/zip"))
def recording(service: CurrentService, id: str) -> Response:
    """An XDF file, or a zip of one for each run. On a full disk it includes what still waits in memory."""
    session = service.sessions.live.get(id)
    unsaved = session.recorder.contents() if session else {}
    files = run_files(service.folder.session(id), service.sessions.record(id))
    contents = {path: (path.stat().st_size, b"") for path in files} | unsaved
    if not contents:
        raise InputError(f"Session {id} has recorded nothing.")
    if len(contents) > 1:
        headers = attachment(f"recording-{id}.zip")
        return StreamingResponse(zipped(contents), media_type="application/zip", headers=headers)
    ((path, (size, rest)),) = contents.items()
    headers = attachment(f"recording-{id}.xdf")
    return StreamingResponse(pieces(path, size, rest), media_type="application/octet-stream", headers=headers)


def _array(bodies: Iterable[str]) -> Response:
    return Response(f"[{','.join(bodies)}]", media_type="application/json")
