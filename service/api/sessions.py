"""Opening and steering sessions."""

from fastapi import APIRouter

from ...schema.learner import NextItem
from ...schema.markers import MarkerMap, SentMarker
from ...schema.rigs import LslQuery
from ...schema.sessions import (
    ContinueRequest,
    DecodeRequest,
    HoldRequest,
    ModelRequest,
    NextRequest,
    Note,
    Replayed,
    SessionRequest,
    SessionState,
)
from .context import CurrentService

router = APIRouter(prefix="/v1/sessions", tags=["sessions"])


@router.post("", status_code=201)
def open_session(service: CurrentService, request: SessionRequest) -> SessionState:
    """Answers once the streams are open, so that no marker sent after that is missed."""
    with service.usage.reading([request.eeg.recording] if isinstance(request.eeg, Replayed) else []):
        return service.sessions.open(request)


@router.get("/{id}")
def session_state(service: CurrentService, id: str) -> SessionState:
    return service.listing.with_same_eeg(service.sessions.state(id))


@router.post("/{id}/stop")
def stop(service: CurrentService, id: str) -> SessionState:
    """The last feedback first gets its EEG, and a trial on the participant's page first runs to its end."""
    return service.sessions.stop(id, finish_trial=service.task_leases.is_held(id))


@router.post("/{id}/pause")
def pause(service: CurrentService, id: str) -> SessionState:
    """EEG is still recorded, and feedback gets rejected trials. A replay stands still."""
    service.sessions.running(id).pause(True)
    return service.sessions.state(id)


@router.post("/{id}/resume")
def resume(service: CurrentService, id: str) -> SessionState:
    service.sessions.running(id).pause(False)
    return service.sessions.state(id)


@router.post("/{id}/continue")
def go_on(service: CurrentService, id: str, request: ContinueRequest | None = None) -> SessionState:
    """A stopped or interrupted session goes on as a new run, with its learner, decoder and schedule."""
    return service.sessions.go_on(id, request or ContinueRequest())


@router.post("/{id}/decode", status_code=201)
def decode_again(service: CurrentService, id: str, request: DecodeRequest | None = None) -> SessionState:
    """Answers with a new session that runs through this one's recording. The original stays as it is."""
    with service.usage.reading([id]):
        return service.sessions.decode_again(id, request or DecodeRequest())


@router.post("/{id}/notes")
def add_note(service: CurrentService, id: str, note: Note) -> SessionState:
    service.sessions.note(id, note.text)
    return service.sessions.state(id)


@router.put("/{id}/marker_map")
def change_marker_map(
    service: CurrentService, id: str, marker_map: MarkerMap, correction: bool = False
) -> SessionState:
    """The new meanings hold from now on or, with `correction`, from the start. Events that were sent stay as they are.

    After a correction, the decoder and the learner learn again from the recording, and decoding again gives the
    corrected trials. In either case, later readers give a label that had no meaning its new one from the start.
    """
    service.sessions.change_map(id, marker_map, correction)
    return service.sessions.state(id)


@router.post("/{id}/model")
def change_model(service: CurrentService, id: str, request: ModelRequest) -> SessionState:
    """Switches between two trials, with the streams open. If it is refused, the session goes on as it was."""
    service.sessions.change_model(id, request)
    return service.sessions.state(id)


@router.post("/{id}/markers", status_code=204)
def send_markers(service: CurrentService, id: str, markers: SentMarker | list[SentMarker]) -> None:
    service.sessions.running(id).send_markers(markers if isinstance(markers, list) else [markers])


@router.post("/{id}/next")
def next_item(service: CurrentService, id: str, request: NextRequest | None = None) -> NextItem:
    """Waits up to 5 s for the trial in flight. `after_trial` in the answer says how many it took into account."""
    session = service.sessions.running(id)
    if request and request.page:
        service.task_leases.hold(id, request.page)
    return session.next_item(request or NextRequest())


@router.post("/{id}/hold")
def hold_task(service: CurrentService, id: str, request: HoldRequest) -> SessionState:
    """A browser page claims the task for 5 s, and learns the session's state. Another page is refused meanwhile."""
    state = service.sessions.state(id)
    service.task_leases.hold(id, request.page, request.take_over)
    return state


@router.put("/{id}/marker_stream")
def change_marker_stream(service: CurrentService, id: str, markers: LslQuery) -> SessionState:
    """Gives a running session on LSL a marker stream, in place of any that it had."""
    service.sessions.running(id).change_marker_stream(markers)
    return service.sessions.state(id)
