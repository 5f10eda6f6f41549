"""Scheduling work by sample count, so that the order of events does not depend on how the EEG was chunked."""

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..schema.events import Event

Steps = Iterator[int | Event]
"""A generator that yields events and, between them, the sample count that it must wait for."""


@dataclass
class RunPosition:
    """Where a run begins in the signal. That is at zero, unless it follows on from the previous run without a gap."""

    number: int = 0
    first_sample: int = 0
    first_second: float = 0


@dataclass
class PendingMarker:
    """The state of a marker from its arrival until its last event."""

    stamp: float = math.inf
    arrived: float = math.inf
    """When it arrived, on the clock of the engine's caller."""
    near: int | None = None
    """The first sample at or after `stamp`, once the EEG has reached it."""
    run: RunPosition = field(default_factory=RunPosition)
    label: str = ""
    given_up: str | None = None
    """The reason that the samples which it waits for will not come."""
    in_flight: bool = False
    """Whether it is a feedback whose trial has been given a number."""
    dry_run: Callable[[], Event] | None = None
    """Computes its `trial` event from the samples so far, and changes nothing."""


class _Entry(NamedTuple):
    due: float
    stamp: float
    order: int
    marker: PendingMarker
    steps: Steps


class SampleScheduler:
    """Runs each generator up to its next wait, in the order of the sample counts that they wait for."""

    def __init__(self) -> None:
        self._waiting: list[_Entry] = []
        self._order = itertools.count()

    def add(self, due: float, marker: PendingMarker, steps: Steps) -> None:
        heapq.heappush(self._waiting, _Entry(due, marker.stamp, next(self._order), marker, steps))

    def waiting(self) -> list[tuple[float, PendingMarker]]:
        """Each marker with the sample count that it waits for."""
        return [(entry.due, entry.marker) for entry in self._waiting]

    def run(self, count: int) -> Iterator[Event]:
        """Run every step that is due once `count` samples have come."""
        while self._waiting and self._waiting[0].due <= count:
            entry = heapq.heappop(self._waiting)
            for step in entry.steps:
                if isinstance(step, int):
                    self.add(step, entry.marker, entry.steps)
                    break
                yield step

    def run_given_up(self) -> Iterator[Event]:
        """Run the markers that were given up to their end, in the order of their stamps, without waiting."""
        given_up = [entry for entry in self._waiting if entry.marker.given_up]
        self._waiting = sorted(entry for entry in self._waiting if not entry.marker.given_up)
        for entry in sorted(given_up, key=lambda entry: (entry.stamp, entry.order)):
            yield from (step for step in entry.steps if not isinstance(step, int))
