"""Looks over each second of EEG, so that faults are reported even when no trial meets them."""

from collections.abc import Iterator

from ..schema.events import StatusEvent
from .signal import MISSING, Signal, describe_gap, describe_step_back

QUIET_SECONDS = 5
"""A fault is reported again only after it has been absent this long."""


class SignalMonitor:
    """Reports gaps, a wrong rate and unusable signal, and measures the true rate and the time lost."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self._last_seen: dict[str, int] = {}
        self.measured_rate: float | None = None
        self.lost_seconds = 0.0

    def run(self) -> Iterator[int | StatusEvent]:
        """Yields the sample counts to wait for, and what it finds."""
        second, stop = 0, 0
        while True:
            second += 1
            start, stop = stop, round(second * self._signal.rate)
            yield stop
            for code, fault in self._faults(start, stop).items():
                if fault:
                    if second - self._last_seen.get(code, -QUIET_SECONDS) > QUIET_SECONDS:
                        yield StatusEvent(code=code, message=f"At {second} s, {fault}. Trials it touches are rejected.")
                    self._last_seen[code] = second

    def _faults(self, start: int, stop: int) -> dict[str, str | None]:
        signal, clock = self._signal, self._signal.clock
        fit = clock.fit(stop)
        self.measured_rate = 1 / fit.period if fit.period > 1e-6 else None
        checkpoint = signal.checkpoint(stop, fit)
        if wrong_rate := signal.rate_fault(fit):
            return {"wrong_rate": wrong_rate}
        gap = clock.gap(start - clock.block, stop, fit)
        self.lost_seconds += max(0, gap)
        bad_scale = signal.scale_fault(stop)
        missing = signal.buffer.missing(start, stop)
        all_missing = missing is not None and missing.all() and not bad_scale
        return {
            "gap": describe_gap(gap) if gap else None,
            "clock": describe_step_back(checkpoint) if checkpoint.stepped_back and checkpoint.steady else None,
            "missing_samples": f"every channel has {MISSING}" if all_missing else None,
            "bad_signal": bad_scale,
        }
