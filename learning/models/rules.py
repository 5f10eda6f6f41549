"""The papers' rules for learning values. Each runs many settings of its parameters side by side."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..recent import Recent
from .scale import RewardScale

Pair = tuple[str | None, str | None]


class Rule(Protocol):
    alpha: np.ndarray
    """The learning rate of each setting."""
    gain: float
    """The span of the paper's rewards, which its inverse temperature multiplies."""

    def values(self, stimulus: str | None, options: Sequence[str | None]) -> np.ndarray:
        """(options, settings), with the worst reward at 0 and the best at 1."""
        ...

    def update(self, stimulus: str | None, choice: str | None, reward: float) -> None: ...

    def reset(self) -> None: ...


class RescorlaWagner:
    """Philiastides 2010, equation 2: the chosen value moves by `alpha` times the prediction error.

    Values start in the middle of the reward range. Each is kept as the part that rewards have earned and the weight
    that the start still has, so it stays exact when the range turns out wider. With `loss_alpha`, outcomes below the
    middle have their own rate; with `decay`, every value fades towards the start by that share on each trial.
    """

    gain = 1.0

    def __init__(
        self,
        scale: RewardScale,
        alpha: np.ndarray,
        loss_alpha: np.ndarray | None = None,
        decay: np.ndarray | float = 0.0,
    ) -> None:
        self.alpha = alpha
        self._loss_alpha = alpha if loss_alpha is None else loss_alpha
        self._kept = 1 - decay
        self._scale = scale
        self._now = 0
        self._fresh = np.zeros((2, len(alpha)))
        self._traces: Recent[Pair, tuple[np.ndarray, int]] = Recent()

    def values(self, stimulus: str | None, options: Sequence[str | None]) -> np.ndarray:
        traces = np.array([self._trace((stimulus, option)) for option in options])
        return 0.5 + (traces[:, 0] - self._scale.middle * traces[:, 1]) / self._scale.span

    def update(self, stimulus: str | None, choice: str | None, reward: float) -> None:
        trace = self._trace((stimulus, choice))
        rate = self.alpha if reward > self._scale.middle else self._loss_alpha
        self._now += 1
        self._traces[stimulus, choice] = trace + rate * (np.array([[reward], [1.0]]) - trace), self._now

    def reset(self) -> None:
        self._traces.clear()

    def _trace(self, pair: Pair) -> np.ndarray:
        trace, when = self._traces.get(pair, (self._fresh, self._now))
        return trace if when == self._now else trace * self._kept ** (self._now - when)


class StimulusResponse:
    """Williams 2019, equations 2 to 4: rewards of +1 and -1, an initial weight, and counterfactual updates.

    A correct answer also devalues the stimulus's other responses and the response's other stimuli, down to -1.
    Those losses are kept once per stimulus and per response, so a trial costs the same however many words there are.
    The paper leaves open which pairs are updated and how far. Those that share the stimulus or the response follow
    its example.

    Its equation 1 divides the values by a temperature, with a mean fit of 5.82. With values from -1 to +1, four
    options would then allow 32% correct at best, and the model would never pass the first block. If 5.82 multiplies
    the values, the model learns as the paper describes, so rewp takes it for an inverse temperature.
    """

    gain = 2.0

    def __init__(self, scale: RewardScale, alpha: np.ndarray, initial_weight: np.ndarray) -> None:
        self.alpha = alpha
        self.initial_weight = initial_weight
        self._scale = scale
        self._zero = np.zeros_like(alpha)
        self._own: Recent[Pair, np.ndarray] = Recent()
        self._by_stimulus: Recent[str | None, np.ndarray] = Recent()
        self._by_response: Recent[str | None, np.ndarray] = Recent()

    def values(self, stimulus: str | None, options: Sequence[str | None]) -> np.ndarray:
        return (1 + np.maximum(self._unbounded(stimulus, options), -1)) / 2

    def update(self, stimulus: str | None, choice: str | None, reward: float) -> None:
        correct = reward > self._scale.middle
        value = 2 * self.values(stimulus, [choice])[0] - 1
        change = self.alpha * ((1 if correct else -1) - value)
        if correct and choice is not None:
            self._by_stimulus[stimulus] = self._by_stimulus.get(stimulus, self._zero) + change
            self._by_response[choice] = self._by_response.get(choice, self._zero) + change
        correction = value + change - self._unbounded(stimulus, [choice])[0]
        self._own[stimulus, choice] = self._own.get((stimulus, choice), self._zero) + correction

    def reset(self) -> None:
        for table in (self._own, self._by_stimulus, self._by_response):
            table.clear()

    def _unbounded(self, stimulus: str | None, options: Sequence[str | None]) -> np.ndarray:
        own = [self._own.get((stimulus, o), self._zero) - self._by_response.get(o, self._zero) for o in options]
        return self.initial_weight + np.array(own) - self._by_stimulus.get(stimulus, self._zero)
