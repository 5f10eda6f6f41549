"""From what has been learned to the filters that read an epoch."""

from dataclasses import dataclass

import numpy as np

from ...schema.neural import ScalpPatterns
from ..epoch import bin_count
from ..eyes import from_blinks
from ..fingerprints import KEPT, LENGTH, prints
from ..montage import Montage
from ..window_logistic import LATENCIES, WindowFilters, positivity_course, positivity_peak, positivity_site, windows
from .effects import Effects, PriorEffects, published, regress
from .noise import REWARD_ONSET, Noise
from .statistics import SufficientStatistics

VALENCE, MAGNITUDE, EARLY, COMPONENTS, REWP, OUTPUTS = 0, 1, 2, slice(3, 6), 6, 7
"""The rows of a `Readout`."""
_TRIALS_FOR_A_PEAK = 20


@dataclass
class Readout:
    """Every estimate is a weighted sum of the epoch. A filter of zeros stands for one that cannot be given."""

    filters: np.ndarray
    """(OUTPUTS, bins, channels)."""
    offsets: np.ndarray

    @classmethod
    def empty(cls, channels: int, bins: int) -> "Readout":
        return cls(np.zeros((OUTPUTS, bins, channels), np.float32), np.zeros(OUTPUTS))

    def given(self) -> list[bool]:
        return [bool(each.any()) for each in self.filters]

    def scores(self, epoch: np.ndarray) -> list[float]:
        return (self.filters.reshape(OUTPUTS, -1).dot(epoch.ravel()) + self.offsets).tolist()


@dataclass
class TrainingState:
    """What calibration or a session has gathered about one head, from which it can go on learning."""

    montage: Montage
    horizon: float
    sums: SufficientStatistics
    windows: WindowFilters
    earlier: PriorEffects
    blinks: np.ndarray
    """The total of `blink_sum`."""
    cued_eyes: np.ndarray
    """(n, channels) from a run of cued eye movements. With none, the blinks stand in."""
    prints: np.ndarray
    """Of the first channel in some of the trials, with rows of zeros to spare."""

    @classmethod
    def empty(cls, montage: Montage, horizon: float) -> "TrainingState":
        size, bins = montage.size, bin_count(horizon)
        parts = SufficientStatistics.empty(size, bins), WindowFilters.empty(size), PriorEffects.none(size, bins)
        return cls(
            montage, horizon, *parts, np.zeros(size + 1), np.empty((0, size)), np.zeros((KEPT, LENGTH), np.float32)
        )

    @property
    def eyes(self) -> np.ndarray:
        return self.cued_eyes if len(self.cued_eyes) else from_blinks(self.blinks)

    def about_eyes(self) -> str:
        if count := len(self.cued_eyes):
            return f"{count} component{'s' * (count > 1)} of the cued eye movements projected out"
        if len(self.eyes):
            return "blinks projected out, by the topography of those in the data"
        if self.montage.above_eyes:
            return "trials with blinks rejected, as there were too few blinks or channels to project them out"
        return "not corrected: no channel is known to be over the eyes, so blinks could pass for an effect"

    def remember(self, epochs: np.ndarray, random: np.random.Generator) -> None:
        """Random rows are written over, so that early and late trials both stay."""
        self.prints[random.integers(KEPT, size=len(epochs))] = prints(epochs[:, :, 0])

    def noise(self) -> Noise:
        return Noise(self.montage, self.eyes, self.sums)

    def effects(self, noise: Noise, horizon: float, onset: tuple[float, float] = REWARD_ONSET) -> Effects:
        return Effects(noise.features(horizon, onset), published(self.montage, self.horizon), self.earlier)

    def match(self, readout: Readout, whole: Effects, early: Effects) -> None:
        """Set the default decoder's filters."""
        for effects, rows in ((whole, (VALENCE, MAGNITUDE)), (early, (EARLY,))):
            weights, offsets = effects.match(self.sums.gram, effects.features.of(self.sums.cross))
            for target, row in enumerate(rows):
                found = effects.features.filter(weights[target])
                readout.filters[row, : len(found)], readout.offsets[row] = found, offsets[target]
        readout.filters[MAGNITUDE] *= self.sums.sized

    def measure(self, readout: Readout, method: str, covariance: np.ndarray) -> float | None:
        """Set the papers' filters. Returns the latency of the reward positivity."""
        readout.filters[COMPONENTS], readout.offsets[COMPONENTS] = self.windows.on_epochs(self.horizon)
        if method == "paper":
            readout.filters[:3], readout.offsets[:3] = self.windows.scorers(self.horizon)
        readout.filters[[MAGNITUDE, COMPONENTS.stop - 1]] *= self.sums.sized
        site = positivity_site(self.montage, self.eyes, covariance)
        difference = regress(self.sums.gram, self.sums.cross @ site)[0][0] * (self.sums.trials >= _TRIALS_FOR_A_PEAK)
        latency = None if self.montage.fcz is None else positivity_peak(difference, self.horizon)
        readout.filters[REWP] = 0 if latency is None else np.outer(positivity_course(latency, self.horizon), site)
        return latency

    def scalp(self) -> ScalpPatterns:
        models = self.windows.forward_models(self.montage.nuisances(self.eyes)).round(4).tolist()
        given = windows(self.horizon).sum(axis=1) * [1, 1, self.sums.sized] > 0
        patterns = {name: model for name, model, known in zip(LATENCIES, models, given, strict=True) if known}
        return ScalpPatterns(channels=self.montage.names, positions=self.montage.from_above(), patterns=patterns)
