"""A simulated participant as a live source."""

import json
from collections import deque
from collections.abc import Callable

import numpy as np

from ...engine.marker import Marker
from ...learning.participant import ParticipantModel
from ...learning.tasks import DEFAULT_TASK
from ...learning.tasks.players import wanted_option
from ...schema.learner import NextItem, TaskSettings
from ...schema.markers import MarkerFields
from ...schema.sessions import SimulatorSettings
from ..pacing import Pacer
from ..source import Batch, Feed
from .brain import Brain, Responses
from .head import Head
from .trials import LEAD_IN, Behaviour, Expectation, TimedMarker, plant_trial

_LIVE_SITTINGS_APART = 1_000_000
"""Files count their runs from 1, so no live EEG repeats what a model was calibrated on."""
_ASK_AGAIN = 0.1
"""Seconds of EEG between two questions to a session that has not yet decoded the last trial."""
_PATIENCE = 10.0
"""Seconds of EEG after which the next trial starts all the same."""
_LONGEST_PULL = 4.0
"""The most seconds of EEG in one batch."""


class SimulatedFeed(Feed):
    """With `plays` it does the session's task, by default the reversal task. Otherwise it waits for `react`."""

    def __init__(
        self,
        settings: SimulatorSettings,
        task: TaskSettings | None,
        next_item: Callable[[], NextItem],
        clock: Callable[[], float],
        earlier_runs: int = 0,
    ) -> None:
        self._brain = Brain(Head(settings.seed), _LIVE_SITTINGS_APART * earlier_runs, Responses(settings.effect))
        self.layout = self._brain.head.layout
        self._clock = clock
        self._origin: float | None = None
        self._actor = _Actor(self._brain, task, next_item, self._wanted) if settings.plays else None
        # Markers that others stamp on the clock must find their EEG, so then no sample may be late or early.
        self._pacer = Pacer(self.layout.rate * settings.speed) if settings.plays else Pacer(self.layout.rate)
        self._feedbacks: deque[tuple[float, float]] = deque(maxlen=1000)
        self._expectation = Expectation()
        self._wants = settings.wants
        self._next_item = next_item if task else None

    def now(self, service_time: float) -> float:
        if self._actor is None or self._origin is None:
            return service_time
        return self._origin + self._brain.count / self.layout.rate

    def react(self, stamp: float, feedback: MarkerFields) -> None:
        if self._actor is not None:
            return
        if feedback.reward is not None:
            self._feedbacks.append((stamp, feedback.reward))
        elif feedback.choice is not None:
            item = self._next_item() if self._next_item else NextItem()
            item.stimulus = feedback.stimulus or item.stimulus
            if (wanted := self._wanted(item)) is not None:
                self._feedbacks.append((stamp, float(feedback.choice == wanted)))

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        brain, rate = self._brain, self.layout.rate
        timed: list[TimedMarker] = []
        if self._origin is None:
            self._origin = self._clock()
        longest = round(_LONGEST_PULL * rate)
        if self._actor is None:
            self._pacer.wait(wanted, timeout, longest)
            count = int(np.clip((self._clock() - self._origin) * rate - brain.count, 0, longest))
            while self._feedbacks:
                stamp, reward = self._feedbacks.popleft()
                if abs(at := (stamp - self._origin) * rate) < 2**53:
                    won, rpe = self._expectation.meet(reward)
                    brain.feedback(round(at), won, abs(rpe))
        else:
            if (free := self._actor.act()) is None:
                return None
            count = self._pacer.wait(wanted, timeout, min(free, longest))
            timed = self._actor.markers_before(brain.count + count)
        stamps = self._origin + np.arange(brain.count, brain.count + count) / rate
        markers = [Marker(json.dumps(fields), self._origin + at / rate) for at, fields in timed]
        return Batch(brain.take(count), stamps, markers)

    def close(self) -> None:
        self._feedbacks.clear()

    def _wanted(self, item: NextItem) -> str | None:
        """The option that the person hopes to see, which is all that makes a feedback without a reward good."""
        if item.target or self._wants or item.proposal is None:
            return item.target or self._wants
        return wanted_option(item.options, self._brain.head.seed, item.round, item.stimulus)


class _Actor:
    """Plays the task: asks what is next, answers or watches, and plants the responses."""

    def __init__(
        self,
        brain: Brain,
        task: TaskSettings | None,
        next_item: Callable[[], NextItem],
        wants: Callable[[NextItem], str | None],
    ) -> None:
        seed = brain.head.seed
        self._brain = brain
        self._random = np.random.default_rng([seed, 2, 0])
        self._own_task = (
            None if task else ParticipantModel(task=TaskSettings(name=DEFAULT_TASK, seed=seed + 1 & 0xFFFFFFFF))
        )
        self._next_item = self._own_task.next if self._own_task else next_item
        self._behaviour = Behaviour(task.name if task else DEFAULT_TASK, seed + 1, brain.rate, wants)
        self._markers: deque[TimedMarker] = deque()
        self._ask_at = self._ready_at = round(LEAD_IN * brain.rate)
        self._counted = -1
        self._stopped = False

    def act(self) -> int | None:
        """Start a trial if one is due. Returns how many samples may pass before the next call, or None at the end."""
        brain = self._brain
        if brain.count >= self._ask_at and not self._stopped:
            item = self._next_item()
            self._stopped = item.stop
            if item.after_trial <= self._counted and brain.count < self._ready_at + _PATIENCE * brain.rate:
                self._ask_at = brain.count + round(_ASK_AGAIN * brain.rate)
            elif not item.stop:
                self._start(item)
        return None if self._stopped else self._ask_at - brain.count

    def markers_before(self, sample: int) -> list[TimedMarker]:
        return [self._markers.popleft() for _ in range(sum(at < sample for at, _ in self._markers))]

    def _start(self, item: NextItem) -> None:
        played = self._behaviour.play(item)
        timed, self._ready_at = plant_trial(played, self._brain, self._brain.count, self._random)
        self._markers += timed
        self._ask_at = self._ready_at
        self._counted = item.after_trial
        if self._own_task:
            self._own_task.learn(played.trial)
            self._own_task.monitor(played.trial, None)
