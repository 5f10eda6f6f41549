"""All of a service's sessions, live and stored."""

import json
import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from ...common.errors import BusyError, ConflictError, InputError
from ...engine.marker_map import keyed
from ...engine.trials import neural
from ...learning.trial import Neural
from ...schema.events import StatusEvent, TrialEvent
from ...schema.learner import NextItem
from ...schema.limits import MAX_SESSIONS
from ...schema.markers import MarkerMap
from ...schema.sessions import ContinueRequest, DecodeRequest, Replayed, SessionRequest, SessionState
from ...streams.files.xdf.writer import trim
from .. import metrics
from ..storage.folder import DataFolder, new_id
from ..storage.journal import UNKNOWN_TAIL, salvage
from ..storage.library import Library
from ..storage.records import RunRecord, SessionRecord
from ..storage.removal import remove
from ..storage.store import Store
from ..storage.writer import StorageWriter
from .event_log import EventLog
from .live import LiveSession
from .pipeline import restore
from .sources import Source, open_files, open_live

SPEED_ALONE, SPEED_BESIDE_OTHERS = 10_000, 300
"""Times real time, for decoding again. At full speed it would hold up the trials of a live session."""

log = logging.getLogger("rewp")
Opener = Callable[[Callable[[], NextItem]], Iterator[Source]]


class Start(NamedTuple):
    """How a run's decoder starts: from a model's file, or as the run before left it."""

    model: bytes | None
    adapt: bool


