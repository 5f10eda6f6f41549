"""A session while it runs."""

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from contextlib import closing

from ...common.errors import ConflictError, InputError
from ...schema.events import Event, Level, StatusEvent, TrialEvent
from ...schema.learner import NextItem
from ...schema.markers import MarkerFields, MarkerMap, SentMarker
from ...schema.sessions import Health, SessionState, Traces
from ...streams.files.feed import ReplayFeed
from ...streams.lsl.clocks import FOREIGN
from ...streams.lsl.outlet import EventOutlet
from .. import metrics
from ..clock import now
from ..storage.folder import SessionFolder
from ..storage.journal import Journal
from ..storage.records import RunRecord, SessionRecord
from .acquisition import AcquisitionLoop
from .event_log import EventLog
from .inbox import IngestFeed, MarkerInbox
from .pipeline import SessionPipeline
from .recorder import Recorder, recorded_keys
from .sources import Source
from .views import Viewer

HANDOVER = 0.001
"""After a trial the session's thread steps aside this long, so that sending does not wait for the interpreter."""
NEXT_PATIENCE = 5.0
MOST_TO_REHEARSE = 4
"""More sessions keep the core warm by themselves, and their rehearsals would hold each other up."""

log = logging.getLogger("rewp")


class LiveSession:
    def __init__(
        self, record: SessionRecord, core: SessionPipeline, folder: SessionFolder, events: EventLog, sessions: Sized
    ) -> None:
        self._sessions = sessions
        self.record, self.core, self.folder, self.events = record, core, folder, events
        self.id = record.state.id
        self.recorder = Recorder(folder)
        self.turn = threading.Condition()
        self.storing = True
        self.changed = threading.Event()
        """Set when the record must reach the disk soon, since a restart could not rebuild the session without."""
        self._inbox = MarkerInbox(recorded_keys(folder))
        self._latencies: deque[float] = deque(maxlen=25)
        self._stop_reason: str | None = None
        self._outlet: EventOutlet | None = None

    def start(self, runs: list[RunRecord], first: Source, later: Iterator[Source]) -> None:
        """`runs` has the models of the first runs. Through any more, the decoder carries over."""
        state, self._planned = self.record.state, iter(runs)
        self._begin_run(first)
        self._outlet = EventOutlet(state.request.lsl_out) if state.request.lsl_out else None
        self.events.open(Journal(self.folder.journal))
        state.status = "running"
        self._greet()
        self._thread = threading.Thread(target=self._run, args=(later,), name=f"session {self.id}", daemon=True)
        self._thread.start()

    def stop(self, reason: str = "The session was stopped.") -> None:
        self._stop_reason = self._stop_reason or reason

    def join(self) -> None:
        self._thread.join()

    @property
    def ingest(self) -> IngestFeed | None:
        feed = self._pump.feed
        return feed if isinstance(feed, IngestFeed) else None

    @property
    def samples_received(self) -> int:
        return self.ingest.received if self.ingest else self.core.samples

    @property
    def markers_full(self) -> bool:
        return self._inbox.full

    def state(self) -> SessionState:
        with self.turn:
            engine, decoder = self.core.engine, self.core.engine.readers.decoder
            health = Health(
                stream=self._pump.flow.state,
                storing=self.storing,
                seconds=self.core.samples / engine.signal.rate,
                lost_seconds=engine.watch.lost_seconds,
                measured_rate=engine.watch.measured_rate,
                latency=statistics.median(self._latencies) if self._latencies else None,
            )
            labels = {"labels": engine.translator.labels(), "unmapped": engine.translator.unmapped()}
            now_true = {"seq": self.events.seq, "health": health, "decoder": decoder.state() if decoder else None}
            return self.record.state.model_copy(update=labels | now_true)

    def tell(self, code: str, message: str, level: Level = "info") -> None:
        with self.turn:
            self._publish([StatusEvent(code=code, level=level, message=message)])

    def require_running(self) -> None:
        if self._stop_reason:
            raise ConflictError("The session has ended. Continue it, or open another.")

    def send_markers(self, markers: list[SentMarker]) -> None:
        self.require_running()
        on_another_clock = self.core.engine.signal.count and abs(self._now() - now()) > FOREIGN
        self._inbox.put(markers, self._now() if on_another_clock else now())
        self._nudge()

    def pause(self, paused: bool) -> None:
        """EEG is still recorded. The pause is a marker in the recording, so that decoding it again agrees."""
        with self.turn:
            state, feed = self.record.state, self._pump.feed
            by_the_task = state.status == "running" and self.core.engine.paused
            if state.status != ("running" if paused else "paused") and not by_the_task:
                return
            state.status = "paused" if paused else "running"
            if isinstance(feed, ReplayFeed):
                (feed.pause if paused else feed.resume)()
            else:
                self.send_markers(
                    [SentMarker(marker=MarkerFields(event="pause" if paused else "resume"), stamp=self._now())]
                )
            self.tell(*(("paused", "Paused: trials are not decoded.") if paused else ("resumed", "Decoding again.")))

    def remap(self, marker_map: MarkerMap) -> None:
        with self.turn:
            stamp = self._now()
            self.core.engine.remap(marker_map, stamp)
            self.record.runs[-1].remaps.append((stamp, marker_map))
            self.record.state.request = self.record.state.request.model_copy(update={"marker_map": marker_map})
            self.changed.set()

    def next_item(self, after_trial: int | None) -> NextItem:
        asked = time.perf_counter()

        def caught_up() -> bool:
            if after_trial is not None:
                return self.record.state.trials >= after_trial
            return min(self._pump.heard_until, self.core.engine.oldest_arrival()) >= asked

        with self.turn:
            self.core.tutor.next()  # A session without a task says so at once.
            while not caught_up() and not self.events.ended and time.perf_counter() < asked + NEXT_PATIENCE:
                self._nudge()
                self.turn.wait(NEXT_PATIENCE / 10)
            return self.core.tutor.next().model_copy(update={"after_trial": self.record.state.trials})

    def traces(self, viewer: Viewer) -> Traces | None:
        with self.turn:
            return self.core.scope.traces(self.core.engine, viewer)

    def _now(self) -> float:
        """On the EEG's clock, which in a replay or from a sender need not be ours."""
        signal, flow = self.core.engine.signal, self._pump.flow
        if flow.state == "none":
            return now()
        silence = 0 if flow.state == "flowing" else time.perf_counter() - flow.last_samples
        return signal.clock.latest + silence if signal.count else 0.0

    def _nudge(self) -> None:
        if (feed := self.ingest) and not feed.layout.channels:
            feed.nudge()

    def _greet(self) -> None:
        state, decoder = self.record.state, self.core.engine.readers.decoder
        if len(self.record.runs) == 1:
            self.tell("started", "The session started" + (", on simulated EEG." if state.simulated else "."))
        else:
            self.tell("continued", f"The session goes on as run {len(self.record.runs)}, after trial {state.trials}.")
        if decoder and decoder.weak and state.request.model:
            self.tell("weak_model", "This model did not beat chance, so its estimates may be noise.", "warning")
        self._publish(self.core.unpublished)

    def _begin_run(self, source: Source) -> None:
        with self.turn:
            run = next(self._planned, None) or RunRecord()
            run.marker_map = self.record.state.request.marker_map
            self._pump = AcquisitionLoop(
                source, self.core, self._inbox, self.recorder, self.turn, self._publish, self._rehearse
            )
            self.core.start_run(run, source.conditioner.layout.rate, self.folder)
            self.recorder.start_run(len(self.record.runs) + 1, source.conditioner.layout, source.conditioner.rig)
            self.record.runs.append(run)
            self.record.state.runs = len(self.record.runs)
            self.changed.set()
            if self.ingest:
                self.ingest.received = self.core.samples

    def _run(self, later: Iterator[Source]) -> None:
        state, failure = self.record.state, None
        try:
            self._pump_run()
            while not self._stop_reason and (source := next(later, None)):
                self._begin_run(source)
                self._pump_run()
        except (InputError, OSError) as error:
            failure = str(error)
        except Exception:
            log.exception("Session %s failed", self.id)
            failure = "The session met an internal error; the server's log has it. What was recorded is kept."
        self.stop(failure or "The EEG has come to its end.")
        with self.turn:
            state.status = "failed" if failure else "stopped"
            self.tell("ended", f"{self._stop_reason}", "error" if failure else "info")
            self.events.end()
            self.turn.notify_all()
        if self._outlet:
            self._outlet.close()
        self.changed.set()

    def _pump_run(self) -> None:
        try:
            with closing(self._pump.feed):
                while self._pump.step():
                    if self._stop_reason:
                        self._pump.drain()
                        break
        finally:
            with self.turn:
                self._publish(self.core.engine.end_run())

    def _rehearse(self) -> bool:
        if len(self._sessions) > MOST_TO_REHEARSE or not (event := self.core.engine.rehearse()):
            return False
        self.events.rehearse(event)
        return True

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if self.events.ended:
                return
            body = self.events.append(event)
            if self._outlet:
                self._outlet.push(body)
            if isinstance(event, TrialEvent):
                self._count(event)
            elif isinstance(event, StatusEvent):
                metrics.NOTICES.labels(event.code).inc()
                if event.code != "note":
                    log.log(
                        logging.getLevelNamesMapping()[event.level.upper()], "Session %s: %r", self.id, event.message
                    )

    def _count(self, trial: TrialEvent) -> None:
        latency = time.perf_counter() - self._pump.pulled_at
        if self.core.engine.channels and not self._pump.behind:
            time.sleep(HANDOVER)
            if trial.status == "ok":
                self._latencies.append(latency)
                metrics.LATENCY.observe(latency)
        self.record.state.trials += 1
        self.record.state.rejected += trial.status == "rejected"
        metrics.TRIALS.labels(trial.status).inc()
