"""The method `paper`, which decodes with the window filters of Philiastides et al. 2010 alone."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...common.errors import InputError
from ..training.state import TrainingState
from ..training.trials import TrainingTrials
from ..window_logistic import LATENCIES, WindowFilters, windows
from .linear import LinearScorer, linear_shapes
from .protocol import MAGNITUDE, Method, Scorer

_LAST_WINDOW_ENDS = max(LATENCIES.values()) + 0.03
"""Seconds: half a window after the last latency, rounded up to a whole bin."""


class PaperMethod(Method):
    def shapes(self, channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        return linear_shapes(channels, bins)

    def check(self, horizon: float) -> None:
        if not windows(horizon).any(axis=1).all():
            raise InputError(
                f"The paper's last window needs a horizon of {_LAST_WINDOW_ENDS:g} s. Give that, or the default method."
            )

    def fit(self, state: TrainingState, trials: TrainingTrials) -> Scorer:
        fitted = WindowFilters.fit(trials.epochs, trials.labels, state.montage, state.eyes)
        return PaperScorer(state, _filters(fitted, state))

    def restore(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> Scorer:
        return PaperScorer(state, arrays)


class PaperScorer(LinearScorer):
    def __init__(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self._state = state

    def refit(self) -> Iterator[None]:
        self._state.solve_windows(self._state.eyes)
        self.set_filters(**_filters(self._state.windows, self._state))
        yield from ()


def _filters(fitted: WindowFilters, state: TrainingState) -> dict[str, np.ndarray]:
    filters, offsets = fitted.scorers(state.horizon)
    filters[MAGNITUDE] *= state.sums.has_sizes
    return {"filters": filters, "offsets": offsets}


METHOD = PaperMethod()
