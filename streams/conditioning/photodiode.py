"""The display's delay, measured by a photodiode on the screen as in Philiastides et al. 2010."""

from collections import deque

import numpy as np

from ...schema.events import StatusEvent

# Seconds from a marker: the dark baseline runs up to EARLIEST, and the flash is looked for from there to LATEST.
BASELINE, EARLIEST, LATEST = -0.15, -0.05, 0.3
SETTLE = 5.0
"""A flash counts for markers this much later, so that the result does not hang on which stream runs ahead."""
HISTORY = 30.0
ENOUGH, RECENT = 3, 25
AGREEMENT = 0.01


class Photodiode:
    """The median time from recent markers to their flashes. Markers with no flash are passed over."""

    def __init__(self, name: str, rate: float, delay: float) -> None:
        self._name, self._rate = name, rate
        self.delay = delay
        self._told: float | None = None
        self._pieces: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._kept = 0
        self._markers: deque[float] = deque(maxlen=10_000)
        self._lags: deque[float] = deque(maxlen=RECENT)

    def hear(self, light: np.ndarray, stamps: np.ndarray) -> None:
        while self._pieces and self._kept - len(self._pieces[0][0]) > HISTORY * self._rate:
            self._kept -= len(self._pieces.popleft()[0])
        self._pieces.append((light.astype(float), stamps))
        self._kept += len(light)

    def mark(self, stamp: float) -> list[StatusEvent]:
        """Bring `delay` up to date for a marker at this time."""
        while self._markers and self._markers[0] < stamp - SETTLE:
            earlier = self._markers.popleft()
            lag = self._lag(earlier) if earlier > stamp - HISTORY / 2 else None
            # A flash belongs to the last marker before it.
            if lag is not None and not (self._markers and self._markers[0] < earlier + lag):
                self._lags.append(lag)
        self._markers.append(stamp)

        if len(self._lags) < ENOUGH:
            return []
        median = float(np.median(self._lags))
        if np.median(np.abs(np.subtract(self._lags, median))) > AGREEMENT:
            return []
        self.delay = median
        if self._told is not None and abs(median - self._told) < AGREEMENT:
            return []
        self._told = median
        message = (
            f"The photodiode shows the screen changing {median * 1e3:.0f} ms after its marker, and markers are now "
            f"moved by that. Set the rig's `delay` to {median:.3f} to have it from the first trial."
        )
        return [StatusEvent(code="display_delay", level="info", message=message, channel=self._name)]

    def _lag(self, marker: float) -> float | None:
        start, end = marker + BASELINE, marker + LATEST
        near = [piece for piece in self._pieces if piece[1][-1] >= start and piece[1][0] <= end]
        if not near:
            return None
        light, stamps = np.concatenate(near, axis=1)
        inside = (stamps >= start) & (stamps <= end)
        light, even = light[inside], np.arange(inside.sum()) / self._rate
        if len(light) < 0.8 * (end - start) * self._rate or not np.isfinite(light).all():
            return None
        times = even + np.mean(stamps[inside] - marker - even)  # stamps come in bursts
        dark = light[times < EARLIEST]
        if len(dark) < 4:
            return None
        change = np.abs(light - dark.mean())
        if change.max() <= 5 * np.ptp(dark):
            return None
        return float(times[np.argmax(change >= change.max() / 2)])
