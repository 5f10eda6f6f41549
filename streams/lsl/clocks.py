"""Bringing stamps onto this machine's LSL clock, whichever clock their source used. No I/O."""

import math
from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from ...engine.marker import Marker
from ...schema.events import Level, StatusEvent

FOREIGN = 120.0
"""Seconds off, past which stamps are taken to be on another clock."""
SLEW = 500e-6
"""The fastest drift that is followed, in seconds a second. It is the most by which NTP slews a clock."""
STEP = 0.05
"""A measured offset that changes by more seconds than this is followed at once."""
WINDOW = 1.0
"""Seconds between two comparisons of the EEG's stamps with the present."""
SKEWED = 1.0
"""Stamps that stay this many seconds from their arrival are more than a slow transport explains."""
PROMPT = 0.25
"""A marker that arrives within this many seconds of its stamp was sent as it happened."""


class Arrival(NamedTuple):
    """A marker as it was sent."""

    label: str
    stamp: float
    correction: float
    """From its outlet's LSL clock to ours."""
    local: bool
    """Whether its outlet runs on this machine."""
    time: float
    """When it arrived, on our clock."""


def slewed(value: float, measured: float, elapsed: float) -> float:
    """Follow a clock's drift but not the noise of its measurement. A clock that was set is followed at once."""
    error = measured - value
    return measured if abs(error) > STEP else value + math.copysign(min(abs(error), SLEW * elapsed), error)


class ClockConverter:
    """Finds out which clock the EEG is on, from its first stamps and again after a jump, and places markers by it.

    Stamps that run faster than time, as in a quick replay, are left alone. `now` is our LSL clock, and
    `from_unix` is what must be added to this machine's Unix time to give that.
    """

    def __init__(self, setting: Literal["auto", "lsl", "unix"], rate: float, notices: deque[StatusEvent]) -> None:
        self._setting = setting
        self._rate = rate or math.inf
        self._notices = notices
        self._kind: Literal["lsl", "unix", "own"] = "lsl"
        self._offset = 0.0
        self.latest: float | None = None
        """The newest EEG stamp, on our clock."""
        self._window_end = 0.0
        self._lead = -math.inf
        """The most by which a chunk of this window was stamped after its arrival. It is usually just below zero."""
        self._last_lead = math.nan
        self._skew = math.nan
        """How far the EEG's stamps are ahead of the present, while that is steady."""
        self._notified: set[str] = set()

    def eeg_offset(self, stamps: np.ndarray, *, correction: float, local: bool, now: float, from_unix: float) -> float:
        """What to add to a chunk's stamps."""
        first, last, span = stamps.item(0), stamps.item(-1), (len(stamps) - 1) / self._rate
        if not abs(last - first - span) < FOREIGN:  # One wild stamp is no change of clock.
            middle = float(np.sort(stamps)[len(stamps) // 2])
            first, last = middle - span / 2, middle + span / 2
        if self._kind == "lsl":
            self._offset = correction
        if not math.isfinite(first + last):
            return self._offset
        jump = math.inf if self.latest is None else first + self._offset - self.latest
        if abs(jump) > FOREIGN or (self._kind != "lsl" and last + self._offset < (self.latest or 0) - SKEWED):
            self._identify_clock(first, last, correction, local, now, from_unix)
        offset = self._offset
        self.latest = last + offset
        self._lead = max(self._lead, last + offset - now)
        if now > self._window_end:
            self._compare_with_present(now, from_unix)
        return offset

    def marker(self, arrival: Arrival, from_unix: float) -> Marker:
        """Place a marker on our clock, by whichever known clock brings it nearest to the EEG."""
        label, stamp, correction, local, now = arrival
        eeg_now = now if self.latest is None else self.latest
        offsets = {"lsl": correction, "unix": from_unix}
        if self._kind != "lsl":
            offsets["unix" if abs(self._offset - from_unix) < FOREIGN else "own"] = self._offset
        kind = min(offsets, key=lambda kind: abs(stamp + offsets[kind] - eeg_now))
        placed = stamp + offsets[kind]

        if min(abs(placed - eeg_now), abs(placed - now)) > FOREIGN > abs(eeg_now - now):
            self._notify(
                "marker lost",
                "error",
                f"A marker is stamped {stamp + correction - now:+.0f} s from now, on a clock that cannot be placed. "
                "Stamp markers with LSL's local_clock(), or leave the stamp out.",
            )
            return Marker(label, stamp + correction)
        if kind == "unix":
            self._notify("marker unix", "info", "The markers are stamped in Unix time, and are moved to LSL's clock.")
            if not local and offsets[kind] == from_unix and not 0 <= now - placed < STEP:
                placed = now  # The two machines disagree on the time of day.
        elif self._skew > SKEWED and abs(placed - now) < PROMPT:
            placed += self._skew  # EEG cannot come from the future, so its clock is ahead of the marker's.
        elif abs(self._skew) < SKEWED and placed > max(now, eeg_now) + SKEWED:
            self._notify(
                "marker ahead",
                "warning",
                f"A marker is stamped {placed - now:.1f} s into the future. Unless the task announces its markers "
                "ahead, its clock is wrong: stamp them with LSL's local_clock().",
            )
        return Marker(label, placed)

    def _identify_clock(
        self, first: float, last: float, correction: float, local: bool, now: float, from_unix: float
    ) -> None:
        def fits(offset: float) -> bool:
            return first + offset - FOREIGN < now < last + offset + FOREIGN

        self._lead = -math.inf
        self._last_lead = self._skew = math.nan
        if self._setting == "lsl" or (self._setting == "auto" and fits(correction)):
            self._kind, self._offset = "lsl", correction
        elif self._setting == "unix" or (local and fits(from_unix)):
            self._kind, self._offset = "unix", from_unix
            self._notify("unix", "info", "The EEG is stamped in Unix time, and is moved to LSL's clock.")
        else:
            self._kind, self._offset = "own", now - last
            clock = "in another machine's Unix time" if fits(from_unix) else "on a clock of its own"
            self._notify(
                "own",
                "warning",
                f"The EEG is stamped {clock}, and is moved to LSL's clock by when it arrives. "
                "That leaves in the delay of its transport; set its software to use LSL's clock.",
            )

    def _compare_with_present(self, now: float, from_unix: float) -> None:
        """The freshest chunk of each window shows how far the stamps are from the present."""
        steady = abs(self._lead - self._last_lead) < 2 * STEP
        if self._kind == "unix":
            self._offset = slewed(self._offset, from_unix, WINDOW)
        if self._kind == "own" and steady:
            self._offset = slewed(self._offset, self._offset - self._lead, WINDOW)
        elif steady and abs(self._lead) > SKEWED:
            self._notify(
                "skew",
                "warning",
                f"The EEG's stamps are steadily {abs(self._lead):.1f} s {'ahead of' if self._lead > 0 else 'behind'} "
                "the time at which they arrive. If the markers' are not, check the clock of the EEG's software.",
            )
        self._skew = self._lead if steady else math.nan
        self._window_end = now + WINDOW
        self._last_lead = self._lead
        self._lead = -math.inf

    def _notify(self, topic: str, level: Level, message: str) -> None:
        if topic not in self._notified:
            self._notified.add(topic)
            self._notices.append(StatusEvent(code="clock", level=level, message=message))
