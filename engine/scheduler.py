"""Work that waits for samples."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..schema.events import Event

Steps = Iterator[int | Event]
"""Yields events, and in between the sample count that it must wait for."""


@dataclass
class Task:
    stamp: float = math.inf
    arrived: float = math.inf
    near: int | None = None
    """The first sample at or after `stamp`, once the EEG has reached it."""
    given_up: str | None = None
    """Why the samples that it waits for will not come."""
    rehearsal: Callable[[], Event] | None = None
    """Goes through the step that it waits for, on the samples so far, and changes nothing."""


class SampleScheduler:
    """Runs steps in the order of the samples that they wait for, so that chunking cannot change the order."""

    def __init__(self) -> None:
        self._waiting: list[tuple[float, float, int, Task, Steps]] = []
        self._order = itertools.count()

    def add(self, due: float, task: Task, steps: Steps) -> None:
        heapq.heappush(self._waiting, (due, task.stamp, next(self._order), task, steps))

    def tasks(self) -> list[tuple[float, Task]]:
        return [(due, task) for due, _, _, task, _ in self._waiting]

    def run(self, count: int) -> Iterator[Event]:
        while self._waiting and self._waiting[0][0] <= count:
            *_, task, steps = heapq.heappop(self._waiting)
            for step in steps:
                if isinstance(step, int):
                    self.add(step, task, steps)
                    break
                yield step

    def run_given_up(self) -> Iterator[Event]:
        given_up = sorted((entry for entry in self._waiting if entry[3].given_up), key=lambda entry: entry[1:3])
        self._waiting = sorted(entry for entry in self._waiting if not entry[3].given_up)
        for *_, steps in given_up:
            yield from (step for step in steps if not isinstance(step, int))
