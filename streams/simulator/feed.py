"""A simulated participant as a live source."""

import json
from collections import deque
from collections.abc import Callable

import numpy as np

from ...engine.marker import Marker
from ...learning.participant import ParticipantModel
from ...learning.tasks.players import simulated_player
from ...schema.learner import NextItem, TaskSettings
from ...schema.markers import MarkerFields
from ...schema.sessions import SimulatorSettings
from ..pacing import Pacer
from ..source import Batch, Feed
from .brain import Brain
from .head import Head
from .trials import LEAD_IN, GuessRegressor, play_trial, stage

_LIVE_SITTINGS_APART = 1_000_000
"""Files count their runs from 1, so no live EEG repeats what a model was calibrated on."""
_ASK_AGAIN, _PATIENCE, _LONGEST_PULL = 0.1, 10.0, 4.0
"""Seconds of EEG."""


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
        self._brain = Brain(Head(settings.seed), _LIVE_SITTINGS_APART * earlier_runs)
        self.layout = self._brain.head.layout
        self._clock, self._origin = clock, None
        self._actor = _Actor(self._brain, task, next_item) if settings.plays else None
        # Markers that others stamp on the clock must find their EEG, so then no sample may be late or early.
        self._pacer = Pacer(self.layout.rate * settings.speed) if settings.plays else Pacer(self.layout.rate)
        self._feedbacks: deque[tuple[float, float]] = deque(maxlen=1000)
        self._expectation = _Expectation()

    def now(self, service_time: float) -> float:
        if self._actor is None or self._origin is None:
            return service_time
        return self._origin + self._brain.count / self.layout.rate

    def react(self, stamp: float, feedback: MarkerFields) -> None:
        if self._actor is None and feedback.reward is not None:
            self._feedbacks.append((stamp, feedback.reward))

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        brain, rate, cues = self._brain, self.layout.rate, []
        if self._origin is None:
            self._origin = self._clock()
        longest = round(_LONGEST_PULL * rate)
        if self._actor is None:
            self._pacer.wait(wanted, timeout, longest)
            count = int(np.clip((self._clock() - self._origin) * rate - brain.count, 0, longest))
            while self._feedbacks:
                stamp, reward = self._feedbacks.popleft()
                if abs(at := (stamp - self._origin) * rate) < 2**53:
                    brain.feedback(round(at), *self._expectation.meet(reward))
        else:
            if (free := self._actor.act()) is None:
                return None
            count = self._pacer.wait(wanted, timeout, min(free, longest))
            cues = self._actor.cues_before(brain.count + count)
        stamps = self._origin + np.arange(brain.count, brain.count + count) / rate
        markers = [Marker(json.dumps(fields), self._origin + at / rate) for at, fields in cues]
        return Batch(brain.take(count), stamps, markers)

    def close(self) -> None:
        self._feedbacks.clear()


class _Actor:
    def __init__(self, brain: Brain, task: TaskSettings | None, next_item: Callable[[], NextItem]) -> None:
        seed = brain.head.seed
        self._brain, self._random = brain, np.random.default_rng([seed, 2, 0])
        self._own_task = (
            None if task else ParticipantModel(task=TaskSettings(name="reversal", seed=seed + 1 & 0xFFFFFFFF))
        )
        self._next_item = self._own_task.next if self._own_task else next_item
        self._player = simulated_player(task.name if task else "reversal", seed + 1)
        self._cues: deque[GuessRegressor] = deque()
        self._ask_at = self._ready_at = round(LEAD_IN * brain.rate)
        self._counted, self._block, self._stopped = -1, 1, False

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

    def cues_before(self, sample: int) -> list[GuessRegressor]:
        return [self._cues.popleft() for _ in range(sum(at < sample for at, _ in self._cues))]

    def _start(self, item: NextItem) -> None:
        played = play_trial(self._player, item, self._brain.rate, self._block)
        cues, self._ready_at = stage(played, self._brain, self._brain.count, self._random)
        self._cues += cues
        self._ask_at, self._counted, self._block = self._ready_at, item.after_trial, played.trial.block
        if self._own_task:
            self._own_task.learn(played.trial)
            self._own_task.monitor(played.trial, None)


class _Expectation:
    """What someone who sees only the rewards comes to expect."""

    def __init__(self) -> None:
        self._lowest, self._highest, self._share = 0.0, 0.0, 0.5

    def meet(self, reward: float) -> tuple[bool, float]:
        """Whether it is better than expected, and how surprising."""
        self._lowest, self._highest = min(self._lowest, reward), max(self._highest, reward)
        share = (reward - self._lowest) / ((self._highest - self._lowest) or 1)
        error = share - self._share
        self._share += 0.3 * error
        return error > 0 or share == 1, abs(error)
