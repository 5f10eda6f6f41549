"""All that has been learned about one person's EEG, from which any method can be fitted or go on learning."""

from dataclasses import dataclass

import numpy as np

from ...schema.neural import ScalpPatterns
from ..epoch import bin_count
from ..eyes import from_blinks
from ..fingerprints import KEPT, LENGTH, fingerprints
from ..montage import Montage
from ..window_logistic import LATENCIES, WindowFilters, windows
from .statistics import SufficientStatistics

MEMORY = 1000
"""Trials. Once a session that adapts has more than these, the older ones fade."""


@dataclass(frozen=True)
class PriorEffects:
    """The effects of valence and |RPE| that earlier models measured, carried over to this montage."""

    effects: np.ndarray
    """(models, 2, bins, channels) in microvolts, as regression gave them."""
    errors: np.ndarray
    """(models, 2): the variance of each effect, in units of one trial's noise."""

    @classmethod
    def none(cls, channels: int, bins: int) -> "PriorEffects":
        return cls(np.empty((0, 2, bins, channels)), np.empty((0, 2)))


@dataclass
class TrainingState:
    montage: Montage
    horizon: float
    sums: SufficientStatistics
    windows: WindowFilters
    priors: PriorEffects
    blinks: np.ndarray
    """The total of `blink_sum` over all the EEG so far."""
    cued_eyes: np.ndarray
    """(n, channels): the topographies from a run of cued eye movements. With none, the blinks stand in."""
    fingerprints: np.ndarray
    """(KEPT, LENGTH): fingerprints of some of the trials, by their first channel. Unused rows are zero."""

    @classmethod
    def empty(cls, montage: Montage, horizon: float) -> "TrainingState":
        size, bins = montage.size, bin_count(horizon)
        return cls(
            montage,
            horizon,
            SufficientStatistics.empty(size, bins),
            WindowFilters.empty(size),
            PriorEffects.none(size, bins),
            blinks=np.zeros(size + 1),
            cued_eyes=np.empty((0, size)),
            fingerprints=np.zeros((KEPT, LENGTH), np.float32),
        )

    @property
    def eyes(self) -> np.ndarray:
        """(n, channels): the topographies of the eyes, which every filter must ignore."""
        return self.cued_eyes if len(self.cued_eyes) else from_blinks(self.blinks)

    def about_eyes(self) -> str:
        """What is done about blinks and eye movements, in words for the summary."""
        if count := len(self.cued_eyes):
            return f"{count} component{'s' * (count > 1)} of the cued eye movements projected out"
        if len(self.eyes):
            return "blinks projected out, by the topography of those in the data"
        if self.montage.above_eyes:
            return "trials with blinks rejected, as there were too few blinks or channels to project them out"
        return "not corrected: no channel is known to be over the eyes, so blinks could pass for an effect"

    def keep_fingerprints(self, epochs: np.ndarray, random: np.random.Generator) -> None:
        """Random rows are written over, so that both early and late trials stay recognisable."""
        self.fingerprints[random.integers(KEPT, size=len(epochs))] = fingerprints(epochs[:, :, 0])

    def solve_windows(self, eyes: np.ndarray) -> None:
        """Bring the window filters up to date with the trials that they have summed, ignoring these `eyes`."""
        self.windows.solve(self.montage, self.montage.free(eyes))

    def scalp(self) -> ScalpPatterns:
        """The forward models of the components that end by the horizon."""
        models = self.windows.forward_models(self.montage.nuisances(self.eyes)).round(4).tolist()
        given = windows(self.horizon).sum(axis=1) * [1, 1, self.sums.has_sizes] > 0
        patterns = {name: model for name, model, known in zip(LATENCIES, models, given, strict=True) if known}
        return ScalpPatterns(channels=self.montage.names, positions=self.montage.from_above(), patterns=patterns)
