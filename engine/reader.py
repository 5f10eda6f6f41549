"""Reading markers into trials, and telling the experimenter of each kind of marker that is left out."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..schema.events import Level, StatusEvent, TrialEvent
from ..schema.limits import MAX_MARKERS_PER_SECOND, MAX_METADATA_COLUMNS
from ..schema.markers import MarkerFields
from .assembly import NO_FEEDBACK, TrialAssembler
from .marker import Marker
from .marker_map import HELD, HELD_WITHIN, RESET, RESETS, TOO_CLOSE, UNREADABLE, Translator

FIRST_NOTICES, SECONDS_PER_NOTICE = 50, 10.0
"""So many different notices of one code are given at once. After that, there is one in so many seconds."""
FLOOD = f"markers past {MAX_MARKERS_PER_SECOND} a second"
TRANSITION = "codes that a trigger port passed through as its lines switched"
LONGEST_TRANSITION = 0.0101
"""Seconds. It is one sample at the lowest rate."""
LONGEST_PULSE = 0.5
"""Seconds for which a task may hold a code before it resets the port."""
SENT_AGAIN = "triggers in samples that were sent twice"
NO_TRIAL = "outcomes for which no feedback was waiting"
LOST_TRIALS = (TOO_CLOSE, FLOOD, UNREADABLE)
"""The reasons for leaving a marker out that may have cost a trial."""
_OWN_COLUMNS = {*TrialEvent.model_fields, "participant", "simulated"} - {"type", "seq"}


@dataclass
class Reading:
    """What one marker comes to."""

    notices: list[StatusEvent] = field(default_factory=list)
    behaviour: dict[str, Any] | None = None
    """For a feedback, the fields of its `TrialEvent`."""
    doubt: str | None = None
    """The reason to reject that trial, whatever its EEG is like."""
    outcome: MarkerFields | None = None


class MarkerReader:
    """Takes a session's markers in the order of their stamps. Whatever it drops is counted in `left_out`."""

    def __init__(self, left_out: Counter[str]) -> None:
        self.assembler = TrialAssembler()
        self.left_out = left_out
        self._summarised = Counter[str]()
        self._columns: set[str] = set()
        self._arrived: deque[Marker] = deque(maxlen=2)
        self._transitions: set[Marker] = set()
        self._second = 0
        self._in_that_second = 0
        self._messages: set[str] = set()
        self._notices_of_code = Counter[str]()
        self._last_notice: dict[str, float] = {}

    def look_ahead(self, marker: Marker, translator: Translator) -> None:
        """See a marker as it arrives, to find the codes that a recorder noted while its port was still settling.

        Such a code has some of the bits of the feedback that it leads to, or of the one that is being taken back.
        """

        def is_part(part: Marker, whole: Marker) -> bool:
            some, full = translator.feedback_code(part.label), translator.feedback_code(whole.label)
            return bool(some and full and some != full and some & full == some)

        if self._arrived and 0 < (since := marker.stamp - self._arrived[-1].stamp) < HELD_WITHIN:
            before, last = self._arrived[0], self._arrived[-1]
            ends_pulse = marker.label in RESETS and last.stamp - before.stamp < LONGEST_PULSE
            if is_part(marker, last):
                self._transitions.add(marker)
            elif since < LONGEST_TRANSITION and is_part(last, before if ends_pulse else marker):
                self._transitions.add(last)
        self._arrived.append(marker)

    def read(self, marker: Marker, stamp: float, translator: Translator) -> Reading:
        """Read a marker by the map that was in force when it arrived. Unlike its own, `stamp` is always a number."""
        reading = Reading()
        if marker in self._transitions:
            self._transitions.remove(marker)
            self.left_out[TRANSITION] += 1
            return reading
        fields, notice = translator.translate(marker)
        if notice:
            reading.notices += self._notify(*notice, stamp)
        if fields is None:
            return reading
        if self._is_flood(stamp):
            self.left_out[FLOOD] += 1
            reading.notices += self._notify("marker_flood", f"{FLOOD.capitalize()} are ignored.", stamp)
            return reading
        if fields.metadata and not self._columns.issuperset(fields.metadata):
            fields = self._with_known_columns(fields, stamp, reading)
        if fields.event == "outcome":
            reading.outcome = fields
            return reading

        reading.behaviour = self.assembler.add(fields, stamp)
        for reason, message in self.assembler.lost:
            self.left_out[reason] += 1
            reading.notices += self._notify("no_feedback" if reason == NO_FEEDBACK else "bad_marker", message, stamp)
        self.assembler.lost.clear()
        if reading.behaviour and "reject" in reading.behaviour:
            reading.doubt = reading.behaviour.pop("reject")
        elif self.assembler.paused:
            reading.doubt = "the session was paused"
        elif notice and notice.code == "ambiguous_marker":
            reading.doubt = f"ambiguous marker: {notice.message}"
        return reading

    def stray_outcome(self, outcome: MarkerFields, stamp: float) -> Iterator[StatusEvent]:
        """Count an `outcome` marker that found no trial."""
        self.left_out[NO_TRIAL] += 1
        trial = "the last feedback is not" if outcome.id is None else f"no feedback with the id {outcome.id!r} is"
        message = f"An outcome was ignored: {trial} waiting for a reward. Send the feedback first, without a reward."
        return self._notify("bad_marker", message, stamp)

    def summary(self) -> Iterator[StatusEvent]:
        """One notice with the counts of all that was left out since the last summary, if anything was."""
        if new := self.left_out - self._summarised:
            self._summarised = self.left_out.copy()
            counts = ", ".join(f"{reason} ({count})" for reason, count in new.items())
            level = "info" if new.keys() <= {HELD, RESET} else "warning"
            yield StatusEvent(code="markers_left_out", level=level, message=f"Markers left out: {counts}.")

    def _is_flood(self, stamp: float) -> bool:
        if int(stamp) != self._second:
            self._second = int(stamp)
            self._in_that_second = 0
        self._in_that_second += 1
        return self._in_that_second > MAX_MARKERS_PER_SECOND

    def _with_known_columns(self, fields: MarkerFields, stamp: float, reading: Reading) -> MarkerFields:
        """Take note of new metadata columns, and drop those past the limit for a whole session."""
        metadata = fields.metadata or {}
        new = [name for name in metadata if name not in self._columns]
        room = MAX_METADATA_COLUMNS - len(self._columns)
        self._columns.update(new[:room])
        if clashing := [name for name in new[:room] if name in _OWN_COLUMNS]:
            message = (
                f"rewp's tables have columns of their own named {', '.join(clashing)}, so there the task's get the "
                f"prefix metadata_, as in metadata_{clashing[0]}. Rename them in the task to avoid that."
            )
            reading.notices += self._notify("metadata_clash", message, stamp, "info")
        if len(new) > room:
            message = f"A session keeps {MAX_METADATA_COLUMNS} metadata columns. Further names are ignored."
            reading.notices += self._notify("bad_marker", message, stamp)
        return fields.model_copy(update={"metadata": {k: v for k, v in metadata.items() if k in self._columns}})

    def _notify(self, code: str, message: str, stamp: float, level: Level = "warning") -> Iterator[StatusEvent]:
        """Give each message once. Each code has its own allowance, so that no kind of notice can silence another."""
        too_soon = abs(stamp - self._last_notice.get(code, stamp)) < SECONDS_PER_NOTICE
        if message not in self._messages and not (self._notices_of_code[code] >= FIRST_NOTICES and too_soon):
            self._messages.add(message)
            self._notices_of_code[code] += 1
            self._last_notice[code] = stamp
            yield StatusEvent(code=code, level=level, message=message)
