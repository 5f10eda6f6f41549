"""Noticing that EEG has stopped arriving, and deciding how long a trial may wait for it."""

import math
from typing import Literal

from ...engine.engine import Engine
from ...engine.signal import LATEST_MARKER
from ...schema.events import StatusEvent
from ...streams.commands import Expiry
from ...streams.source import Batch

STALL = 2.0
"""Seconds without a sample after which a stream counts as lost."""
BEHIND = 0.2
"""A batch of more seconds than this is a backlog, and not EEG as it is taken."""
FAR_AHEAD = 60.0
"""A marker that is stamped this many seconds past the latest sample must be on another clock."""
CHECK_EVERY = 0.25
TELL_LATE_EVERY = 30.0


class StreamWatchdog:
    """Watches one run's source. Its times are those of `time.perf_counter`."""

    def __init__(self, has_eeg: bool, patience: float, now: float) -> None:
        self.state: Literal["waiting", "flowing", "lost", "none"] = "waiting" if has_eeg else "none"
        self.behind = False
        self.last_samples = now
        self._patience = patience
        self._next_check = now
        self._told_late = -math.inf

    def notices(self, batch: Batch, engine: Engine, now: float) -> list[StatusEvent]:
        """The notices to publish with a batch that the engine is about to get, with each change of state told once."""
        self.behind = len(batch.stamps) > BEHIND * engine.signal.rate
        notices = [notice for notice in batch.notices if notice.code not in ("stream_lost", "stream_back")]
        lost = [notice for notice in batch.notices if notice.code == "stream_lost"]
        if lost and self.state != "lost":
            self.state = "lost"
            notices += lost
        elif len(batch.stamps):
            if self.state == "lost":
                notices.append(StatusEvent(code="stream_back", level="info", message="EEG is arriving again."))
            self.state = "flowing"
            self.last_samples = now
        return notices + self._late(batch, engine, now)

    def check(self, engine: Engine, now: float) -> Batch | None:
        """What the passing of time calls for: a notice of a stall, and the expiry of markers that wait in vain."""
        if now < self._next_check or self.state == "none" or self._patience == math.inf:
            return None
        self._next_check = now + CHECK_EVERY
        found, overdue, reason = Batch.of(), [], ""
        if now - self.last_samples > STALL:
            found.notices += self._stalled()
            overdue = engine.overdue(now - self._patience)
            reason = "no EEG: the stream was lost or stalled"
        elif not self.behind:
            overdue = engine.overdue(now - self._patience, ahead_by=FAR_AHEAD)
            reason = "the marker is stamped far ahead of the EEG, so it is on another clock"
        if overdue:
            found.commands.append(Expiry(reason=reason, stamps=overdue))
        return found if found.notices or found.commands else None

    def _stalled(self) -> list[StatusEvent]:
        if self.state == "lost":
            return []
        what = "The EEG stream has stalled" if self.state == "flowing" else "The EEG stream is open but sends nothing"
        return [StatusEvent(code="stream_lost", level="error", message=f"{what}. Check the amplifier and its program.")]

    def _late(self, batch: Batch, engine: Engine, now: float) -> list[StatusEvent]:
        """The engine gives a late marker the same result as any other, so only here does lateness show."""
        for marker in batch.markers:
            late_by = engine.signal.clock.latest - marker.stamp - engine.horizon
            if 0 < late_by < LATEST_MARKER and now > self._told_late + TELL_LATE_EVERY:
                fields = engine.translator.meaning(marker.label)
                if fields and fields.event == "feedback":
                    self._told_late = now
                    told = f"A feedback marker came {late_by:.2f} s after its result was due. It is decoded, but late."
                    return [StatusEvent(code="late_marker", message=told)]
        return []
