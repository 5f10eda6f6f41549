"""Bringing EEG to microvolts, whatever its source claims."""

import re

import numpy as np

from ...schema.events import StatusEvent
from ..source import Batch

_PREFIXES = {"": 1e6, "m": 1e3, "milli": 1e3, "n": 1e-3, "nano": 1e-3}
_UNSTATED = {"", "none", "n/a", "na", "unknown", "?", "-"}
_POWERS = {"0": 1e6, "-3": 1e3, "-6": 1.0, "-9": 1e-3}  # MNE-LSL gives the power of ten

PROBE_SECONDS = 0.25
# Peak to peak within the probe, in microvolts. It takes a clearer case to overrule a source than to believe it.
BELIEVABLE = (0.3, 1e6)
TYPICAL = (1.0, 5e3)


def microvolts_per(unit: str) -> float | None:
    """None for a unit that is no voltage. An unstated one is taken for microvolts.

    >>> [microvolts_per(unit) for unit in ["µV", "millivolts", "V", "", "µS"]]
    [1.0, 1000.0, 1000000.0, 1.0, None]
    """
    unit = unit.strip().lower()
    if voltage := re.fullmatch(r"(.{0,5}?)[ _-]?(v|volts?)", unit):
        return _PREFIXES.get(voltage[1], 1.0)  # the micro sign has many spellings, most of them accidents
    return 1.0 if unit in _UNSTATED else _POWERS.get(unit)


class Scaler:
    """Scales EEG to microvolts. Unless the unit is `certain`, it is checked on the first quarter second of signal.

    Those samples are held back until they are all there, which is sooner than any trial can end.
    A signal of a size that no unit explains comes out as NaN, until it takes on one that does.
    """

    def __init__(self, scales: np.ndarray, rate: float, certain: bool) -> None:
        self._use(scales)
        self._settled = certain or not len(scales)
        self._probe = max(2, round(PROBE_SECONDS * rate))
        self._held = Batch(np.empty((0, len(scales)), np.float32), np.empty(0))
        self._resting: np.ndarray | None = None
        self._refusing = False

    def convert(self, samples: np.ndarray, stamps: np.ndarray) -> Batch:
        if self._settled:
            return Batch(self._scaled(samples), stamps)
        samples = np.concatenate([self._held.samples, samples])
        stamps = np.concatenate([self._held.stamps, stamps])
        pieces, notices, done = [samples[:0]], [], 0
        while not self._settled:
            if resting := self._count_resting(samples[done:]):
                pieces.append(self._scaled(samples[done : done + resting]))
                done += resting
            probe = samples[done : done + self._probe]
            if len(probe) < self._probe:
                break
            notices += self._judge(probe)
            pieces.append(np.full(probe.shape, np.nan, np.float32) if self._refusing else self._scaled(probe))
            done += self._probe
        if self._settled:
            pieces.append(self._scaled(samples[done:]))
            done = len(samples)
        self._held = Batch(samples[done:].copy(), stamps[done:].copy())
        return Batch(np.concatenate(pieces), stamps[:done], notices=notices)

    def _use(self, scales: np.ndarray) -> None:
        self.scales = scales
        self._unity = bool(np.all(scales == 1))

    def _scaled(self, samples: np.ndarray) -> np.ndarray:
        return samples if self._unity and samples.dtype.kind == "f" else samples * self.scales

    def _count_resting(self, samples: np.ndarray) -> int:
        """After a flat probe, samples pass freely until the signal moves."""
        if self._resting is None:
            return 0
        moved = np.flatnonzero((np.isfinite(samples) & (samples != self._resting)).any(axis=1))
        if len(moved):
            self._resting = None
        return int(moved[0]) if len(moved) else len(samples)

    def _judge(self, probe: np.ndarray) -> list[StatusEvent]:
        finite = np.where(np.isfinite(probe), probe, np.nan).astype(float)
        swings = np.fmax.reduce(finite) - np.fmin.reduce(finite)
        moving = swings > 0
        if not moving.any():
            self._resting, self._refusing = probe[-1].copy(), False
            return []

        size = float(np.median((swings * self.scales)[moving]))
        was_refusing, self._refusing, self._settled = self._refusing, False, True
        if BELIEVABLE[0] <= size <= BELIEVABLE[1]:
            message = "The EEG now has a believable size."
            return [StatusEvent(code="unit", level="info", message=message)] if was_refusing else []
        for factor, truth in ((1e6, "volts"), (1e-6, "microvolts")):
            if TYPICAL[0] <= size * factor <= TYPICAL[1]:
                self._use(self.scales * factor)
                message = f"By its size the EEG is in {truth}, whatever its source says, and is read so."
                return [StatusEvent(code="unit", level="info", message=message)]

        self._refusing, self._settled = True, False
        message = (
            f"The EEG swings by {size:.2g} µV, which is not a believable size, so its trials are rejected. "
            "Check the electrodes, or set the rig's `unit` to V, mV, uV or nV."
        )
        return [] if was_refusing else [StatusEvent(code="unit", level="error", message=message)]
