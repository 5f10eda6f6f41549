"""The display's delay, measured by a photodiode on the screen as in Philiastides et al. 2010."""

from collections import deque

import numpy as np

from ...schema.events import StatusEvent

# Seconds from a marker: the dark baseline runs up to EARLIEST, and the flash is looked for from there to LATEST.
BASELINE, EARLIEST, LATEST = -0.15, -0.05, 0.3
SETTLE = 5.0
"""Seconds after which a flash is used, so that the result does not depend on which stream runs ahead."""
HISTORY = 30.0
"""Seconds of light that are kept."""
ENOUGH, RECENT = 3, 25
"""The fewest and the most flashes whose median gives the delay."""
AGREEMENT = 0.01
"""Seconds within which the flashes must agree, which is less than one frame at 60 Hz."""
FLASH_CONTRAST = 5
"""A flash changes the light by this many times its range in the dark."""


class PhotodiodeTimer:
    """The median time from recent markers to their flashes. Markers with no flash are passed over."""

    def __init__(self, name: str, rate: float, delay: float) -> None:
        self._name = name
        self._rate = rate
        self.delay = delay
        self._reported: float | None = None
        self._pieces: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._kept = 0
        self._markers: deque[float] = deque(maxlen=10_000)
        self._lags: deque[float] = deque(maxlen=RECENT)

    def append(self, light: np.ndarray, stamps: np.ndarray) -> None:
        """Take the next samples of the photodiode's channel."""
        while self._pieces and self._kept - len(self._pieces[0][0]) > HISTORY * self._rate:
            self._kept -= len(self._pieces.popleft()[0])
        self._pieces.append((light.astype(float), stamps))
        self._kept += len(light)

    def update(self, stamp: float) -> list[StatusEvent]:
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
        if self._reported is not None and abs(median - self._reported) < AGREEMENT:
            return []
        self._reported = median
        message = (
            f"The photodiode shows the screen changing {median * 1e3:.0f} ms after its marker, and markers are now "
            f"moved by that. Set the rig's `delay` to {median:.3f} to have it from the first trial."
        )
        return [StatusEvent(code="display_delay", level="info", message=message, channel=self._name)]

    def _lag(self, marker: float) -> float | None:
        """Seconds from a marker until the light has made half of its change, or None if it did not flash."""
        start, end = marker + BASELINE, marker + LATEST
        near = [piece for piece in self._pieces if piece[1][-1] >= start and piece[1][0] <= end]
        if not near:
            return None
        light, stamps = np.concatenate(near, axis=1)
        inside = (stamps >= start) & (stamps <= end)
        light, even = light[inside], np.arange(inside.sum()) / self._rate
        if len(light) < 0.8 * (end - start) * self._rate or not np.isfinite(light).all():
            return None
        times = even + np.mean(stamps[inside] - marker - even)  # Stamps come in bursts.
        dark = light[times < EARLIEST]
        if len(dark) < 4:
            return None
        change = np.abs(light - dark.mean())
        if change.max() <= FLASH_CONTRAST * np.ptp(dark):
            return None
        return float(times[np.argmax(change >= change.max() / 2)])
