"""Decoding a trigger channel into markers, and into the breaks that some recorders note there."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...engine.marker import Marker
from ...schema.events import Level, StatusEvent
from ..source import Batch
from .port import FEWEST_CODE_LINES, Plateau, TriggerPort, separate

IDLE = -1
"""What Brain Products' connectors send between two changes of the port."""
BOUNDARY = -99
"""ERPLAB's code for a break in the recording."""
BIOSEMI_CHANNELS = ("status", "trig1")
BIOSEMI_LINES = 0xFFFF
"""BioSemi keeps the state of the amplifier in the bits above its 16 trigger lines."""
BIOSEMI_NEW_EPOCH = 1 << 16
"""This bit comes on where saving went on after a pause."""
SETTLING = 0.002
"""Seconds that the lines of a port may take to reach a code. One sample is always allowed."""
LONGEST_EDGE = 64
"""The most brief levels that are kept while the channel has not settled."""
SMEAR = 0.2
"""A value this far from a whole number shows that the channel was filtered or resampled."""


class TriggerDecoder:
    """Makes one marker for each code, at the sample where the code starts. Zero and NaN are no code.

    A brief level beside a longer code comes from lines that switched unevenly, and is no code of its own. A brief
    level between two rests is one, unless the rig sets `hold`. The code that stands when the stream begins has no
    known onset, so it gives no marker.
    """

    def __init__(self, name: str, rate: float, mask: int | None, hold: int | None) -> None:
        self._name = name
        self._is_biosemi = name.casefold() in BIOSEMI_CHANNELS
        self._mask = mask or (BIOSEMI_LINES if self._is_biosemi else None)
        self._longest_brief = hold - 1 if hold else max(1, round(SETTLING * rate))
        self._brief_codes_count = not hold
        self._port: TriggerPort | None = None
        self._levels: list[Plateau] = []
        """The last level that settled, then the brief ones since. The last of them is still growing."""
        self._count = 0
        self._raw: int | None = None
        self._raw_since = 0
        """The channel's latest value before it is masked, and the sample at which that began."""
        self._quiet: float | None = None
        """The value of the present level once it has settled. More of it changes nothing."""
        self._reported: set[str] = set()

    def decode(self, column: np.ndarray, stamps: np.ndarray, into: Batch) -> list[float]:
        """Add the markers and notices that the next samples give. Returns the stamps of those that follow a break."""
        first = self._count
        self._count += len(column)
        if self._quiet is not None and (column == self._quiet).all():
            return []
        values = np.where(np.abs(column) < 2**53, column, 0)
        whole = np.rint(values).astype(np.int64)
        smeared = np.flatnonzero(np.abs(values - whole) > SMEAR)[:1].tolist()
        breaks = []
        for start, stop in pairwise(sorted({0, *(np.flatnonzero(np.diff(whole)) + 1).tolist(), *smeared, len(whole)})):
            raw, stamp = int(whole[start]), float(stamps[start])
            if start in smeared:
                self._brief_codes_count = False
                self._report(into, "trigger_smeared", "warning", _SMEARED)
            if self._starts_break(raw):
                breaks.append(stamp)
            rests_at_zero = self._raw == 0 and first + start - self._raw_since > self._longest_brief
            if raw == IDLE and rests_at_zero and self._brief_codes_count and not self._mask:
                into.markers.append(Marker(str(IDLE), stamp, first + start))
            if raw != self._raw:
                self._raw = raw
                self._raw_since = first + start
            self._extend(Plateau(self._value(raw), first + start, stamp), stop - start, into)
        self._quiet = float(column[-1]) if len(self._levels) == 1 else None
        return breaks

    def _value(self, raw: int) -> int:
        if raw in (IDLE, BOUNDARY):
            return 0
        return raw & self._mask if self._mask else raw

    def _starts_break(self, raw: int) -> bool:
        if self._raw in (None, raw):
            return False
        paused = self._is_biosemi and raw != IDLE and raw & ~(self._raw or 0) & BIOSEMI_NEW_EPOCH
        return raw == BOUNDARY or bool(paused)

    def _extend(self, level: Plateau, length: int, into: Batch) -> None:
        """Add samples of one value, and read the levels before them once that value has settled."""
        if self._port is None:
            self._port = TriggerPort(level.value)
            self._levels = [replace(level, length=self._longest_brief + 1)]
        if level.value != self._levels[-1].value:
            self._levels.append(level)
        latest = self._levels[-1]
        latest.length += length
        if len(self._levels) > 1 and (latest.length > self._longest_brief or len(self._levels) > LONGEST_EDGE):
            latest.length = self._longest_brief + 1
            for settled in self._without_transitions(into):
                if started := self._port.change(settled):
                    code, at = started
                    whole_port = None if code == at.value else str(at.value)
                    into.markers.append(Marker(str(code), at.stamp, at.sample, whole_port))
            self._levels = [latest]

    def _without_transitions(self, into: Batch) -> list[Plateau]:
        """The levels after the first that are real. Each starts where the channel was halfway to it."""
        levels = self._levels
        real = [levels[0]]
        edge: list[Plateau] = []
        for at, level in enumerate(levels[1:], 1):
            edge.append(level)
            is_last = at == len(levels) - 1
            if is_last or (self._brief_codes_count and not any(_overrules(levels[at + by], level) for by in (-1, 1))):
                old, rise = real[-1].value, level.value - real[-1].value
                onset = next(step for step in edge if 2 * (step.value - old) * rise >= rise * rise)
                real.append(replace(onset, value=level.value))
                edge = []
            elif level.value and self._brief_codes_count:
                self._report(into, "trigger_transition", "info", _UNEVEN)
        return real[1:]

    def _report(self, into: Batch, code: str, level: Level, text: str) -> None:
        if code not in self._reported:
            self._reported.add(code)
            message = f"Trigger channel {self._name} {text}"
            into.notices.append(StatusEvent(code=code, level=level, message=message, channel=self._name))


_SMEARED = (
    "holds values between its codes, so markers may be lost or false. "
    "Turn off resampling and filtering in the amplifier's software."
)
_UNEVEN = "passes through other codes for a moment as its lines switch. Only the codes on which it settles count."


def _overrules(neighbour: Plateau, brief: Plateau) -> bool:
    """Whether a brief level is only the way to or from its neighbour, and not a pulse on top of it."""
    added = brief.value ^ neighbour.value
    if neighbour.value == 0 or (added & neighbour.value == 0 and separate(neighbour.value, added, FEWEST_CODE_LINES)):
        return False
    if neighbour.length == brief.length:
        return neighbour.value & brief.value == brief.value
    return neighbour.length > brief.length
