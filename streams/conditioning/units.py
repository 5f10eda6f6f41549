"""Scaling EEG to microvolts, and checking the declared unit against the size of the signal."""

import re

import numpy as np

from ...schema.events import StatusEvent
from ..source import Batch

_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3}
_UNSTATED = {"", "none", "n/a", "na", "unknown", "?", "-"}
_POWERS = {"0": 1e6, "-3": 1e3, "-6": 1.0, "-9": 1e-3}  # MNE-LSL gives the power of ten

PROBE_SECONDS = 0.25
"""The stretch on which the unit is checked. It ends before the first trial can."""
BELIEVABLE_UV = (0.3, 1e6)
"""The declared unit stands if it gives a peak-to-peak size in this range, which allows for a cap being put on."""
TYPICAL_UV = (1.0, 5e3)
"""Another unit replaces it only if that gives the size of ordinary EEG."""


def microvolts_per(unit: str) -> float | None:
    """The size of a unit in microvolts, or None if it is no voltage. An unstated unit is taken for microvolts.

    >>> [microvolts_per(unit) for unit in ["µV", "millivolts", "V", "0.5 uV", "", "µS"]]
    [1.0, 1000.0, 1000000.0, 0.5, 1.0, None]
    """
    unit = unit.strip().lower()
    if multiple := re.fullmatch(r"(-?\d*\.?\d+(?:e[+-]?\d+)?) ?(\D*v(olts?)?)", unit):
        return float(multiple[1]) * (microvolts_per(multiple[2]) or 1.0)
    if voltage := re.fullmatch(r"(.{0,5}?)[ _-]?(v|volts?)", unit):
        return _PREFIXES.get(voltage[1], 1.0)  # The micro sign has many spellings, most of them accidents.
    return 1.0 if unit in _UNSTATED else _POWERS.get(unit)


def is_count(unit: str) -> bool:
    """Whether a unit stands for the counts of an analogue-to-digital converter."""
    return bool(re.fullmatch(r"(adc?[ _]?)?counts?|adc([ _]?units?)?|lsbs?|u?int_?(16|24|32)", unit.strip().lower()))


class UnitScaler:
    """Multiplies each channel by its scale. Unless the unit is `certain`, it is first checked on a probe of signal.

    Samples are held back until their probe is complete. A flat probe says nothing, so the next one is tried.
    A signal of a size that no unit explains comes out as NaN, until it takes on one that does.
    """

    def __init__(self, scales: np.ndarray, rate: float, certain: bool) -> None:
        self._use(scales)
        self.correction = 1.0
        """The factor by which the declared unit was found to be wrong."""
        self.settled = certain or not len(scales)
        self._probe_length = max(2, round(PROBE_SECONDS * rate))
        self._held = Batch(np.empty((0, len(scales)), np.float32), np.empty(0))
        self._refusing = False

    def convert(self, samples: np.ndarray, stamps: np.ndarray) -> Batch:
        """Scale (samples, channels) to microvolts."""
        if self.settled:
            return Batch(self._scaled(samples), stamps)
        samples = np.concatenate([self._held.samples, samples])
        stamps = np.concatenate([self._held.stamps, stamps])
        pieces = [samples[:0]]
        notices: list[StatusEvent] = []
        done = 0
        while not self.settled and len(probe := samples[done : done + self._probe_length]) == self._probe_length:
            notices += self._judge(probe)
            piece = samples[done:] if self.settled else probe
            pieces.append(np.full(piece.shape, np.nan, np.float32) if self._refusing else self._scaled(piece))
            done += len(piece)
        self._held = Batch(samples[done:].copy(), stamps[done:].copy())
        return Batch(np.concatenate(pieces), stamps[:done], notices=notices)

    def _use(self, scales: np.ndarray) -> None:
        self.scales = scales
        self._unity = bool(np.all(scales == 1))

    def _scaled(self, samples: np.ndarray) -> np.ndarray:
        return samples if self._unity and samples.dtype.kind == "f" else samples * self.scales

    def _judge(self, probe: np.ndarray) -> list[StatusEvent]:
        """Settle the unit by the median peak-to-peak size of the channels that move, or start refusing."""
        finite = np.where(np.isfinite(probe), probe, np.nan).astype(float)
        swings = np.fmax.reduce(finite) - np.fmin.reduce(finite)
        moving = swings > 0
        was_refusing = self._refusing
        self._refusing = False
        if not moving.any():
            return []

        size = float(np.median((swings * np.abs(self.scales))[moving]))
        if BELIEVABLE_UV[0] <= size <= BELIEVABLE_UV[1]:
            self.settled = True
            message = "The EEG now has a believable size."
            return [StatusEvent(code="unit", level="info", message=message)] if was_refusing else []
        for factor, truth in ((1e6, "volts"), (1e-6, "microvolts")):
            if TYPICAL_UV[0] <= size * factor <= TYPICAL_UV[1]:
                self.settled = True
                self.correction = factor
                self._use(self.scales * factor)
                message = f"By its size the EEG is in {truth}, whatever its source says, and is read so."
                return [StatusEvent(code="unit", level="info", message=message)]

        self._refusing = True
        message = (
            f"The EEG swings by {size:.2g} µV, which is not a believable size, so its trials are rejected. "
            "Check the electrodes, or set the rig's `unit` (V, mV, uV or nV) or `scale`."
        )
        return [] if was_refusing else [StatusEvent(code="unit", level="error", message=message)]
