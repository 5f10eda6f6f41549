"""Sending a session's events on their way, and counting them."""

import logging
import statistics
import time
from collections import deque
from collections.abc import Sequence

from ...schema.events import Event, Level, OutcomeEvent, StatusEvent, TrialEvent
from ...streams.lsl.outlet import EventOutlet
from .. import metrics
from .event_log import EventLog
from .verdict import RecentEvents

HANDOVER = 0.001
"""After a trial the session's thread sleeps this many seconds, so that sending need not wait for the interpreter."""
LATENCIES_KEPT = 25
PRIVATE_CODES = ("note", "other_participant")
"""Statuses that may name a person, and so stay out of the server's log."""

log = logging.getLogger("rewp")


class Publisher:
    """Only the session's thread publishes. Any thread may read the counts."""

    def __init__(self, session: str, events: EventLog, earlier: Sequence[TrialEvent], lsl_out: str | None) -> None:
        self.events = events
        self.trials = len(earlier)
        self.rejected = sum(trial.status == "rejected" for trial in earlier)
        self.recent = RecentEvents(earlier)
        self.pulled_at: float | None = None
        """When the EEG that is being decoded arrived. None if no one is waiting for it, as with a backlog."""
        self._session = session
        self._earlier = {trial.trial for trial in earlier}
        self._outlet = EventOutlet(lsl_out) if lsl_out else None
        self._latencies: deque[float] = deque(maxlen=LATENCIES_KEPT)

    @property
    def latency(self) -> float | None:
        return statistics.median(self._latencies) if self._latencies else None

    def publish(self, event: Event) -> None:
        if not isinstance(event, StatusEvent | OutcomeEvent) and event.trial in self._earlier:
            return  # It was sent before a crash that lost its last EEG, which the sender has now sent again.
        if isinstance(event, TrialEvent):
            self.trials += 1
            self.rejected += event.status == "rejected"
        body = self.events.append(event)
        if self._outlet:
            self._outlet.push(body)
        if isinstance(event, TrialEvent):
            self._after_trial(event)
        elif isinstance(event, StatusEvent):
            self._after_status(event)
        self.recent.add(event, time.perf_counter())

    def tell(self, code: str, message: str, level: Level = "info") -> None:
        self.publish(StatusEvent(code=code, level=level, message=message))

    def close(self) -> None:
        self.events.end()
        if self._outlet:
            self._outlet.close()
            self._outlet = None

    def _after_trial(self, trial: TrialEvent) -> None:
        if self.pulled_at is not None:
            latency = time.perf_counter() - self.pulled_at
            time.sleep(HANDOVER)
            if trial.status == "ok":
                self._latencies.append(latency)
                metrics.LATENCY.observe(latency)
        metrics.TRIALS.labels(trial.status).inc()

    def _after_status(self, status: StatusEvent) -> None:
        metrics.NOTICES.labels(status.code).inc()
        if status.code not in PRIVATE_CODES:
            log.log(
                logging.getLevelNamesMapping()[status.level.upper()], "Session %s: %r", self._session, status.message
            )
