"""The state machine that live sessions, decoding, calibration and the demo all drive."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ..decoders.decoder import Decoder
from ..decoders.epoch import DEFAULT_HORIZON
from ..learning.participant import ParticipantModel
from ..schema.events import Event, StatusEvent, TrialEvent
from ..schema.limits import MAX_MARKERS_PER_SECOND
from ..schema.markers import MarkerMap
from .assembly import Assembler
from .buffer import LONGEST_APPEND
from .marker import Marker
from .marker_map import Translator
from .monitor import SignalMonitor
from .scheduler import SampleScheduler, Steps, Task
from .signal import Signal
from .timing import BREAK, LARGEST_STAMP
from .trials import Observer, TrialConsumers, follow

MAX_COMPLAINTS = 50
BEHAVIOUR = ("block", "stimulus", "choice", "rt", "reward")


class Engine:
    """Give it EEG and markers with `receive`, then take what follows from `events`.

    It has no socket, thread, file or clock. Any chunking gives the same events, and so does a marker that comes
    early, or up to 12 s late. `events` does its learning after it yields a trial, so publish as you iterate.
    """

    def __init__(
        self,
        rate: float,
        channels: Sequence[str],
        marker_map: MarkerMap,
        *,
        decoder: Decoder | None = None,
        tutor: ParticipantModel | None = None,
        horizon: float = DEFAULT_HORIZON,
        observer: Observer | None = None,
    ) -> None:
        self.channels = list(channels)
        self.readers = TrialConsumers(decoder, tutor, observer, decoder.horizon if decoder else horizon)
        self.translator = Translator(marker_map)
        self.seq = self.trials = self.run = 0
        self._assembler = Assembler()
        self._complaints: set[str] = set()
        self._order = itertools.count()
        self._notices: deque[StatusEvent] = deque()
        self._prepare(rate)

    @property
    def paused(self) -> bool:
        """By a `pause` marker."""
        return self._assembler.paused

    def start_run(self, rate: float, marker_map: MarkerMap | None = None) -> None:
        """Begin a recording that does not follow on from the last. The decoder and the learner carry over."""
        self._prepare(rate)
        self.run += 1
        if marker_map is not None:
            self.translator.use(marker_map)

    def end_run(self) -> Iterator[Event]:
        yield from self.expire(math.inf, "the EEG ended before this trial was complete")

    def use(self, decoder: Decoder) -> None:
        """Change the decoder between runs."""
        self.readers.decoder, self.readers.horizon = decoder, decoder.horizon

    def remap(self, marker_map: MarkerMap, stamp: float) -> None:
        """Read markers stamped from now on by another map."""

        def switch() -> Steps:
            self.translator.use(marker_map)
            yield from ()

        task = Task(stamp, -math.inf)
        heapq.heappush(self._ahead, (stamp, next(self._order), task, switch()))

    def receive(
        self,
        samples: np.ndarray,
        stamps: np.ndarray,
        markers: Iterable[Marker] = (),
        notices: Iterable[StatusEvent] = (),
        arrived: float = 0,
    ) -> None:
        """Take EEG, (samples, channels) in microvolts, and markers. `arrived` is the caller's time, for `expire`."""
        self.run = self.run or 1
        self._notices += notices
        for marker in markers:
            task = Task(marker.stamp, arrived, marker.sample)
            if not abs(marker.stamp) < LARGEST_STAMP:
                task.stamp = self.signal.clock.latest if self.signal.count else 0
                task.given_up = "the marker has no time stamp" if marker.sample is None else None
            if not self.channels:
                task.given_up = "this session has no EEG"
            if task.given_up or marker.sample is not None:
                self._agenda.add(
                    0 if task.given_up else self.signal.align_at(task.near or 0), task, self._read(marker, task)
                )
            else:
                heapq.heappush(self._ahead, (marker.stamp, next(self._order), task, self._read(marker, task)))
        if len(stamps):
            self._chunks.append((samples, stamps))

    def events(self) -> Iterator[Event]:
        return self._numbered(self._advance())

    def expire(self, arrived_before: float, reason: str, *, ahead_by: float = -math.inf) -> Iterator[Event]:
        """Stop waiting for the EEG of markers that arrived before some time and lie `ahead_by` past the last sample."""
        yield from self.events()
        beyond = self.signal.clock.latest + ahead_by
        yield from self._numbered(self._give_up(lambda t: t.arrived < arrived_before and t.stamp > beyond, reason))

    def wanted(self) -> int | None:
        """How many more samples bring the next step of a trial, or None if no marker is waiting for one."""
        due, _ = self._next_step()
        return None if due is None else max(1, int(due) - self.signal.count)

    def rehearse(self) -> Event | None:
        """If that step gives a `trial`, go through it on the samples so far. The result means nothing."""
        _, task = self._next_step()
        return task.rehearsal() if task and task.rehearsal else None

    def oldest_arrival(self) -> float:
        """When the oldest marker that is not yet dealt with arrived. Infinite if there is none."""
        tasks = [task for _, task in self._agenda.tasks()] + [task for _, _, task, _ in self._ahead]
        return min((task.arrived for task in tasks if task.arrived > -math.inf), default=math.inf)

    def _next_step(self) -> tuple[float, Task] | tuple[None, None]:
        steps = (step for step in self._agenda.tasks() if step[1].near is not None)
        return min(steps, key=itemgetter(0), default=(None, None))

    def _prepare(self, rate: float) -> None:
        self.signal = Signal(rate, len(self.channels))
        self.watch = SignalMonitor(self.signal)
        self._assembler.abandon()
        self._assembler.paused = False
        self._chunks: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._ahead: list[tuple[float, int, Task, Steps]] = []
        self._agenda = SampleScheduler()
        self._agenda.add(0, Task(), self.watch.run())
        self._busy_second = (0, 0)

    def _numbered(self, events: Iterator[Event]) -> Iterator[Event]:
        for event in events:
            self.seq += 1
            event.seq = self.seq
            yield event

    def _advance(self) -> Iterator[Event]:
        while self._notices:
            yield self._notices.popleft()
        signal, longest = self.signal, int(LONGEST_APPEND * self.signal.rate)
        if not self._chunks:
            yield from self._run_due()
        while self._chunks:
            samples, stamps = self._chunks.popleft()
            for start in range(0, len(stamps), longest):
                self._place_markers()
                went_back_at = signal.clock.went_back_at
                signal.append(samples[start : start + longest], stamps[start : start + longest])
                if signal.clock.went_back_at != went_back_at:
                    yield from self._forget_old_clock(signal.clock.went_back_from)
                yield from self._run_due()

    def _run_due(self) -> Iterator[Event]:
        self._place_markers()
        return self._agenda.run(self.signal.count)

    def _place_markers(self) -> None:
        clock = self.signal.clock
        while self._ahead and (self._ahead[0][0] <= clock.latest or not self.channels):
            stamp, _, task, steps = heapq.heappop(self._ahead)
            task.near = clock.first_at(stamp) if self.channels else None
            self._agenda.add(0 if task.near is None else self.signal.align_at(task.near), task, steps)

    def _forget_old_clock(self, ended: float) -> Iterator[Event]:
        """Or the new clock would reach these markers one day, and give them the wrong EEG."""
        return self._give_up(lambda task: abs(task.stamp - ended) < BREAK, "the EEG's clock jumped back")

    def _give_up(self, lost: Callable[[Task], bool], reason: str) -> Iterator[Event]:
        for _, _, task, steps in sorted(self._ahead):
            if lost(task):
                self._agenda.add(math.inf, task, steps)
        self._ahead = sorted(entry for entry in self._ahead if not lost(entry[2]))
        for _, task in self._agenda.tasks():
            if lost(task):
                task.given_up = reason
        return self._agenda.run_given_up()

    def _read(self, marker: Marker, task: Task) -> Steps:
        fields, complaint = self.translator.translate(marker)
        if complaint:
            yield from self._complain(*complaint)
        if fields is None:
            return
        second, count = self._busy_second
        self._busy_second = (int(task.stamp), count + 1 if second == int(task.stamp) else 1)
        if self._busy_second[1] > MAX_MARKERS_PER_SECOND:
            yield from self._complain("marker_flood", f"Markers past {MAX_MARKERS_PER_SECOND} a second are ignored.")
            return
        if (feedback := self._assembler.add(fields, task.stamp)) is None:
            return
        if feedback.fault:
            yield from self._complain("bad_marker", f"A choice was ignored: {feedback.fault}. Check the markers.")
        if self._assembler.paused:
            task.given_up = "the session was paused"
        self.trials += 1
        behaviour: dict[str, Any] = {name: getattr(feedback.trial, name) for name in BEHAVIOUR}
        behaviour["options"] = list(feedback.trial.options) or None
        onset = task.near / self.signal.rate if task.near is not None else self._extrapolated(task.stamp)
        event = TrialEvent(trial=self.trials, run=self.run, onset=onset, stamp=task.stamp, id=feedback.id, **behaviour)
        yield from follow(event, feedback, marker, task, self.signal, self.readers)

    def _extrapolated(self, stamp: float) -> float | None:
        signal = self.signal
        return (signal.count - 1) / signal.rate + stamp - signal.clock.latest if signal.count else None

    def _complain(self, code: str, message: str) -> Iterator[StatusEvent]:
        if message not in self._complaints and len(self._complaints) < MAX_COMPLAINTS:
            self._complaints.add(message)
            yield StatusEvent(code=code, message=message)
