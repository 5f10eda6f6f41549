"""The state of a live session: its thread keeps it, and publishes snapshots that any thread may read."""

import math
import threading
import time
from datetime import UTC, datetime

from ...engine.engine import Engine
from ...schema.markers import MarkerMap
from ...schema.rigs import Rig
from ...schema.sessions import Health
from ...streams.commands import Command, MapChange, ModelChange, RunStart
from ...streams.source import Batch, Feed
from ..storage.recorder import Recorder
from ..storage.records import RunRecord, SessionRecord
from .publisher import Publisher
from .verdict import judge
from .views import last_seconds, poor_channels
from .watchdog import StreamWatchdog

REFRESH_EVERY = 0.25
"""While somebody watches, the greatest age of a snapshot in seconds. An event or a marker brings a new one at once."""
WATCHED_FOR = 3.0
"""Seconds for which a session counts as watched after its state was read, and between snapshots otherwise."""
LABELS_NAMED = 8


class SessionStatus:
    def __init__(self, record: SessionRecord, engine: Engine, publisher: Publisher, recorder: Recorder) -> None:
        self.record = record
        self.snapshot = record
        self.commands = 0
        """How many commands have been recorded since this status was made."""
        self.must_be_saved = threading.Event()
        """Set when a restart could not find the session's recordings or settings without the new snapshot."""
        self._publisher = publisher
        self._recorder = recorder
        self._samples = round(record.state.health.seconds * engine.signal.rate)
        self._lost_elsewhere = max(0.0, record.state.health.lost_seconds - engine.lost_seconds)
        """Losses that left no gap within a run, such as the end of one that a full disk cut off."""
        self._looked_at: tuple[int, int, bool] | None = None
        self._refresh_at = -math.inf
        self._refreshed_seq = -1
        self._refreshed = -math.inf
        self._watched_until = -math.inf
        self._changed = False

    def begin_run(self, rig: Rig) -> None:
        self.record.runs = [*self.record.runs, RunRecord()]
        self.record.state.runs = len(self.record.runs)
        self.record.state.rig = rig if self.record.state.channels else None
        self.record.state.status = "running"
        self._changed = True

    def applied(self, command: Command, engine: Engine) -> Command:
        """Note what a command changes, before the engine gets it. Returns it as this session records it."""
        state = self.record.state
        self.commands += 1
        match command:
            case RunStart():
                # Only a replay of another session brings its own maps.
                marker_map = command.marker_map if command.session else state.request.marker_map
                command = command.model_copy(
                    update={"marker_map": marker_map, "session": state.id, "trials": engine.trials}
                )
                self.update_request(marker_map=marker_map)
            case MapChange():
                self._publisher.tell(*map_change_status(state.request.marker_map, command))
                self.update_request(marker_map=command.marker_map)
            case ModelChange():
                self.record.models = [*self.record.models, (engine.trials, command.id)]
                self.update_request(model=command.id, adapt=command.adapt)
        return command

    def count(self, batch: Batch) -> None:
        self._samples += len(batch.stamps)
        if batch.markers:
            self._refresh_at = -math.inf

    def watch(self) -> bool:
        """Note that somebody reads the state. Returns whether the snapshot is fresh. Any thread may call this."""
        now = time.perf_counter()
        was_watched = now < self._watched_until
        self._watched_until = now + WATCHED_FOR
        return was_watched

    def is_stale(self) -> bool:
        now = time.perf_counter()
        if now >= self._watched_until:
            return now >= self._refreshed + WATCHED_FOR
        return self._publisher.events.seq != self._refreshed_seq or now >= self._refresh_at

    def refresh(self, engine: Engine, watchdog: StreamWatchdog, feed: Feed) -> None:
        publisher, now = self._publisher, time.perf_counter()
        decoder, poor = self.snapshot.state.decoder, self.snapshot.state.health.poor_channels
        # The signal is looked at once for each second of it, and whenever an event may have changed the decoder.
        moment = (publisher.events.seq, int(self._samples / engine.signal.rate), watchdog.state == "flowing")
        if engine.decoder and (moment != self._looked_at or self._changed):
            self._looked_at = moment
            seconds = last_seconds(engine) if watchdog.state == "flowing" else None
            decoder = engine.decoder.state(None if seconds is None else seconds[-1])
            poor = {} if seconds is None else poor_channels(seconds, engine.channels)
        health = Health(
            stream=watchdog.state,
            storing=self._recorder.storing,
            seconds=self._samples / engine.signal.rate,
            lost_seconds=engine.lost_seconds + self._lost_elsewhere + self._recorder.lost_seconds,
            poor_channels=poor,
            measured_rate=engine.monitor.measured_rate,
            latency=publisher.latency,
        )
        state = self.record.state.model_copy(
            update={
                "seq": publisher.events.seq,
                "trials": publisher.trials,
                "rejected": publisher.rejected,
                "labels": engine.translator.labels(),
                "unmapped": engine.translator.unmapped(),
                "health": health,
                "decoder": decoder,
            }
        )
        state.verdict = judge(state, publisher.recent, now)
        self.snapshot = self.record.model_copy(
            update={"state": state, "next_sample": feed.received or self._samples, "last_running": datetime.now(UTC)}
        )
        self._refreshed = now
        self._refresh_at = now + REFRESH_EVERY
        self._refreshed_seq = publisher.events.seq
        if self._changed:
            self._changed = False
            self.must_be_saved.set()

    def update_request(self, **changes: object) -> None:
        self._changed = True
        self.record.state.request = self.record.state.request.model_copy(update=changes)


def map_change_status(before: MarkerMap, change: MapChange) -> tuple[str, str]:
    """The code and the message of the status that logs a change of the marker map."""
    labels = [label for label in before | change.marker_map if before.get(label) != change.marker_map.get(label)]
    named = ", ".join(map(repr, labels[:LABELS_NAMED])) + (" and more" if len(labels) > LABELS_NAMED else "")
    if change.correction:
        return "map_corrected", f"The marker map was corrected for {named or 'no label'}. That holds from the start."
    return "map_changed", f"The marker map was changed for {named or 'no label'}. That holds from now on."
