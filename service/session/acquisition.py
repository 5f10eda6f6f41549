"""The thread of a live session. It pulls from the source, records, decodes, publishes, and then answers messages."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import closing

from ...common.errors import InputError
from ...decoders.decoder import Decoder
from ...engine.engine import EEG_ENDED
from ...engine.marker import Marker
from ...schema.learner import NextItem
from ...streams.commands import Command, Expiry, Relearned
from ...streams.source import Batch
from .. import metrics
from ..storage.recorder import Recorder
from ..storage.records import SessionRecord
from .inbox import MarkerInbox
from .mailbox import Mailbox
from .pipeline import SessionPipeline
from .publisher import Publisher
from .sources import ChannelPicker, Source
from .status import SessionStatus
from .views import TraceView
from .warm_up import Wait, WarmUp
from .watchdog import StreamWatchdog

TELL_FAILURE_EVERY = 10.0

log = logging.getLogger("rewp")


class AcquisitionLoop:
    """Owns the session's pipeline. Other threads reach it through `mailbox` and `inbox`, and read `status.snapshot`."""

    def __init__(
        self,
        record: SessionRecord,
        pipeline: SessionPipeline,
        publisher: Publisher,
        recorder: Recorder,
        sessions: Sized,
    ) -> None:
        self.pipeline = pipeline
        self.publisher = publisher
        self.status = SessionStatus(record, pipeline.engine, publisher, recorder)
        self.inbox = MarkerInbox(recorder.journal)
        self.mailbox = Mailbox(lambda: self.feed.wake())
        self.traces = TraceView()
        self.stop_reason: str | None = None
        self.trial_is_open = False
        """Whether a task has been given a trial, or has sent its start, and has not yet sent its end."""
        self.heard_until = -math.inf
        """Every marker that was sent before this time has been given to the engine."""
        self.since_correction: list[Batch] | None = None
        """While another thread learns again from the record, the batches that it will have to catch up on."""
        self._relearned: SessionPipeline | None = None
        self.recorder = recorder
        self._warm_up = WarmUp(sessions, publisher.events.warm_up)
        self._wait = Wait()
        self._last_failure = -math.inf
        pipeline.engine.listener = publisher.publish

    def begin_run(self, source: Source) -> None:
        """Make ready to pull from a source. Its `RunStart` must follow, as a command or in its first batch."""
        engine = self.pipeline.engine
        self.feed = source.feed
        self._picker = ChannelPicker(source.conditioner, engine.channels)
        self.heard_until = time.perf_counter()
        self.watchdog = StreamWatchdog(bool(engine.channels), source.feed.patience, self.heard_until)
        self.recorder.start_run(len(self.status.record.runs) + 1, source.conditioner)
        self.status.begin_run(source.conditioner.rig)

    def run(self, later: Iterator[Source]) -> None:
        """Go through the present run and the later ones, until they end or `stop_reason` is set."""
        failure = _failure_of(lambda: self._pull_runs(later))
        failure = _failure_of(self._finish_trials) or failure
        try:
            self.status.record.state.status = "failed" if failure else "stopped"
            message = failure or self.stop_reason or "The EEG has come to its end."
            self.publisher.tell("ended", message, "error" if failure else "info")
            self.refresh()
        finally:
            self.publisher.close()
            self.mailbox.close()

    def command(self, *commands: Command, decoder: Decoder | None = None) -> None:
        """Record commands and carry them out. `decoder` is that of a `ModelChange` among them."""
        self._take(Batch.of(*commands), decoder)
        self.refresh()

    def mark(self, marker: Marker) -> None:
        """Record a marker of the session's own."""
        self._take(Batch.of(markers=[marker]))

    def next_item(self, stimulus: str | None = None) -> NextItem:
        return self.pipeline.participant.next(stimulus).model_copy(update={"after_trial": self.publisher.trials})

    def refresh(self) -> None:
        self.status.refresh(self.pipeline.engine, self.watchdog, self.feed)

    def caught_up(self, asked: float) -> bool:
        """Whether every marker that was sent before this time has had its last event."""
        return min(self.heard_until, self.pipeline.engine.oldest_arrival()) >= asked

    def adopt(self, relearned: SessionPipeline) -> None:
        """Let a pipeline that has learned from the corrected record take over, as soon as no trial is in flight."""
        self._relearned = relearned
        self._catch_up()

    def _pull_runs(self, later: Iterator[Source]) -> None:
        self._pull_run()
        while not self.stop_reason and (source := next(later, None)):
            self.begin_run(source)
            self._pull_run()

    def _pull_run(self) -> None:
        with closing(self.feed):
            while not self.stop_reason and self._step():
                pass
            if self.stop_reason:
                self._wait = Wait(None, 0)
                self._step()

    def _step(self) -> bool:
        """Pull once, and deal with what came. Returns False once the source has ended."""
        hurry = self.mailbox.has_new and not self._wait.trial_is_imminent
        started = time.perf_counter()
        batch = self.feed.pull(self._wait.samples, 0 if hurry else self._wait.timeout)
        if batch is None:
            return False
        self._take(batch, sent=self.inbox.take())
        self.heard_until = started
        self._wait = self._warm_up.next_wait(self.pipeline.engine, self.watchdog.behind)
        if not self._wait.trial_is_imminent:
            self._housekeep(started)
        return True

    def _housekeep(self, pull_started: float) -> None:
        """All that can wait until a trial is out."""
        if found := self.watchdog.check(self.pipeline.engine, time.perf_counter()):
            self._take(found)
        self._catch_up()
        if self.status.is_stale():
            self.refresh()
        self.mailbox.serve(pull_started)

    def _take(self, raw: Batch, decoder: Decoder | None = None, sent: Sequence[Marker] = ()) -> None:
        """Record a batch and decode it. A fault in decoding must not stop the recording, which cannot be made again."""
        pulled_at = time.perf_counter()
        raw.commands = [self.status.applied(command, self.pipeline.engine) for command in raw.commands]
        self.recorder.journal.add(raw)
        raw.markers += sent
        self.recorder.add(raw)
        try:
            batch = self._picker.convert(raw)
            batch.notices = self.watchdog.notices(batch, self.pipeline.engine, pulled_at)
            self.publisher.pulled_at = pulled_at if len(batch.stamps) and not self.watchdog.behind else None
            if self.since_correction is not None:
                self.since_correction.append(batch.copy())
            self.pipeline.play(batch, self.heard_until, decoder)
            self._pass_on(batch, sent)
        except InputError:
            raise
        except Exception:
            self._report_failure(pulled_at)
        self.status.count(raw)
        metrics.SAMPLES.inc(len(raw.stamps))

    def _pass_on(self, batch: Batch, sent: Sequence[Marker]) -> None:
        """Pass markers on to the dashboard's traces, and a task's feedback to a simulated participant."""
        self.traces.add(batch.markers)
        for marker in sent:
            fields = self.pipeline.engine.translator.meaning(marker.label)
            if fields and fields.event in ("trial", "feedback", "cancel"):
                self.trial_is_open = fields.event == "trial"
            if fields and fields.event == "feedback":
                self.feed.react(marker.stamp, fields)

    def _report_failure(self, now: float) -> None:
        if now - self._last_failure > TELL_FAILURE_EVERY:
            self._last_failure = now
            log.exception("Decoding failed")
            message = "Decoding met an internal error; the server's log has it. The recording goes on."
            self.publisher.tell("internal_error", message, "error")

    def _catch_up(self) -> None:
        if not self._relearned or self.since_correction is None:
            return
        while self.since_correction:
            self._relearned.play(self.since_correction.pop(0), self.heard_until)
        if self._relearned.engine.between_trials and self.pipeline.engine.between_trials:
            trials = self.pipeline.engine.trials
            self.pipeline, self._relearned, self.since_correction = self._relearned, None, None
            self.pipeline.engine.listener = self.publisher.publish
            self.command(Relearned(trials=trials))
            self.publisher.tell("relearned", "The decoder and the learner have learned from the corrected trials.")

    def _finish_trials(self) -> None:
        """Give every marker that was acknowledged its trial, though no more EEG will come."""
        self.inbox.close()
        self._take(Batch.of(), sent=self.inbox.take())
        self.command(Expiry(reason=EEG_ENDED))
        self._catch_up()


def _failure_of(work: Callable[[], None]) -> str | None:
    """Do the work. If it raises, return what to tell the user."""
    try:
        work()
    except (InputError, OSError) as error:
        return str(error)
    except Exception:
        log.exception("A session failed")
        return "The session met an internal error; the server's log has it. What was recorded is kept."
    return None
