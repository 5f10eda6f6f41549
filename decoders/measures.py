"""The papers' measures of an epoch, which are the same whatever the decoding method.

They are the three components of Philiastides et al. 2010, and the reward positivity of Williams et al. 2019.
"""

import numpy as np

from ..schema.neural import Components, RewpMeasure
from .positivity import epoch_filter
from .training.state import TrainingState

_LATE_MAGNITUDE, _REWP, _ROWS = 2, 3, 4
"""Two of the rows of the filters, and their number."""


class Measures:
    """Each measure is a weighted sum of the epoch. A filter of zeros stands for one that cannot be given."""

    def __init__(self, state: TrainingState, covariance: np.ndarray, rewp: RewpMeasure | None) -> None:
        """`covariance` is that of the channels, which tells where the eyes are best measured."""
        self.rewp = rewp
        filters = np.zeros((_ROWS, *state.sums.cross.shape[1:]), np.float32)
        self._offsets = np.zeros(_ROWS)
        filters[:_REWP], self._offsets[:_REWP] = state.windows.on_epochs(state.horizon)
        filters[_LATE_MAGNITUDE] *= state.sums.has_sizes
        if rewp:
            filters[_REWP] = epoch_filter(rewp, state.montage.names, state.horizon, state.eyes, covariance)
        self._filters = filters.reshape(_ROWS, -1)
        self._given = [bool(row.any()) for row in self._filters]

    def of(self, epoch: np.ndarray) -> tuple[Components, float | None]:
        """The components of a clean epoch, (bins, channels), and its reward positivity in microvolts."""
        values = (self._filters.dot(epoch.ravel()) + self._offsets).tolist()
        early, late, size, rewp = [value if given else None for value, given in zip(values, self._given, strict=True)]
        return Components(early_valence=early, late_valence=late, late_magnitude=size), rewp
