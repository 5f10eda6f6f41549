"""The papers' measures of an epoch, which are the same whatever the decoding method.

They are the three components of Philiastides et al. 2010, and the reward positivity of Williams et al. 2019.
"""

import numpy as np

from ..schema.neural import Components
from .epoch import BASELINE, STEP, window
from .eyes import removal
from .montage import Montage
from .training.state import TrainingState
from .training.statistics import regress

REWP_LATENCIES = np.arange(0.25, 0.3501, STEP / 2)
_LATE_MAGNITUDE, _REWP, MEASURES = 2, 3, 4
"""Two of the rows of the filters, and their number."""
_TRIALS_FOR_A_PEAK = 20


class Measures:
    """Each measure is a weighted sum of the epoch. A filter of zeros stands for one that cannot be given."""

    def __init__(self, filters: np.ndarray, offsets: np.ndarray, rewp_latency: float | None) -> None:
        self.filters = filters.astype(np.float32)
        """(MEASURES, bins, channels)."""
        self.offsets = offsets
        self.rewp_latency = rewp_latency
        self._given = self.filters.any(axis=(1, 2)).tolist()

    @classmethod
    def fit(cls, state: TrainingState, covariance: np.ndarray) -> "Measures":
        """`covariance` is that of the channels, which tells where the eyes are best measured."""
        sums, horizon = state.sums, state.horizon
        filters, offsets = np.zeros((MEASURES, *sums.cross.shape[1:])), np.zeros(MEASURES)
        filters[:_REWP], offsets[:_REWP] = state.windows.on_epochs(horizon)
        filters[_LATE_MAGNITUDE] *= sums.has_sizes
        site = positivity_site(state.montage, state.eyes, covariance)
        difference = regress(sums.gram, sums.cross @ site)[0][0] * (sums.trials >= _TRIALS_FOR_A_PEAK)
        latency = None if state.montage.fcz is None else positivity_peak(difference, horizon)
        if latency is not None:
            filters[_REWP] = np.outer(positivity_course(latency, horizon), site)
        return cls(filters, offsets, latency)

    def of(self, epoch: np.ndarray) -> tuple[Components, float | None]:
        """The components of a clean epoch, (bins, channels), and its reward positivity in microvolts."""
        values = (self.filters.reshape(MEASURES, -1).dot(epoch.ravel()) + self.offsets).tolist()
        early, late, size, rewp = [value if given else None for value, given in zip(values, self._given, strict=True)]
        return Components(early_valence=early, late_valence=late, late_magnitude=size), rewp


def positivity_site(montage: Montage, eyes: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Weights on the channels that give FCz against the mastoids, less the eyes' share. All zero without FCz."""
    site = np.zeros(montage.size)
    if montage.fcz is not None:
        site[montage.fcz] = 1
        site[montage.mastoids] = -1 / max(1, len(montage.mastoids))
    return removal(eyes, covariance) @ site


def positivity_course(latency: float, horizon: float) -> np.ndarray:
    """Weights on the bins that give the mean in 50 ms, less the baseline's."""
    return window(latency, horizon) - window(-BASELINE / 2, horizon, BASELINE)


def positivity_peak(difference: np.ndarray, horizon: float) -> float | None:
    """Where a wave of wins less losses peaks between 250 and 350 ms. None if no such window ends by the horizon."""
    latencies = [latency for latency in REWP_LATENCIES.round(3).tolist() if window(latency, horizon).any()]
    height = {latency: window(latency, horizon) @ difference for latency in latencies}
    return max(latencies, key=lambda latency: (height[latency], -abs(latency - 0.3)), default=None)
