"""A ring buffer: the latest rows of an array that keeps growing."""

import numpy as np


class RingBuffer:
    """Rows are addressed by their index since the start. Those before the start read as zero."""

    def __init__(self, capacity: int, *row_shape: int, dtype: type = np.float32) -> None:
        # Unlike `np.zeros`, this touches the memory now, so that no page fault delays a trial.
        self._rows = np.full((capacity, *row_shape), 0, dtype)
        self.count = 0

    @property
    def oldest(self) -> int:
        return max(0, self.count - len(self._rows))

    def extend(self, rows: np.ndarray) -> None:
        at = self.count % len(self._rows)
        room = len(self._rows) - at
        self._rows[at : at + len(rows)] = rows[:room]
        if len(rows) > room:
            self._rows[: len(rows) - room] = rows[room:]
        self.count += len(rows)

    def span(self, start: int, stop: int) -> np.ndarray:
        """The rows from `start` up to `stop`. Do not write to the result, which may be a view."""
        at = start % len(self._rows)
        overhang = at + stop - start - len(self._rows)
        if overhang > 0:
            return np.concatenate([self._rows[at:], self._rows[:overhang]])
        return self._rows[at : at + stop - start]

    def take(self, origin: int, offsets: np.ndarray) -> np.ndarray:
        """A copy of the rows at `origin + offsets`."""
        return self._rows.take(origin % len(self._rows) + offsets, axis=0, mode="wrap")
