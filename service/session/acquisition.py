"""The thread of a live session: pull, decode, publish."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from ...common.errors import InputError
from ...engine.marker import Marker
from ...schema.events import Event, StatusEvent
from ...streams.conditioning.channel_order import channel_order
from ...streams.files.feed import ReplayFeed
from ...streams.simulator.feed import SimulatedFeed
from ...streams.source import Batch
from .. import metrics
from .inbox import IngestFeed, MarkerInbox
from .pipeline import SessionPipeline
from .recorder import Recorder
from .sources import Source
from .watchdog import MARKER_PATIENCE, StreamWatchdog

POLL = 0.05
LAST_STRETCH = 0.01
"""The samples before this much of a deadline are filtered in advance, which leaves little for the last chunk."""
NAP, NAPS = 0.001, 15
"""A core that idles for longer loses its caches, which doubles the latency. So in the last stretch before a trial
the thread only naps, so many times at most, and rehearses in between."""
SENDER_PATIENCE = 20.0
"""Senders keep their EEG through an outage, so a trial is worth a longer wait than with LSL."""

log = logging.getLogger("rewp")


class AcquisitionLoop:
    """Moves one run's data from its feed to the recorder and the engine. Hold `turn` to touch the engine."""

    def __init__(
        self,
        source: Source,
        core: SessionPipeline,
        inbox: MarkerInbox,
        recorder: Recorder,
        turn: threading.Condition,
        publish: Callable[[Iterable[Event]], None],
        rehearse: Callable[[], bool],
    ) -> None:
        self.feed, self._conditioner = source.feed, source.conditioner
        self._core, self._inbox, self._recorder, self._turn, self._publish = core, inbox, recorder, turn, publish
        self._rehearse, self._naps = rehearse, 0
        self._next_pull: tuple[int | None, float] = None, POLL
        self._order = channel_order(core.engine.channels, self._conditioner.channels, "The EEG")
        self.pulled_at = self._previous_start = time.perf_counter()
        self.heard_until = -math.inf
        """Every marker sent before this time has been given to the engine."""
        patience = SENDER_PATIENCE if isinstance(self.feed, IngestFeed) else MARKER_PATIENCE
        self.flow = StreamWatchdog(bool(core.engine.channels), self.pulled_at, patience)
        self.behind = False
        self._last_failure = -math.inf

    def step(self) -> bool:
        """False once the feed has ended."""
        going = self._pull()
        with self._turn:  # Whoever wants a look at the session waits until the trial is out.
            while going and self._next_pull[1] == NAP:
                going = self._pull()
        return going

    def drain(self) -> None:
        """Take what had arrived when the session was told to stop."""
        if not isinstance(self.feed, ReplayFeed) and (batch := self.feed.pull(None, 0)):
            self._take(batch, time.perf_counter())

    def _pull(self) -> bool:
        started = time.perf_counter()
        batch = self.feed.pull(*self._next_pull)
        self.pulled_at = time.perf_counter()
        if batch is None:
            return False
        self._take(batch, started)
        return True

    def _plan(self) -> tuple[int | None, float]:
        """How many samples to wait for, and how long."""
        engine = self._core.engine
        wanted, last_stretch = engine.wanted(), math.ceil(LAST_STRETCH * engine.signal.rate)
        if not wanted or wanted > last_stretch:
            self._naps = 0
            return wanted and wanted - last_stretch, POLL
        if self._naps < NAPS and not self.behind and self._rehearse():
            self._naps += 1
            return wanted, NAP
        return wanted, POLL

    def _take(self, batch: Batch, started: float) -> None:
        sent, keys = self._inbox.take()
        batch.markers += sent
        if len(batch.stamps) or batch.markers:
            self._recorder.add(batch, keys)
        with self._turn:
            try:
                self._publish(self._decode(batch))
                if sent and isinstance(self.feed, SimulatedFeed):
                    self._react(self.feed, sent)
                self._next_pull = self._plan()
            except InputError:
                raise
            except Exception:
                self._next_pull = None, POLL
                self._carry_on()
            self._previous_start = self.heard_until = started
            self._turn.notify_all()

    def _decode(self, raw: Batch) -> Iterator[Event]:
        engine, now = self._core.engine, self.pulled_at
        batch = self._conditioner.convert(raw)
        self.behind = len(batch.stamps) > 4 * POLL * engine.signal.rate
        self.flow.hear(batch, self.behind, now)
        batch.notices += self.flow.late(batch.markers, engine, now)
        engine.receive(batch.samples[:, self._order], batch.stamps, batch.markers, batch.notices, self._previous_start)
        yield from engine.events()
        self._core.samples += len(raw.stamps)
        self._core.scope.note(batch.markers)
        metrics.SAMPLES.inc(len(raw.stamps))
        if isinstance(self.feed, ReplayFeed):
            self.flow.rest(now)
        yield from self.flow.check(engine, now)

    def _react(self, feed: SimulatedFeed, markers: list[Marker]) -> None:
        for marker in markers:
            fields = self._core.engine.translator.meaning(marker.label)
            if fields and fields.event == "feedback" and fields.reward is not None:
                feed.react(marker.stamp, fields.reward)

    def _carry_on(self) -> None:
        """A fault in decoding must not stop the recording, which cannot be made again."""
        if self.pulled_at - self._last_failure > 10:
            self._last_failure = self.pulled_at
            log.exception("Decoding failed")
            message = "Decoding met an internal error; the server's log has it. The recording goes on."
            self._publish([StatusEvent(code="internal_error", level="error", message=message)])
