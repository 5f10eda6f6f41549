"""Starting a session from what earlier ones learned of its participant: their latest model, and what they knew."""

from datetime import UTC, datetime

from ....common.errors import InputError
from ....learning.knowledge.snapshot import KnowledgeSnapshot
from ....schema.events import StatusEvent
from ....schema.sessions import UNNAMED, Remembered, SessionState
from ...storage.folder import DataFolder
from ...storage.library import Library
from ...storage.recording_set import open_session_recordings
from ...storage.records import SessionRecord
from ...storage.store import Store
from ..pipeline import relearn
from .models import PreparedModel, prepare_model

SECONDS_PER_DAY = 86_400


def remember(
    state: SessionState, folder: DataFolder, store: Store, library: Library
) -> tuple[PreparedModel | None, StatusEvent]:
    """Fill in `state.remembered`, and copy the knowledge into the session's folder, where it outlasts its source.

    Returns the model to adapt from, unless the request names its own, and a status that says what was remembered.
    """
    if state.participant == UNNAMED:
        return None, StatusEvent(code="remembered", message="Nothing is remembered without a participant's code.")
    remembered = state.remembered = Remembered()
    own_folder, sentences, model = folder.session(state.id), [], None
    if state.channels and not state.request.model and (latest := library.latest_model(state.participant)):
        try:
            model = prepare_model(library, own_folder, state, latest.id, adapt=True, rewp=state.request.rewp)
            remembered.model = latest.id
            sentences.append(f"The decoder starts from their latest model, {latest.id}, and goes on learning.")
        except InputError as error:
            sentences.append(f"Their latest model, {latest.id}, is not used. {error}")
    if found := _latest_knowledge(state, folder, store):
        earlier, knowledge = found
        own_folder.remembered.write_text(knowledge.model_dump_json(), encoding="utf-8")
        away = datetime.now(UTC) - (earlier.last_running or earlier.state.created)
        remembered.session = earlier.state.id
        remembered.days = max(0.0, away.total_seconds() / SECONDS_PER_DAY)
        sentences.append(
            f"What they knew of {len(knowledge.items)} items in session {remembered.session} is remembered, "
            f"less what {remembered.days:.1f} days may have made them forget."
        )
    message = " ".join(sentences) or "There is nothing to remember of this participant yet."
    return model, StatusEvent(code="remembered", level="info", message=message)


def _latest_knowledge(
    state: SessionState, folder: DataFolder, store: Store
) -> tuple[SessionRecord, KnowledgeSnapshot] | None:
    """Replays do not count, since the participant did not live through them. Simulations count only for each other."""
    for entry in store.session_entries(participant=state.participant):
        if entry.origin != entry.id or entry.status in ("running", "paused"):
            continue
        record, theirs = store.get("session", entry.id, SessionRecord), folder.session(entry.id)
        if record.state.simulated != state.simulated or not store.latest_event(entry.id, "knowledge"):
            continue
        if entry.status != "interrupted" and theirs.knowledge.exists():
            return record, KnowledgeSnapshot.model_validate_json(theirs.knowledge.read_bytes())
        if knowledge := relearn(record, theirs, open_session_recordings(theirs, record)).participant.snapshot():
            return record, knowledge
    return None
