"""Routes over all that is stored: listing and deleting sessions, participants, and saved set-ups."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response

from ...schema.catalog import ParticipantData, ParticipantSummary, SavedSetup, SetupRequest, TaskToken
from ...schema.sessions import SessionState
from .context import CurrentService, Paging, attachment, json_list

Status = Literal["running", "paused", "stopped", "interrupted", "failed"]

router = APIRouter(prefix="/v1")


@router.get("/sessions", tags=["sessions"], response_model=list[SessionState])
def list_sessions(
    service: CurrentService,
    page: Paging,
    participant: str | None = None,
    search: Annotated[str, Query(description="A part of the participant's code, in any case.")] = "",
    status: Annotated[list[Status] | None, Query()] = None,
    brief: Annotated[bool, Query(description="Leave out the marker map, the task's items and the labels.")] = False,
) -> Response:
    """Newest first. `same_eeg` is null here."""
    entries = service.listing.entries(participant=participant, search=search, statuses=status or ())
    return json_list(service.listing.states(page(entries), brief))


@router.delete("/sessions/{id}", tags=["sessions"], status_code=204)
def delete_session(service: CurrentService, id: str) -> None:
    """Removes its events, recordings, reports and exports. Models, and whatever its `same_eeg` names, stay."""
    service.deletion.session(id)


@router.get("/sessions/{id}/task_token", tags=["sessions"])
def task_token(service: CurrentService, request: Request, id: str) -> TaskToken:
    """The token to put in a participant's link. It stays the same for as long as the service's own token does."""
    session, credentials = service.sessions.state(id).id, request.app.state.credentials
    return TaskToken(token=credentials.task_token(session) if credentials else None)


@router.get("/participants", tags=["participants"])
def list_participants(service: CurrentService, page: Paging, search: str = "") -> list[ParticipantSummary]:
    """The most recently seen first. `search` is a part of their code, in any case."""
    return list(page(service.participants.summaries(search)))


@router.get("/participants/{name:path}", tags=["participants"])
def participant(service: CurrentService, name: str) -> ParticipantData:
    return service.participants.data(name)


@router.delete("/participants/{name:path}", tags=["participants"], status_code=204)
def delete_participant(service: CurrentService, name: str) -> None:
    """Removes all that GET lists, with its reports and exports. If any of it is in use, nothing is removed."""
    service.deletion.participant(service.participants.belongings(name))


@router.post("/setups", tags=["set-ups"], status_code=201)
def save_setup(service: CurrentService, setup: SetupRequest) -> SavedSetup:
    """This also imports a set-up: send its exported file as the body."""
    return service.setups.save(setup)


@router.get("/setups", tags=["set-ups"], response_model=list[SavedSetup])
def list_setups(service: CurrentService) -> Response:
    """Newest first."""
    return json_list(service.listing.documents("setup", service.store.ids("setup")))


@router.get("/setups/{id}", tags=["set-ups"])
def setup(service: CurrentService, id: str) -> SavedSetup:
    return service.setups.get(id)


@router.put("/setups/{id}", tags=["set-ups"])
def replace_setup(service: CurrentService, id: str, setup: SetupRequest) -> SavedSetup:
    return service.setups.save(setup, id)


@router.delete("/setups/{id}", tags=["set-ups"], status_code=204)
def delete_setup(service: CurrentService, id: str) -> None:
    service.setups.delete(id)


@router.get("/setups/{id}/file", tags=["set-ups"], response_model=SetupRequest)
def export_setup(service: CurrentService, id: str) -> Response:
    saved = service.setups.get(id)
    file = SetupRequest.model_validate({"format": 1, "name": saved.name, "request": saved.request})
    text = file.model_dump_json(exclude_unset=True, indent=2)
    return Response(text, media_type="application/json", headers=attachment(f"{saved.name}.setup.json"))


@router.post("/setups/{id}/sessions", tags=["set-ups"], status_code=201)
def open_from_setup(
    service: CurrentService,
    id: str,
    changes: Annotated[dict[str, Any] | None, Body(examples=[{"participant": "p01"}])] = None,
) -> SessionState:
    """Opens a session. Each field of the body, such as `participant`, replaces the set-up's field of that name."""
    return service.sessions.open(service.setups.request(id, changes or {}))
