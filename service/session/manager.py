"""All of a service's sessions, live and stored: opening, continuing, changing and deleting them."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

from ...common.errors import BusyError, ConflictError, InputError
from ...engine.marker_map import keyed
from ...engine.trials import neural
from ...learning.tasks import settle
from ...learning.trial import Neural
from ...schema.events import StatusEvent
from ...schema.limits import MAX_SESSIONS
from ...schema.markers import MarkerMap
from ...schema.sessions import (
    ContinueRequest,
    DecodeRequest,
    ModelRequest,
    Replayed,
    SessionRequest,
    SessionState,
)
from ...streams.commands import MapChange
from ...streams.files.xdf.writer import append
from ...streams.source import Batch
from .. import metrics
from ..storage.folder import DataFolder, new_id
from ..storage.library import Library
from ..storage.recording_set import open_session_recordings, run_files
from ..storage.records import SessionRecord
from ..storage.recovery import recover
from ..storage.removal import remove
from ..storage.store import Store
from ..storage.writer import StorageWriter
from .event_log import EventLog
from .live import LiveSession
from .pipeline import relearn
from .start.launcher import Launch, Launcher
from .start.models import prepare_model
from .status import map_change_status
from .verdict import judge

log = logging.getLogger("rewp")


class Sessions:
    def __init__(self, folder: DataFolder, store: Store, library: Library) -> None:
        self.live: dict[str, LiveSession] = {}
        """The sessions that run, and those that have ended but are not yet all on disk."""
        self.unrecovered: dict[str, SessionRecord] = {}
        """Interrupted sessions whose recovery waits for room on the disk."""
        self._folder = folder
        self._store = store
        self._library = library
        self._launcher = Launcher(folder, store, library, self.live)
        self._claimed: set[str] = set()
        self._claims = threading.Lock()
        self._closed = False
        for entry in list(store.session_entries()):
            if entry.status in ("running", "paused"):
                with suppress(OSError, sqlite3.Error):
                    self._recover(self.record(entry.id))
        self._writer = StorageWriter(store, self.live)
        metrics.SESSIONS.set_function(lambda: len(self.live))

    def close(self) -> list[str]:
        """Stop and save every session. Returns a sentence for each that lost data because the disk is full."""
        self._closed = True
        sessions = list(self.live.values())
        for session in sessions:
            session.stop("The service was shut down.")
        for session in sessions:
            self._finish(session)
        return self._writer.close()

    def open(self, request: SessionRequest) -> SessionState:
        keyed(request.marker_map)
        record = _new_record(request.model_copy(update={"task": request.task and settle(request.task)}))
        if request.yoked_to:
            record.yoked = self._estimates(request.yoked_to)
        if request.remember:
            for session in [session for session in list(self.live.values()) if session.events.ended]:
                self._finish(session)  # What a session learned can be remembered only once it is stored.
        launch = self._launcher.replay if isinstance(request.eeg, Replayed) else self._launcher.live
        return self._create(record, launch)

    def decode_again(self, id: str, changes: DecodeRequest) -> SessionState:
        keyed(changes.marker_map or {})
        parent = self.flushed(id)
        if not run_files(self._folder.session(id), parent) or not parent.state.channels:
            raise ConflictError("This session recorded no EEG, so there is nothing to decode.")
        given = {name: value for name, value in changes if value is not None}
        record = _new_record(parent.state.request.model_copy(update=given | {"lsl_out": None}))
        record.yoked = parent.yoked
        record.state.remembered = parent.state.remembered
        record.state.parent = id
        record.state.origin = parent.state.origin or id
        record.state.recorded = parent.state.recorded
        notes = [e for e in self.events(id).parsed("status") if isinstance(e, StatusEvent) and e.code == "note"]
        return self._create(record, lambda record: self._launcher.copy(record, parent, changes, notes))

    def go_on(self, id: str, changes: ContinueRequest) -> SessionState:
        """Continue a session that has ended. If that is refused, nothing has changed."""
        with self._claim(id):
            record = self._settled(id)
            if record.state.parent or isinstance(record.state.request.eeg, Replayed):
                raise ConflictError("A replay cannot be continued. Open a new session with the recording.")
            return self._start(record, lambda record: self._launcher.continued(record, changes))

    def change_model(self, id: str, request: ModelRequest) -> None:
        session = self.running(id)
        if not session.record.state.channels:
            raise ConflictError("This session has no EEG, so it needs no model.")
        state, rewp = session.record.state, session.rewp_settings()
        model = prepare_model(self._library, session.folder, state, request.model, request.adapt, rewp)
        session.change_model(model.change, model.decoder, model.statuses)

    def change_map(self, id: str, marker_map: MarkerMap, correction: bool = False) -> None:
        """Events that were sent stay as they are. Every later reader of the session finds the change in its record."""
        keyed(marker_map)
        if session := self._if_running(id):
            (session.correct_map if correction else session.change_map)(marker_map)
            return
        with self._claim(id):
            record, folder = self._settled(id), self._folder.session(id)
            change = MapChange(marker_map=marker_map, correction=correction)
            if paths := list(run_files(folder, record)):
                append(paths[-1], [Batch.of(change)])
            code, message = map_change_status(record.state.request.marker_map, change)
            record.state.request.marker_map = marker_map
            record.state.unmapped = [label for label in record.state.unmapped if label not in marker_map]
            if correction:
                relearn(record, folder, open_session_recordings(folder, record)).results().save(self._store, folder)
            self._append(record, StatusEvent(code=code, level="info", message=message))

    def stop(self, id: str, finish_trial: bool = False) -> SessionState:
        if session := self.live.get(id):
            session.stop(finish_trial=finish_trial)
            self._finish(session)
        return self.state(id)

    def delete(self, id: str) -> None:
        with self._claim(id):
            self.record(id)
            remove(self._folder.session(id).path)
            self._store.erase(id)
            self.unrecovered.pop(id, None)
            log.info("Session %s is deleted", id)

    def note(self, id: str, text: str) -> None:
        if session := self._if_running(id):
            session.tell("note", text)
            return
        with self._claim(id):
            self._append(self._settled(id), StatusEvent(code="note", level="info", message=text))

    def refuse_if_replaying(self, source: str) -> None:
        """`source` is an upload's id or a session's."""
        for session in list(self.live.values()):
            state = session.record.state
            played = state.parent or (isinstance(state.request.eeg, Replayed) and state.request.eeg.recording)
            if played == source and not session.events.ended:
                raise ConflictError(f"Session {session.id} is playing it. Stop that first.")

    def running(self, id: str) -> LiveSession:
        if session := self._if_running(id):
            return session
        raise ConflictError(f"The session is {self.state(id).status}. Continue it, or open another.")

    def record(self, id: str) -> SessionRecord:
        if session := self.live.get(id):
            return session.record
        return self.unrecovered.get(id) or self._store.get("session", id, SessionRecord)

    def flushed(self, id: str) -> SessionRecord:
        """The record, once the session's files hold all that it has received. A full disk raises an OSError."""
        if session := self.live.get(id):
            session.recorder.flush()
        return self.record(id)

    def state(self, id: str) -> SessionState:
        return session.state() if (session := self.live.get(id)) else self.record(id).state

    def events(self, id: str) -> EventLog:
        if session := self.live.get(id):
            return session.events
        self.record(id)
        return EventLog(self._store, id)

    def _if_running(self, id: str) -> LiveSession | None:
        session = self.live.get(id)
        return session if session and not session.events.ended else None

    def _create(self, record: SessionRecord, launch: Launch) -> SessionState:
        with self._claim(record.state.id), ExitStack() as on_failure:
            folder = self._folder.session(record.state.id).path
            folder.mkdir(parents=True)
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            state = self._start(record, launch)
            on_failure.pop_all()
        return state

    def _start(self, record: SessionRecord, launch: Launch) -> SessionState:
        if len(self.live.keys() | self._claimed) > MAX_SESSIONS:
            raise BusyError(f"{MAX_SESSIONS} sessions are running, which is the limit. Stop one first.")
        if self._closed:
            raise BusyError("The service is shutting down.")
        session = launch(record)
        self.live[session.id] = session
        self._writer.commit(session)
        self._warn_of_shared_streams(session)
        if self._closed:
            return self.stop(session.id)
        return session.state()

    def _warn_of_shared_streams(self, session: LiveSession) -> None:
        """A session that was left running would otherwise record the next person without anyone knowing."""
        stream = session.feed.identity
        others = [other for other in list(self.live.values()) if other is not session and not other.events.ended]
        for other in (other for other in others if stream and other.feed.identity == stream):
            for told, about in ((session, other), (other, session)):
                message = f"Session {about.id} records the same EEG stream. If that is not intended, stop one of them."
                told.tell("stream_shared", message, "warning")

    def _finish(self, session: LiveSession) -> None:
        session.join()
        self._writer.commit(session)

    @contextmanager
    def _claim(self, id: str) -> Iterator[None]:
        """Keep other requests off a session that is not live, while this one changes it."""
        if (session := self.live.get(id)) and session.events.ended:
            self._finish(session)
            if id in self.live:
                raise ConflictError("The session is not saved yet, since the disk is full. Free some space first.")
        with self._claims:
            if id in self.live or id in self._claimed:
                raise ConflictError("The session is running. Stop it first.")
            self._claimed.add(id)
        try:
            yield
        finally:
            self._claimed.remove(id)

    def _estimates(self, id: str) -> list[Neural | None]:
        estimates = [neural(trial) for trial in self.events(id).trials()]
        if not any(estimates):
            raise InputError(f"Session {id} has no decoded trial. Yoke to one that has.")
        return estimates

    def _settled(self, id: str) -> SessionRecord:
        """The stored record, after any recovery that had to wait."""
        if id in self.unrecovered:
            self._recover(self._store.get("session", id, SessionRecord))
        return self.record(id)

    def _recover(self, record: SessionRecord) -> None:
        state = record.state
        state.status = "interrupted"
        state.health.stream = "lost" if state.channels else "none"
        state.health.storing = True  # An earlier full disk says nothing of the present.
        state.verdict = judge(state)
        self.unrecovered[state.id] = record
        with recover(self._store, self._folder.session(state.id), record) as (status, skip):
            self._append(record, status, skip)
        del self.unrecovered[state.id]
        log.warning("Session %s was interrupted after trial %d", state.id, state.trials)

    def _append(self, record: SessionRecord, event: StatusEvent, skip: int = 0) -> None:
        """Add an event to a stored session, and save its record."""
        events = EventLog(self._store, record.state.id)
        events.seq += skip
        events.append(event)
        events.save()
        record.state.seq = events.seq
        self._store.put("session", record.state.id, record)


def _new_record(request: SessionRequest) -> SessionRecord:
    created = datetime.now(UTC)
    return SessionRecord(
        state=SessionState(
            id=new_id(), participant=request.participant, status="running", created=created, request=request
        )
    )
