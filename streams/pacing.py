"""Giving out samples no faster than an amplifier would."""

import time

_LONGEST_CATCH_UP = 1.0
"""Seconds. After a longer hold-up, the pace starts afresh."""


class Pacer:
    """Holds a replay or a simulation to a number of samples a second."""

    def __init__(self, samples_per_second: float) -> None:
        self._pace = samples_per_second
        self.restart()

    def restart(self) -> None:
        self._given_until: float | None = None

    def wait(self, wanted: int | None, timeout: float, available: int) -> int:
        """Sleep until `wanted` samples are due or the timeout has passed. Returns how many are, up to `available`."""
        now = time.perf_counter()
        since = now if self._given_until is None else max(self._given_until, now - _LONGEST_CATCH_UP)
        time.sleep(max(0, min(timeout, since + min(wanted or available, available) / self._pace - now)))
        count = min(available, int((time.perf_counter() - since) * self._pace))
        self._given_until = since + count / self._pace
        return count
