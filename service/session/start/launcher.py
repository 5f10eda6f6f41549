"""The four ways to start a session's thread: on live streams, on an upload, as a copy, and where it left off."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from ....schema.events import Event, StatusEvent, TrialEvent
from ....schema.markers import MarkerMap
from ....schema.sessions import UNNAMED, ContinueRequest, DecodeRequest, Replayed, SessionState
from ....streams.commands import Command, ModelChange, Relearned, RunStart
from ....streams.map_history import with_one_map
from ....streams.marker_file import Setup
from ....streams.record import commands_of, first_map, with_edited, with_maps
from ....streams.source import Recording
from ...storage.folder import DataFolder
from ...storage.journal import Journal
from ...storage.library import Library
from ...storage.recorder import Recorder
from ...storage.recording_set import open_session_recordings
from ...storage.records import SessionRecord
from ...storage.store import Store
from ..acquisition import AcquisitionLoop
from ..event_log import EventLog
from ..live import LiveSession
from ..pipeline import SessionPipeline, decoder_for, has_unlearned_correction, restore
from ..publisher import Publisher
from ..sources import Source, can_miss_markers, open_live, open_replays
from ..verdict import model_codes, usual_interval
from .models import PreparedModel, prepare_model
from .remember import remember

SPEED_ALONE = 10_000
SPEED_BESIDE_OTHERS = 300
"""Times real time, for decoding again. At full speed it would hold up the trials of a live session."""
ASSUMED_INTERVAL = 10.0
"""Seconds from one feedback to the next, in a session that has had too few to tell."""

Launch = Callable[[SessionRecord], LiveSession]


class Launcher:
    def __init__(self, folder: DataFolder, store: Store, library: Library, live: Mapping[str, LiveSession]) -> None:
        self._folder = folder
        self._store = store
        self._library = library
        self._live = live

    def live(self, record: SessionRecord) -> LiveSession:
        state = record.state
        state.recorded = state.created
        source = open_live(record, lambda: loop.next_item())
        with _closed_on_failure(source):
            _describe(state, source)
            model, greeting = self._requested_model(state), [_started(state)]
            if state.request.remember:
                remembered, status = remember(state, self._folder, self._store, self._library)
                model = model or remembered
                greeting.append(status)
            loop = self._new_loop(record, state.request.marker_map)
            start = RunStart(rate=source.conditioner.layout.rate, marker_map={})
            return self._begin(loop, source, [start], model, greeting)

    def replay(self, record: SessionRecord) -> LiveSession:
        state, played = record.state, record.state.request.eeg
        assert isinstance(played, Replayed)
        upload = self._library.upload(played.recording)
        own = {
            "marker_map": state.request.marker_map or upload.marker_map or {},
            "rig": state.request.rig or upload.rig,
            "rewp": state.request.rewp or upload.rewp,
        }
        state.request = state.request.model_copy(update=own)
        state.origin = upload.id
        if state.participant == UNNAMED and upload.participant:
            state.participant = state.request.participant = upload.participant
        runs = self._library.files(upload).runs(Setup(state.request.marker_map, state.request.rig, log=upload.log))
        recordings = with_maps([run.recording for run in runs], state.request.marker_map)
        recordings = with_edited(recordings, partial(_for_replay, model=lambda _: None))
        sources = open_replays(recordings, played.speed, state.request, state.request.rig)
        return self._begin_replay(record, recordings, sources, with_model=True)

    def copy(
        self, record: SessionRecord, parent: SessionRecord, changes: DecodeRequest, notes: Sequence[Event]
    ) -> LiveSession:
        """Decode a stored session again. Unless told otherwise, it uses the parent's maps and models as that did."""
        theirs, ours = self._folder.session(parent.state.id), self._folder.session(record.state.id)

        def model(change: ModelChange) -> ModelChange | None:
            if changes.model:
                return None
            shutil.copyfile(theirs.model_file(change.file), ours.model_file(change.file))
            return change.model_copy(update={k: v for k, v in changes if k in ("adapt", "rewp") and v is not None})

        if theirs.remembered.exists():
            shutil.copyfile(theirs.remembered, ours.remembered)
        recordings = open_session_recordings(theirs, parent)
        if changes.marker_map is not None:
            recordings = with_edited(recordings, partial(with_one_map, marker_map=changes.marker_map))
        recordings = with_edited(with_maps(recordings, {}), partial(_for_replay, model=model))
        alone = all(session.events.ended for session in list(self._live.values()))
        speed = SPEED_ALONE if alone else SPEED_BESIDE_OTHERS
        sources = open_replays(recordings, speed, record.state.request, changes.rig)
        return self._begin_replay(record, recordings, sources, with_model=bool(changes.model), notes=notes)

    def continued(self, record: SessionRecord, changes: ContinueRequest) -> LiveSession:
        state, folder = record.state, self._folder.session(record.state.id)
        recordings = open_session_recordings(folder, record)
        commands = [command for recording in recordings for command in commands_of(recording)]
        earlier = EventLog(self._store, state.id).trials()
        # The streams are opened first, so that they hold what arrives while the record is played.
        source = open_live(record, lambda: loop.next_item())
        with _closed_on_failure(source):
            away = (datetime.now(UTC) - (record.last_running or state.created)).total_seconds()
            missed = can_miss_markers(source, state.request) and away > (usual_interval(earlier) or ASSUMED_INTERVAL)
            pipeline, unpublished = restore(record, folder, recordings, earlier)
            model = self._changed_model(state, changes, commands, pipeline)
            state.simulated = state.simulated or source.feed.layout.simulated
            loop = self._loop(record, pipeline, earlier)
            if not changes.model:
                loop.publisher.recent.model_codes = model_codes(loop.publisher.events.parsed("status"))
            start = RunStart(rate=source.conditioner.layout.rate, marker_map={}, continues=not missed)
            message = f"The session goes on as run {len(record.runs) + 1}, after trial {state.trials}."
            greeting = [StatusEvent(code="continued", level="info", message=message), *unpublished]
            session = self._begin(loop, source, [start], model, greeting, earlier_commands=len(commands))
        if has_unlearned_correction(commands):
            session.correct_map(state.request.marker_map)
        return session

    def _requested_model(self, state: SessionState) -> PreparedModel | None:
        request, folder = state.request, self._folder.session(state.id)
        if request.model and not state.channels:
            self._library.model(request.model)
        elif request.model:
            return prepare_model(self._library, folder, state, request.model, request.adapt, request.rewp)
        return None

    def _changed_model(
        self, state: SessionState, changes: ContinueRequest, commands: Sequence[Command], pipeline: SessionPipeline
    ) -> PreparedModel | None:
        folder, decoder = self._folder.session(state.id), pipeline.engine.decoder
        if changes.model and state.channels:
            rewp = decoder.rewp_settings if decoder else state.request.rewp
            return prepare_model(self._library, folder, state, changes.model, changes.adapt, rewp)
        present = next((command for command in reversed(commands) if isinstance(command, ModelChange)), None)
        if changes.adapt and present and not present.adapt:
            change = present.model_copy(update={"adapt": True})
            return PreparedModel(change, decoder_for(change, state.channels, folder))
        return None

    def _begin_replay(
        self,
        record: SessionRecord,
        recordings: Sequence[Recording],
        sources: Iterator[Source],
        *,
        with_model: bool,
        notes: Sequence[Event] = (),
    ) -> LiveSession:
        source = next(sources)
        with _closed_on_failure(source):
            _describe(record.state, source)
            loop = self._new_loop(record, first_map(recordings) or {})
            model = self._requested_model(record.state) if with_model else None
            return self._begin(loop, source, [], model, [_started(record.state), *notes], later=sources)

    def _new_loop(self, record: SessionRecord, marker_map: MarkerMap) -> AcquisitionLoop:
        return self._loop(record, SessionPipeline(record, self._folder.session(record.state.id), marker_map), [])

    def _loop(self, record: SessionRecord, pipeline: SessionPipeline, earlier: Sequence[TrialEvent]) -> AcquisitionLoop:
        state = record.state
        publisher = Publisher(state.id, EventLog(self._store, state.id), earlier, state.request.lsl_out)
        return AcquisitionLoop(record, pipeline, publisher, Recorder(self._folder.session(state.id)), self._live)

    def _begin(
        self,
        loop: AcquisitionLoop,
        source: Source,
        opening: list[Command],
        model: PreparedModel | None,
        greeting: Sequence[Event],
        later: Iterable[Source] = (),
        earlier_commands: int = 0,
    ) -> LiveSession:
        folder = self._folder.session(loop.status.record.state.id)
        loop.begin_run(source)
        loop.publisher.events.open(Journal(folder.journal))
        for event in [*greeting, *(model.statuses if model else [])]:
            loop.publisher.publish(event)
        loop.command(*opening, *([model.change] if model else []), decoder=model.decoder if model else None)
        session = LiveSession(loop, folder, earlier_commands)
        session.start(iter(later))
        return session


@contextmanager
def _closed_on_failure(source: Source) -> Iterator[None]:
    try:
        yield
    except BaseException:
        source.feed.close()
        raise


def _for_replay(commands: list[Command], model: Callable[[ModelChange], ModelChange | None]) -> list[Command | None]:
    """A replay has its maps corrected from the start, so it never learns again. `model` gives it its own models."""
    return [
        model(command) if isinstance(command, ModelChange) else None if isinstance(command, Relearned) else command
        for command in commands
    ]


def _describe(state: SessionState, source: Source) -> None:
    state.channels = source.conditioner.channels
    state.rate = source.conditioner.layout.rate if state.channels else None
    state.simulated = source.feed.layout.simulated


def _started(state: SessionState) -> StatusEvent:
    message = "The session started" + (", on simulated EEG." if state.simulated else ".")
    return StatusEvent(code="started", level="info", message=message)
