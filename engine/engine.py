"""The state machine that turns EEG and markers into events, for live sessions, decoding and calibration alike."""

import heapq
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter, itemgetter

import numpy as np

from ..decoders.decoder import Decoder
from ..decoders.epoch import DEFAULT_HORIZON
from ..learning.participant import ParticipantModel
from ..schema.events import Event, StatusEvent, TrialEvent
from ..schema.markers import MarkerMap
from .buffer import LONGEST_APPEND
from .marker import CLOCK_CHECKED, Marker
from .marker_map import Translator
from .monitor import SignalMonitor
from .reader import SENT_AGAIN, MarkerReader
from .scheduler import PendingMarker, RunPosition, SampleScheduler, Steps
from .signal import Signal
from .timing import BREAK, LARGEST_STAMP, steps_back
from .trials import Observer, TrialConsumers, follow, settle

EEG_ENDED = "the EEG ended before this trial was complete"


class Engine:
    """Give it EEG and markers with `receive`, which does all the work, and then collect the `events`.

    It has no socket, thread, file or clock. Any chunking gives the same events, and so does a marker that comes
    early, or up to 12 s late. A live session replaces `listener`, and so gets each `trial` event before the decoder
    learns from that trial.
    """

    def __init__(
        self,
        rate: float,
        channels: Sequence[str],
        marker_map: MarkerMap,
        *,
        decoder: Decoder | None = None,
        participant: ParticipantModel | None = None,
        horizon: float = DEFAULT_HORIZON,
        observer: Observer | None = None,
    ) -> None:
        self.channels = list(channels)
        self.given_map = marker_map
        self.translator = Translator(marker_map)
        self.seq = 0
        self.trials = 0
        """The number of the latest trial."""
        self._events: list[Event] = []
        self.listener: Callable[[Event], None] = self._events.append
        self._consumers = TrialConsumers(decoder, participant, observer, decoder.horizon if decoder else horizon)
        self._reader = MarkerReader(self.translator.left_out)
        self._run = RunPosition()
        self._run_being_read = 0
        self._may_follow_on = False
        self._lost_in_earlier_runs = 0.0
        self._order = itertools.count()
        self._unplaced: list[tuple[float, int, PendingMarker, Steps]] = []
        """A heap of the markers whose stamps the EEG has not reached yet."""
        self._start_signal(rate)

    @property
    def run(self) -> int:
        return self._run.number

    @property
    def decoder(self) -> Decoder | None:
        return self._consumers.decoder

    @property
    def horizon(self) -> float:
        return self._consumers.horizon

    @property
    def paused(self) -> bool:
        """Whether a `pause` marker is in force."""
        return self._reader.assembler.paused and self._run_being_read == self.run

    @property
    def lost_seconds(self) -> float:
        """The length of the gaps within all runs so far."""
        return self._lost_in_earlier_runs + self.monitor.lost_seconds

    @property
    def between_trials(self) -> bool:
        return not any(marker.in_flight for marker in self._pending())

    def start_run(self, rate: float, *, continues: bool = False) -> None:
        """Begin the next recording. The decoder and the participant model carry over.

        If it `continues` the last one, no marker was missed between them, so a trial that has begun stays open.
        If its first stamp then follows on from the last, both are one signal and no trial loses its EEG.
        """
        self._may_follow_on = continues and rate == self.signal.rate
        if not self._may_follow_on:
            self.end_run()
            self._replace_signal(rate)
        if not continues:
            self._reader.assembler.abandon()
        self._run = RunPosition(self.run + 1)

    def end_run(self) -> None:
        """Reject the trials that still wait for EEG."""
        self.expire(EEG_ENDED)

    def use_decoder(self, decoder: Decoder) -> None:
        """Decode the next trials with another decoder. A trial in flight ends with the one that it began with."""
        self._consumers = replace(self._consumers, decoder=decoder, horizon=decoder.horizon)

    def use_map(self, marker_map: MarkerMap) -> None:
        """Read the markers that arrive from now on by another map."""
        self.translator = self.translator.with_map(marker_map)

    def receive(
        self,
        samples: np.ndarray,
        stamps: np.ndarray,
        markers: Iterable[Marker] = (),
        notices: Iterable[StatusEvent] = (),
        arrived: float = 0,
    ) -> None:
        """Take EEG, (samples, channels) in microvolts, and markers. `arrived` is the time on the caller's clock."""
        if self._may_follow_on and len(stamps):
            self._join_runs(float(stamps[0]))
        self._emit(notices)
        for marker in markers:
            self._schedule(marker, arrived)
        self._place_markers()
        starts = {*range(0, len(stamps), int(LONGEST_APPEND * self.signal.rate))}
        if self._unplaced:  # They must be placed on the old clock before it jumps back.
            starts.update(steps_back(stamps))
        for start, stop in itertools.pairwise([*sorted(starts), len(stamps)]):
            self._append(samples[start:stop], stamps[start:stop])
        if not len(stamps):
            self._emit(self._scheduler.run(self.signal.count))

    def events(self) -> list[Event]:
        """The events since the last call."""
        events = self._events.copy()
        self._events.clear()
        return events

    def overdue(self, arrived_before: float, *, ahead_by: float = -math.inf) -> list[float]:
        """The stamps of the waiting markers that arrived before some time and lie `ahead_by` past the last sample."""
        beyond = self.signal.clock.latest + ahead_by
        waiting = sorted((marker for marker in self._pending() if marker.stamp > beyond), key=attrgetter("stamp"))
        # An outcome needs no EEG, so it is overdue as soon as no earlier marker waits.
        outcomes = list(itertools.takewhile(self._is_outcome, waiting)) if ahead_by == -math.inf else []
        late = [marker for marker in waiting[len(outcomes) :] if marker.arrived < arrived_before]
        return [marker.stamp for marker in outcomes + late]

    def expire(self, reason: str, stamps: Collection[float] | None = None) -> None:
        """Stop waiting for the EEG of the markers with these stamps, or of all. Their trials are rejected."""
        self._give_up(lambda marker: stamps is None or marker.stamp in stamps, reason)
        if stamps is None:
            self._emit(self._reader.summary())

    def oldest_arrival(self) -> float:
        """When the oldest marker that still waits arrived. It is infinite if none does."""
        return min((marker.arrived for marker in self._pending()), default=math.inf)

    def wanted(self) -> int | None:
        """How many more samples bring the next step of a trial, or None if no marker is waiting for one."""
        due, _ = self._next_step()
        return None if due is None else max(1, int(due) - self.signal.count)

    def dry_run(self) -> Event | None:
        """If the next step gives a `trial` event, go through it on the samples so far. The result means nothing."""
        _, marker = self._next_step()
        return marker.dry_run() if marker and marker.dry_run else None

    def _pending(self) -> list[PendingMarker]:
        scheduled = [marker for _, marker in self._scheduler.waiting() if marker is not self._monitoring]
        return scheduled + [marker for _, _, marker, _ in self._unplaced]

    def _is_outcome(self, marker: PendingMarker) -> bool:
        fields = self.translator.meaning(marker.label)
        return fields is not None and fields.event == "outcome"

    def _next_step(self) -> tuple[float, PendingMarker] | tuple[None, None]:
        steps = (step for step in self._scheduler.waiting() if step[1].near is not None)
        return min(steps, key=itemgetter(0), default=(None, None))

    def _start_signal(self, rate: float) -> None:
        self.signal = Signal(rate, len(self.channels))
        self.monitor = SignalMonitor(self.signal)
        self._last_marker_stamp = -math.inf
        self._monitoring = PendingMarker()
        self._scheduler = SampleScheduler()
        self._scheduler.add(0, self._monitoring, self.monitor.run())

    def _replace_signal(self, rate: float) -> None:
        self._lost_in_earlier_runs = self.lost_seconds
        self._start_signal(rate)

    def _join_runs(self, first_stamp: float) -> None:
        """Decide by a run's first stamp whether it goes on with the previous run's signal."""
        self._may_follow_on = False
        signal, latest = self.signal, self.signal.clock.latest
        if 0 < first_stamp - latest < 1.5 / signal.rate:
            self._run.first_sample = signal.count
            self._run.first_second = signal.count / signal.rate + signal.timeline.lost
        else:
            self._give_up(lambda m: m.run is not self._run and not latest < first_stamp <= m.stamp, EEG_ENDED)
            self._replace_signal(signal.rate)
        for _, _, marker, _ in self._unplaced:
            marker.run = self._run

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self.seq += 1
            event.seq = self.seq
            self.listener(event)

    def _schedule(self, marker: Marker, arrived: float) -> None:
        self._run.number = self.run or 1  # A caller with one run need not start it.
        if marker.sample is not None:
            marker = replace(marker, sample=marker.sample + self._run.first_sample)
        pending = PendingMarker(marker.stamp, arrived, marker.sample, self._run, marker.label)
        if not abs(marker.stamp) < LARGEST_STAMP:
            pending.stamp = self.signal.clock.latest if self.signal.count else 0
            pending.given_up = "the marker has no time stamp" if marker.sample is None else None
        if not self.channels:
            pending.given_up = "this session has no EEG"
        # Markers whose stamps go back share the clock of EEG whose stamps do.
        vouches = marker.label == CLOCK_CHECKED
        if marker.sample is None and not pending.given_up:
            vouches |= marker.stamp < self._last_marker_stamp - BREAK
            self._last_marker_stamp = marker.stamp
            self._reader.look_ahead(marker, self.translator)
        steps = self._read(marker, pending, self.translator, self.run, vouches)
        if pending.given_up:
            self._scheduler.add(0, pending, steps)
        elif marker.sample is not None:
            self._scheduler.add(self.signal.align_at(marker.sample), pending, steps)
        else:
            heapq.heappush(self._unplaced, (marker.stamp, next(self._order), pending, steps))

    def _append(self, samples: np.ndarray, stamps: np.ndarray) -> None:
        clock = self.signal.clock
        went_back_at = clock.went_back_at
        self.signal.append(samples, stamps)
        if clock.went_back_at != went_back_at:
            # Reject the markers stamped just before the clock jumped back, since they would later match the wrong EEG.
            self._give_up(lambda m: abs(m.stamp - clock.went_back_from) < BREAK, "the EEG's clock jumped back")
        self._place_markers()
        self._emit(self._scheduler.run(self.signal.count))

    def _place_markers(self) -> None:
        """Find the sample of each marker whose stamp the EEG has now reached."""
        clock = self.signal.clock
        while self._unplaced and self._unplaced[0][0] <= clock.latest and not self._may_follow_on:
            stamp, _, pending, steps = heapq.heappop(self._unplaced)
            pending.near = clock.first_at(stamp)
            self._scheduler.add(self.signal.align_at(pending.near), pending, steps)

    def _give_up(self, is_lost: Callable[[PendingMarker], bool], reason: str) -> None:
        for pending in filter(is_lost, self._pending()):
            pending.given_up = reason
        for _, _, pending, steps in sorted(self._unplaced):
            if pending.given_up:
                self._scheduler.add(math.inf, pending, steps)
        self._unplaced = sorted(entry for entry in self._unplaced if not entry[2].given_up)
        self._emit(self._scheduler.run_given_up())

    def _read(self, marker: Marker, pending: PendingMarker, translator: Translator, run: int, vouches: bool) -> Steps:
        """Give a marker its meaning, by the map and the run in which it arrived, and follow the trial that it ends."""
        if run > self._run_being_read:  # A pause ends with its run, but holds for that run's markers that still waited.
            self._run_being_read = run
            self._reader.assembler.paused = False
        if vouches and pending.near is not None and not pending.given_up:
            self.signal.confirm_clock(pending.near)
        if marker.sample is not None and self.signal.timeline.came_before(marker.sample):
            self._reader.left_out[SENT_AGAIN] += 1
            return
        reading = self._reader.read(marker, pending.stamp, translator)
        yield from reading.notices
        if reading.outcome:
            if waiting := self._consumers.awaited.take(reading.outcome):
                yield from settle(waiting, self._consumers)
            else:
                yield from self._reader.stray_outcome(reading.outcome, pending.stamp)
        if reading.behaviour is None:
            return
        self.trials += 1
        pending.in_flight = True
        pending.given_up = reading.doubt or pending.given_up
        event = TrialEvent(
            trial=self.trials,
            run=pending.run.number,
            onset=self._rough_onset(pending),
            sample=None if pending.near is None else pending.near - pending.run.first_sample,
            stamp=pending.stamp,
            **reading.behaviour,
        )
        yield from follow(event, marker, pending, self.signal, self._consumers)

    def _rough_onset(self, pending: PendingMarker) -> float | None:
        """Seconds from the run's first sample, for a trial that may never be aligned."""
        signal = self.signal
        if not signal.count or (self._may_follow_on and pending.run is self._run and pending.near is None):
            return None
        near = signal.count if pending.near is None else pending.near
        return signal.timeline.onset_of_stamp(pending.stamp, near) - pending.run.first_second
