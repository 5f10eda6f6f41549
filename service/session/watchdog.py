"""Whether EEG is arriving, and how long a trial may wait for it."""

import math
from collections.abc import Iterator
from typing import Literal

from ...engine.engine import Engine
from ...engine.marker import Marker
from ...engine.signal import LATEST_MARKER
from ...schema.events import Event, StatusEvent
from ...streams.source import Batch

STALL = 2.0
MARKER_PATIENCE = 3.0
FAR_AHEAD = 60.0
TELL_LATE_EVERY = 30.0


class StreamWatchdog:
    def __init__(self, has_eeg: bool, now: float, patience: float = MARKER_PATIENCE) -> None:
        self.state: Literal["waiting", "flowing", "lost", "none"] = "waiting" if has_eeg else "none"
        self.last_samples = self._next_check = now
        self._patience = patience
        self._behind, self._told_late = False, -math.inf

    def rest(self, now: float) -> None:
        """The silence up to now was intended."""
        self.last_samples = now

    def hear(self, batch: Batch, behind: bool, now: float) -> None:
        """Merge what the feed says of its stream with what the samples show, so that each change is told once."""
        if batch.notices:
            told = [notice for notice in batch.notices if notice.code == "stream_lost" and self.state != "lost"]
            batch.notices = [n for n in batch.notices if n.code not in ("stream_lost", "stream_back")] + told
            if told:
                self.state = "lost"
                return
        if len(batch.stamps):
            if self.state == "lost":
                batch.notices.append(StatusEvent(code="stream_back", level="info", message="EEG is arriving again."))
            self.state, self.last_samples = "flowing", now
        self._behind = behind

    def late(self, markers: list[Marker], engine: Engine, now: float) -> list[StatusEvent]:
        """Call before the engine has them. It gives a late marker the same result, so only here does lateness show."""
        for marker in markers:
            late_by = engine.signal.clock.latest - marker.stamp - engine.readers.horizon
            if 0 < late_by < LATEST_MARKER and now > self._told_late + TELL_LATE_EVERY:
                fields = engine.translator.meaning(marker.label)
                if fields and fields.event == "feedback":
                    self._told_late = now
                    message = (
                        f"A feedback marker came {late_by:.2f} s after its result was due. It is decoded, but late."
                    )
                    return [StatusEvent(code="late_marker", message=message)]
        return []

    def check(self, engine: Engine, now: float) -> Iterator[Event]:
        if now < self._next_check or self.state == "none":
            return
        self._next_check = now + 0.25
        silence = now - self.last_samples
        if silence > STALL and self.state != "lost":
            what = (
                "The EEG stream has stalled" if self.state == "flowing" else "The EEG stream is open but sends nothing"
            )
            self.state = "lost"
            yield StatusEvent(
                code="stream_lost", level="error", message=f"{what}. Check the amplifier and its program."
            )
        if silence > STALL:
            yield from engine.expire(now - self._patience, "no EEG: the stream was lost or stalled")
        elif not self._behind:
            reason = "the marker is stamped far ahead of the EEG, so it is on another clock"
            yield from engine.expire(now - self._patience, reason, ahead_by=FAR_AHEAD)
