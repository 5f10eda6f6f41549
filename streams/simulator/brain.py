"""Simulated EEG as it unfolds: the background, plus whatever has been planted in it."""

from dataclasses import dataclass

import numpy as np

from .background import Background
from .head import ANY_FEEDBACK, EFFECTS, VISUAL, EvokedComponent, Head

BLINK_SECONDS = 0.35
_BLINKS_A_MINUTE = 10
_EYES_OPEN = (-0.9, 0.6)
"""Seconds around a feedback in which a participant, as instructed, holds back blinks."""


@dataclass(frozen=True)
class Responses:
    effect: float = 1.0
    """The size of the valence and magnitude components. With 0, the brain says nothing about the outcome."""
    blinks_after_win: float = 0.03
    """The chance of a blink while the feedback is being decoded."""
    blinks_after_loss: float = 0.03


@dataclass(frozen=True)
class _Wave:
    start: int
    course: np.ndarray
    pattern: np.ndarray


class Brain:
    """The EEG of one sitting. Times are sample numbers, and samples that were already taken never change."""

    def __init__(self, head: Head, sitting: int, responses: Responses | None = None, *, blinks: bool = True) -> None:
        self.head, self.rate, self.count = head, head.layout.rate, 0
        self._responses = responses or Responses()
        noise, self._random, self._lids = np.random.default_rng([head.seed, 1, sitting]).spawn(3)
        self._background = Background(head, noise)
        self._waves: list[_Wave] = []
        self._feedback = -np.inf
        self._next_blink = self._blink_interval() if blinks else np.inf

    def take(self, count: int) -> np.ndarray:
        """The next samples, (count, channels), in microvolts."""
        start, self.count = self.count, self.count + count
        while self._next_blink < self.count:
            if not _EYES_OPEN[0] < (self._next_blink - self._feedback) / self.rate < _EYES_OPEN[1]:
                self.blink(int(self._next_blink), self._lids)
            self._next_blink += self._blink_interval()
        eeg = self._background.take(count)
        for wave in self._waves:
            part = wave.course[max(0, start - wave.start) : max(0, self.count - wave.start)]
            if len(part):
                eeg[max(0, wave.start - start) :][: len(part)] += part[:, None] * wave.pattern
        self._waves = [wave for wave in self._waves if wave.start + len(wave.course) > self.count]
        return eeg.astype(np.float32)

    def see(self, at: int) -> None:
        """Plant the visual response to anything that appears on the screen."""
        for name, component in VISUAL.items():
            self._evoke(at, name, component, self._random.normal(1, 0.2))

    def feedback(self, at: int, won: bool, surprise: float) -> None:
        """`surprise` is the size of the prediction error, in units of the reward range."""
        self._feedback = at
        self.see(at)
        for name, component in ANY_FEEDBACK.items():
            self._evoke(at, name, component, self._random.normal(1, 0.2))
        for name, component in EFFECTS.items():
            size = (min(surprise, 1) if name == "late_magnitude" else won) - 0.5
            self._evoke(at, name, component, self._responses.effect * size + self._random.normal(0, 0.25))
        chance = self._responses.blinks_after_win if won else self._responses.blinks_after_loss
        if self._random.random() < chance:
            self.blink(at + round(self._random.uniform(0.08, 0.25) * self.rate), self._random)

    def blink(self, at: int, random: np.random.Generator) -> None:
        phase = np.linspace(0, 1, round(BLINK_SECONDS * random.uniform(0.85, 1.15) * self.rate))
        # Lids close faster than they open.
        self._waves.append(_Wave(at, np.sin(np.pi * phase**0.7) ** 3 * random.lognormal(0, 0.15), self.head.blink))

    def glance(self, at: int, seconds: float, right: float, up: float) -> None:
        """Look away from the centre, and back."""
        times = np.arange(round(seconds * self.rate)) / self.rate
        course = np.clip(np.minimum(times, seconds - times) / 0.05, 0, 1)
        self._waves.append(_Wave(at, course, right * self.head.gaze_right + up * self.head.gaze_up))

    def _evoke(self, at: int, name: str, component: EvokedComponent, size: float) -> None:
        latency = component.latency + self._random.normal(0, 0.008)
        times = np.arange(round((latency + 4 * component.width) * self.rate)) / self.rate
        course = size * np.exp(-0.5 * ((times - latency) / component.width) ** 2)
        self._waves.append(_Wave(at, course, self.head.patterns[name]))

    def _blink_interval(self) -> float:
        return self._lids.gamma(2, 30 / _BLINKS_A_MINUTE) * self.rate
