"""A running session as other threads see it: they send its thread messages, and read its snapshots."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from ...common.errors import ConflictError
from ...decoders.decoder import Decoder
from ...decoders.model_file import Model
from ...engine.marker import Marker
from ...schema.events import EpochEvent, Level, StatusEvent
from ...schema.learner import NextItem
from ...schema.markers import MarkerFields, MarkerMap, SentMarker
from ...schema.neural import RewpSettings
from ...schema.rigs import LslQuery
from ...schema.sessions import Averages, NextRequest, SessionState, Traces
from ...streams.commands import MapChange, ModelChange
from ...streams.source import Feed
from ..clock import now
from ..storage.folder import SessionFolder
from ..storage.recording_set import open_session_recordings
from ..storage.records import SessionRecord, SessionResults
from .acquisition import AcquisitionLoop
from .inbox import ENDED
from .pipeline import relearn
from .sources import Source
from .views import Viewer, epoch_event

NEXT_PATIENCE = 5.0
"""The longest wait for the trial in flight, in seconds, before `next` answers without it."""
TRIAL_PATIENCE = 8.0
"""The longest wait for a trial on the participant's screen at a stop. The built-in tasks' trials are shorter."""
STOP_PATIENCE = 2.0
"""The longest wait for the EEG of the last feedback at a stop, in seconds. The latest horizon is 1 s."""
STOP_SILENCE = 0.6
"""A stop waits no longer once no sample has come for this many seconds. Few senders use longer chunks."""

T = TypeVar("T")


class LiveSession:
    def __init__(self, loop: AcquisitionLoop, folder: SessionFolder, earlier_commands: int) -> None:
        self.id = loop.status.record.state.id
        self.folder = folder
        self.recorder = loop.recorder
        self.events = loop.publisher.events
        self.must_be_saved = loop.status.must_be_saved
        self._loop = loop
        self._earlier_commands = earlier_commands
        self._correcting = threading.Lock()
        self._stopping = False

    def start(self, later: Iterator[Source]) -> None:
        self._thread = threading.Thread(target=self._loop.run, args=(later,), name=f"session {self.id}", daemon=True)
        self._thread.start()

    def stop(self, reason: str = "The session was stopped.", finish_trial: bool = False) -> None:
        """End the session once the feedback so far has had its EEG. `join` waits for the end.

        With `finish_trial`, a trial that the task has begun may first run to its feedback.
        """
        loop = self._loop
        self._stopping = True
        if finish_trial:
            deadline = time.perf_counter() + TRIAL_PATIENCE
            self._ask(lambda: None, lambda: not loop.trial_is_open or time.perf_counter() > deadline)
        asked = time.perf_counter()

        def ready() -> bool:
            waited, silence = time.perf_counter() - asked, time.perf_counter() - loop.watchdog.last_samples
            return loop.caught_up(asked) or waited > STOP_PATIENCE or silence > STOP_SILENCE

        def end() -> None:
            loop.inbox.close()
            loop.stop_reason = loop.stop_reason or reason

        with self._correcting:
            loop.mailbox.post(end, ready)

    def join(self) -> None:
        self._thread.join()

    @property
    def feed(self) -> Feed:
        return self._loop.feed

    @property
    def samples_received(self) -> int:
        return self.feed.received or self.record.next_sample

    @property
    def markers_full(self) -> bool:
        return self._loop.inbox.full

    @property
    def record(self) -> SessionRecord:
        """The latest snapshot."""
        return self._loop.status.snapshot

    def state(self) -> SessionState:
        """The latest snapshot's state, with counts that are never behind an event that a subscriber has."""
        if not self._loop.status.watch():
            self._ask(self._loop.refresh)
        if self._loop.inbox.closed:
            self.join()  # It is ending, and is shown as ended only once it can be continued or deleted.
        publisher = self._loop.publisher
        counts = {"seq": self.events.seq, "trials": publisher.trials, "rejected": publisher.rejected}
        return self.record.state.model_copy(update=counts)

    def require_running(self) -> None:
        if self._loop.inbox.closed:
            raise ConflictError(ENDED)

    def send_markers(self, markers: list[SentMarker]) -> None:
        self._loop.inbox.put(markers, lambda stamp: self.feed.place(stamp, now()))
        self.feed.wake()

    def tell(self, code: str, message: str, level: Level = "info") -> None:
        def publish() -> None:
            self._loop.publisher.tell(code, message, level)
            self._loop.refresh()

        self._ask(publish)

    def pause(self, paused: bool) -> None:
        """The EEG is still recorded. The pause is a marker in the recording, so that decoding it again agrees."""
        loop = self._loop

        def switch() -> None:
            state = loop.status.record.state
            paused_by_the_task = state.status == "running" and loop.pipeline.engine.paused
            if (state.status == "paused") == paused and not paused_by_the_task:
                return
            state.status = "paused" if paused else "running"
            if not loop.feed.hold(paused):
                label = MarkerFields(event="pause" if paused else "resume").model_dump_json(exclude_none=True)
                loop.mark(Marker(label, _latest_stamp(loop)))
            if paused:
                loop.publisher.tell("paused", "Paused: trials are not decoded.")
            else:
                loop.publisher.tell("resumed", "Decoding again.")
            loop.refresh()

        self._steer(switch)

    def change_map(self, marker_map: MarkerMap) -> None:
        self._steer(lambda: self._loop.command(MapChange(marker_map=marker_map)))

    def correct_map(self, marker_map: MarkerMap) -> None:
        """Use the map at once, and learn again from the record in the caller's thread while decoding goes on."""
        loop = self._loop

        def begin() -> int:
            loop.command(MapChange(marker_map=marker_map, correction=True))
            loop.since_correction = []
            return self._earlier_commands + loop.status.commands

        with self._correcting:
            self.recorder.flush()  # A full disk refuses the correction before anything has changed.
            commands = self._steer(begin)
            try:
                self.recorder.flush()
                recordings = open_session_recordings(self.folder, self.record)
                relearned = relearn(self.record, self.folder, recordings, commands)
                self._steer(lambda: loop.adopt(relearned))
            except BaseException:
                self._ask(lambda: setattr(loop, "since_correction", None))
                raise
            deadline = time.perf_counter() + NEXT_PATIENCE
            self._ask(lambda: None, lambda: loop.since_correction is None or time.perf_counter() > deadline)

    def change_model(self, change: ModelChange, decoder: Decoder, statuses: Sequence[StatusEvent]) -> None:
        loop = self._loop

        def switch() -> None:
            loop.publisher.tell(
                "model_changed", f"Model {change.id} is used after trial {loop.pipeline.engine.trials}."
            )
            for status in statuses:
                loop.publisher.publish(status)
            loop.command(change, decoder=decoder)

        self._steer(switch)

    def next_item(self, request: NextRequest) -> NextItem:
        loop, asked = self._loop, time.perf_counter()

        def ready() -> bool:
            done = (
                loop.caught_up(asked) if request.after_trial is None else loop.publisher.trials >= request.after_trial
            )
            return done or not self.record.state.request.task or time.perf_counter() > asked + NEXT_PATIENCE

        def answer() -> NextItem:
            if self._stopping and request.page:
                raise ConflictError(ENDED)
            item = loop.next_item(request.stimulus)
            loop.trial_is_open = not item.stop
            return item

        return self._ask(answer, ready)

    def change_marker_stream(self, markers: LslQuery) -> None:
        self.feed.listen_to(markers)
        self._ask(lambda: self._loop.status.update_request(markers=markers))
        self.tell("markers_back", f"Markers now come from the stream {markers.lsl!r}.")

    def epoch(self, seq: int) -> EpochEvent | None:
        """The epoch of the trial that was published under `seq`, if it had one and is among the latest."""
        found = self._ask(lambda: self._loop.pipeline.epochs.find(seq))
        return epoch_event(*found, self.record.state.channels) if found else None

    def traces(self, viewer: Viewer) -> Traces | None:
        return self._ask(lambda: self._loop.traces.since(self._loop.pipeline.engine, viewer))

    def averages(self) -> Averages:
        return self._ask(lambda: self._loop.pipeline.averages())

    def model(self) -> Model | None:
        """The decoder as it stands, or None in a session without EEG."""
        return self._ask(lambda: (decoder := self._loop.pipeline.engine.decoder) and decoder.to_model())

    def rewp_settings(self) -> RewpSettings | None:
        return self._ask(lambda: (decoder := self._loop.pipeline.engine.decoder) and decoder.rewp_settings)

    def results(self) -> SessionResults:
        return self._ask(lambda: self._loop.pipeline.results())

    def _ask(self, work: Callable[[], T], ready: Callable[[], bool] = lambda: True) -> T:
        return self._loop.mailbox.post(work, ready).result()

    def _steer(self, work: Callable[[], T]) -> T:
        """Ask for something that is recorded, which is refused if the session has ended by then."""

        def if_running() -> T:
            self.require_running()
            return work()

        result = self._ask(if_running)
        with suppress(OSError):  # With the EEG before it on disk, the command keeps its place through a crash.
            self.recorder.flush()
        return result


def _latest_stamp(loop: AcquisitionLoop) -> float:
    """The stamp of the next sample to come, which in a replay or from a sender need not be on the service's clock."""
    signal, watchdog = loop.pipeline.engine.signal, loop.watchdog
    if watchdog.state == "none":
        return now()
    silence = 0 if watchdog.state == "flowing" else time.perf_counter() - watchdog.last_samples
    return signal.clock.latest + silence if signal.count else 0.0