class Sessions:
    def __init__(self, folder: DataFolder, store: Store, library: Library) -> None:
        self._folder, self._store, self._library = folder, store, library
        self.live: dict[str, LiveSession] = {}
        self._claimed: set[str] = set()
        self._claims = threading.Lock()
        self._closed = False
        for record in store.newest_first("session", SessionRecord):
            if record.state.status in ("running", "paused"):
                self._mark_interrupted(record)
        self._keeper = StorageWriter(store, self.live)
        metrics.SESSIONS.set_function(lambda: len(self.live))

    def close(self) -> None:
        self._closed = True
        sessions = list(self.live.values())
        for session in sessions:
            session.stop("The service was shut down.")
        for session in sessions:
            self._finish(session)
        self._keeper.close()

    def open(self, request: SessionRequest) -> SessionState:
        if isinstance(request.eeg, Replayed):
            upload, speed = self._library.upload(request.eeg.recording), request.eeg.speed
            own = {"marker_map": request.marker_map or upload.marker_map or {}, "rig": request.rig or upload.rig}
            request = request.model_copy(update=own)
            return self._create(request, lambda _: open_files(self._library.files(upload), speed, request, request.rig))
        return self._create(request, partial(_live_sources, request, 0))

    def decode_again(self, id: str, changes: DecodeRequest) -> SessionState:
        parent = self.record(id)
        request = parent.state.request.model_copy(
            update={k: v for k, v in changes if v is not None} | {"lsl_out": None}
        )
        folder = self._folder.session(id)
        if not (paths := folder.recordings(len(parent.runs))) or not parent.state.channels:
            raise ConflictError("This session recorded no EEG, so there is nothing to decode.")
        speed = SPEED_ALONE if all(each.events.ended for each in list(self.live.values())) else SPEED_BESIDE_OTHERS
        starts = [
            Start(folder.model_file(run.model), run.adapt if changes.adapt is None else changes.adapt)
            for number, run in enumerate(parent.runs, 1)
            if folder.recording(number) in paths
        ]
        return self._create(
            request, lambda _: open_files(paths, speed, request, changes.rig), parent, None if changes.model else starts
        )

    def go_on(self, id: str, changes: ContinueRequest) -> SessionState:
        with self._claim(id):
            record = self.record(id)
            state = record.state
            if state.parent or isinstance(state.request.eeg, Replayed):
                raise ConflictError("A replay cannot be continued. Open a new session with the recording.")
            model = None
            if changes.model:
                model = self._library.model_file(changes.model)
                state.request = state.request.model_copy(update=dict(changes))
            elif changes.adapt and state.request.model and not state.request.adapt:
                model = self._folder.session(id).model_file([run.model for run in record.runs if run.model][-1])
                state.request = state.request.model_copy(update={"adapt": True})
            opener = partial(_live_sources, state.request, len(record.runs))
            return self._start(record, opener, [Start(model, state.request.adapt)])

    def stop(self, id: str) -> SessionState:
        if session := self.live.get(id):
            session.stop()
            self._finish(session)
        return self.state(id)

    def delete(self, id: str) -> None:
        with self._claim(id):
            self.record(id)
            remove(self._folder.session(id).path)
            self._store.erase(id)
            log.info("Session %s is deleted", id)

    def note(self, id: str, text: str) -> None:
        if (session := self.live.get(id)) and not session.events.ended:
            session.tell("note", text)
            return
        with self._claim(id):
            self._append(self.record(id), StatusEvent(code="note", level="info", message=text))

    def remap(self, id: str, marker_map: MarkerMap) -> None:
        """A stored session keeps its events, and uses the map for calibration, reports and when it goes on."""
        keyed(marker_map)
        if (session := self.live.get(id)) and not session.events.ended:
            session.remap(marker_map)
            return
        with self._claim(id):
            record = self.record(id)
            record.state.request.marker_map = marker_map
            self._store.put("session", id, record)

    def refuse_if_replaying(self, source: str) -> None:
        """`source` is an upload's id or a session's."""
        for session in list(self.live.values()):
            state = session.record.state
            played = state.parent or (isinstance(state.request.eeg, Replayed) and state.request.eeg.recording)
            if played == source and not session.events.ended:
                raise ConflictError(f"Session {session.id} is playing it. Stop that first.")

    def running(self, id: str) -> LiveSession:
        if (session := self.live.get(id)) and not session.events.ended:
            return session
        raise ConflictError(f"The session is {self.state(id).status}. Continue it, or open another.")

    def record(self, id: str) -> SessionRecord:
        return session.record if (session := self.live.get(id)) else self._store.get("session", id, SessionRecord)

    def state(self, id: str) -> SessionState:
        return session.state() if (session := self.live.get(id)) else self.record(id).state

    def events(self, id: str) -> EventLog:
        if session := self.live.get(id):
            return session.events
        self.record(id)
        return EventLog(self._store, id)

    def _create(
        self,
        request: SessionRequest,
        opener: Opener,
        parent: SessionRecord | None = None,
        starts: list[Start] | None = None,
    ) -> SessionState:
        keyed(request.marker_map)
        state = SessionState(
            id=new_id(), participant=request.participant, status="running", created=datetime.now(UTC), request=request
        )
        record = SessionRecord(state=state)
        if isinstance(request.eeg, Replayed):
            state.origin = request.eeg.recording
        if parent:
            state.origin = parent.state.origin or parent.state.id
            state.parent, record.yoked = parent.state.id, parent.yoked
        elif request.yoked_to:
            record.yoked = self._estimates(request.yoked_to)
        starts = starts or [Start(self._library.model_file(request.model) if request.model else None, request.adapt)]
        with self._claim(state.id), ExitStack() as on_failure:
            folder = self._folder.session(state.id).path
            folder.mkdir(parents=True)
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            state = self._start(record, opener, starts)
            on_failure.pop_all()
        return state

    def _start(self, record: SessionRecord, opener: Opener, starts: list[Start]) -> SessionState:
        if len(self.live.keys() | self._claimed) > MAX_SESSIONS:
            raise BusyError(f"{MAX_SESSIONS} sessions are running, which is the limit. Stop one first.")
        state, folder = record.state, self._folder.session(record.state.id)
        runs = [
            RunRecord(model=folder.keep_model(number, model) if model else None, adapt=adapt)
            for number, (model, adapt) in enumerate(starts, len(record.runs) + 1)
        ]
        sources = opener(lambda: session.next_item(0))
        first = next(sources)
        with ExitStack() as on_failure:
            on_failure.callback(first.feed.close)
            if not record.runs:
                state.channels = first.conditioner.channels
                state.rate = first.conditioner.layout.rate if state.channels else None
            state.simulated = state.simulated or first.feed.layout.simulated
            session = LiveSession(record, restore(record, folder), folder, EventLog(self._store, state.id), self.live)
            if self._closed:
                raise BusyError("The service is shutting down.")
            session.start(runs, first, sources)
            on_failure.pop_all()
        self.live[state.id] = session
        self._keeper.commit(session)
        return session.state()

    def _finish(self, session: LiveSession) -> None:
        session.join()
        self._keeper.commit(session)

    @contextmanager
    def _claim(self, id: str) -> Iterator[None]:
        """For changing a session that is not live."""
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
        estimates = [neural(TrialEvent.model_validate_json(body)) for body in self.events(id).bodies("trial")]
        if not any(estimates):
            raise InputError(f"Session {id} has no decoded trial. Yoke to one that has.")
        return estimates

    def _mark_interrupted(self, record: SessionRecord) -> None:
        state, folder = record.state, self._folder.session(record.state.id)
        for path in folder.recordings(len(record.runs))[-1:]:
            trim(path)
        events, complete = salvage(folder.journal)
        self._store.add_events(state.id, events)
        statuses = [json.loads(body)["status"] for body in EventLog(self._store, state.id).bodies("trial")]
        state.status, state.trials, state.rejected = "interrupted", len(statuses), statuses.count("rejected")
        state.health.stream = "lost" if state.channels else "none"
        message = "The service stopped without warning. What was recorded is kept, and the session can be continued."
        self._append(
            record, StatusEvent(code="interrupted", level="error", message=message), 0 if complete else UNKNOWN_TAIL
        )
        folder.journal.unlink(missing_ok=True)
        log.warning("Session %s was interrupted after trial %d", state.id, state.trials)

    def _append(self, record: SessionRecord, event: StatusEvent, skip: int = 0) -> None:
        events = EventLog(self._store, record.state.id)
        events.seq += skip
        events.append(event)
        events.save()
        record.state.seq = events.seq
        self._store.put("session", record.state.id, record)


def _live_sources(request: SessionRequest, earlier_runs: int, next_item: Callable[[], NextItem]) -> Iterator[Source]:
    yield open_live(request, earlier_runs, next_item)
