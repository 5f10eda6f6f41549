"""Markers from a trigger channel."""

import numpy as np

from ...engine.marker import Marker
from ...schema.events import StatusEvent
from ..source import Batch

IDLE = -1
LONGEST_EDGE = 64
"""Samples over which resampling can spread a step."""


class TriggerDecoder:
    """One marker each time that the channel settles on a new code. Zero, -1 and NaN are no code.

    The code that stands when the stream begins has no known onset, so it gives no marker.
    """

    def __init__(self, name: str, mask: int | None, hold: int | None) -> None:
        self._name = name
        # BioSemi keeps the state of the amplifier above its 16 trigger lines.
        self._mask = mask or (0xFFFF if name.casefold() in ("status", "trig1") else None)
        self._hold = hold or 1
        self._values, self._stamps = np.empty(0), np.empty(0)
        self._count = 0
        self._standing: int | None = None
        self._quiet: float | None = None
        self._warned = False

    def decode(self, column: np.ndarray, stamps: np.ndarray, into: Batch) -> None:
        """Add the markers and notices that these samples give."""
        if self._quiet is not None and (column == self._quiet).all():
            self._count += len(column)
            return
        kept = len(self._values)
        values = np.concatenate([self._values, np.where(np.abs(column) < 2**53, column, IDLE)])
        stamps = np.concatenate([self._stamps, stamps])
        first = self._count - kept
        codes = self._codes(values)

        starts = np.flatnonzero(np.diff(codes, prepend=IDLE))
        ends = np.append(starts[1:], len(codes))[: len(starts)]
        held = ends - starts >= self._hold
        left = self._hold - 1  # where the standing code was last seen; what is kept begins with it
        for start, end in zip(starts[held].tolist(), ends[held].tolist(), strict=True):
            code = int(codes[start])
            if code and self._standing not in (None, code):
                onset = _onset(values, max(min(left, start), start - LONGEST_EDGE), start)
                into.markers.append(Marker(str(code), float(stamps[onset]), first + onset))
            self._standing, left = code, end - 1

        keep = max(0, min(left, len(values)) - self._hold + 1, len(values) - LONGEST_EDGE - 2 * self._hold)
        self._values, self._stamps = values[keep:], stamps[keep:]
        self._count += len(column)
        self._quiet = float(values[-1]) if held[-1:].any() else None
        if not self._warned and (np.abs(values - np.rint(values)) > 0.2).any():
            self._warned = True
            message = (
                f"Trigger channel {self._name} holds values between its codes, so markers may be lost or false. "
                "Turn off resampling and filtering in the amplifier's software."
            )
            into.notices.append(StatusEvent(code="trigger_smeared", message=message, channel=self._name))

    def _codes(self, values: np.ndarray) -> np.ndarray:
        whole = np.rint(values).astype(np.int64)
        return np.where(whole == IDLE, 0, whole & self._mask) if self._mask else np.maximum(whole, 0)


def _onset(values: np.ndarray, before: int, after: int) -> int:
    """The first sample that is at least halfway from the old level to the new one."""
    travelled = np.abs(values[before : after + 1] - values[before])
    return before + int(np.argmax(travelled >= travelled[-1] / 2))
