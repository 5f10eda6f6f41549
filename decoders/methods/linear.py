"""The scorer of methods whose every score is a weighted sum of the epoch."""

from collections.abc import Mapping

import numpy as np

from ..epoch import EARLY_BINS
from .protocol import EARLY, Scorer


def linear_shapes(channels: int, bins: int) -> dict[str, tuple[int, ...]]:
    """A filter and an offset each for valence, magnitude and early valence."""
    return {"filters": (3, bins, channels), "offsets": (3,)}


class LinearScorer(Scorer):
    """A magnitude filter of zeros means that magnitude was not learned."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.set_filters(arrays["filters"], arrays["offsets"])

    def set_filters(self, filters: np.ndarray, offsets: np.ndarray) -> None:
        self._filters = filters.astype(np.float32)
        self._offsets = offsets
        self._whole = self._filters[:EARLY].reshape(EARLY, -1)
        self._early = self._filters[EARLY, :EARLY_BINS].ravel()
        self._has_magnitude = bool(self._whole[1].any())

    def scores(self, epoch: np.ndarray) -> tuple[float, float | None]:
        valence, magnitude = (self._whole.dot(epoch.ravel()) + self._offsets[:EARLY]).tolist()
        return valence, magnitude if self._has_magnitude else None

    def early_score(self, epoch: np.ndarray) -> float:
        return float(self._early.dot(epoch.ravel()) + self._offsets[EARLY])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"filters": self._filters, "offsets": self._offsets}
