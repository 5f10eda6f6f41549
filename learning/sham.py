"""The control conditions of a closed loop: what it is fed in place of the participant's own EEG."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..schema.learner import LoopMode
from .trial import Neural

SHUFFLED_AMONG = 200
"""A shuffled loop draws from this many recent trials, so that its sham follows any drift in the real estimates."""


class LoopInput:
    """Passes each trial's estimates on, withholds them or replaces them, as `mode` says."""

    def __init__(self, mode: LoopMode, yoked: Sequence[Neural | None], seed: int) -> None:
        self._mode = mode
        self._yoked = yoked
        self._earlier: deque[Neural] = deque(maxlen=SHUFFLED_AMONG)
        self._picks = Random(0)
        self._signs = Random(f"signs {seed}")

    def feed(self, neural: Neural | None, trial: int) -> Neural | None:
        """The estimates that the loop gets for this trial, which is counted from 0."""
        if self._mode == "yoked":
            sham = self._yoked[trial % len(self._yoked)] if self._yoked else None
        elif self._mode == "shuffled" and neural:
            sham = self._shuffled() if self._earlier else None
            self._earlier.append(neural)
        else:
            return neural if self._mode == "eeg" else None
        # Trust stays that of the real decoder, so that calibration ends as it would have without the sham.
        return replace(sham, weak=neural.weak) if sham and neural else sham

    def _shuffled(self) -> Neural:
        """A random earlier trial's estimates, with a random sign on the evidence.

        Shuffling alone is no sham for an agent. While it repeats a good action the earlier trials are mostly good
        too, so it would still learn: on Muse scores it took the approved one of four actions 56% of the time.
        """
        earlier = self._picks.choice(self._earlier)
        return replace(earlier, evidence=earlier.evidence and earlier.evidence * self._signs.choice((-1, 1)))
