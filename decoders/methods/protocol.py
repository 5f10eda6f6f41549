"""What a decoding method must provide. The built-in methods and plug-ins use the same two protocols.

A method only turns clean epochs into scores, which need not be linear in the EEG. Artifacts, validation, the
probability scale and the papers' measures are handled around it, in the same way for every method.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ..epoch import EARLY_BINS
from ..training.state import TrainingState
from ..training.trials import TrainingTrials

VALENCE, MAGNITUDE, EARLY = 0, 1, 2
"""The rows of an array that holds all three scores."""


@dataclass(frozen=True)
class Fold:
    """One split of the calibration trials, for cross-validation."""

    state: TrainingState
    """It has summed the training trials only."""
    trials: TrainingTrials
    train: np.ndarray
    test: np.ndarray
    """`train` and `test` are indices into `trials`."""
    orders: np.ndarray
    """(orders, trials): the trial whose labels each trial is given. The first order is the true one."""
    early: bool
    """Whether the early score is needed."""


class Scorer(Protocol):
    """A method fitted to one person. Scores may have any scale, and rise with valence and with |RPE|."""

    @abstractmethod
    def scores(self, epoch: np.ndarray) -> tuple[float, float | None]:
        """Valence and magnitude from an epoch, (bins, channels) in µV. Magnitude is None if it was not learned."""

    @abstractmethod
    def early_score(self, epoch: np.ndarray) -> float:
        """Valence from an epoch that ends 260 ms after feedback."""

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """The float arrays that the model file keeps, from which `Method.restore` makes the same scorer."""

    def features(self) -> str | None:
        """What the valence score rests on, in a few words for the summary."""
        return None

    def learn(self, epoch: np.ndarray, labels: np.ndarray) -> None:
        """Take one more trial in a session that adapts. The `TrainingState` has already summed it.

        `labels` is one row of `TrainingTrials.labels`. This runs after every trial, so it must be quick.
        """

    def refit(self) -> Iterator[None]:
        """Do the slow part of adapting, when a session starts and now and then. Each `yield` waits for a trial."""
        return iter(())


@runtime_checkable
class Method(Protocol):
    """A way to fit a `Scorer`. A subclass must define `shapes`, `fit` and `restore`, and inherits the rest."""

    @abstractmethod
    def shapes(self, channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        """The shapes of `Scorer.to_arrays`, against which a model file is checked. A length of -1 may be anything."""

    @abstractmethod
    def fit(self, state: TrainingState, trials: TrainingTrials) -> Scorer:
        """Fit to the trials, which `state` has already summed."""

    @abstractmethod
    def restore(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> Scorer:
        """Make the scorer that gave these arrays."""

    def check(self, horizon: float) -> None:
        """Raise `InputError` if the method cannot answer this many seconds after feedback."""

    def takes_priors(self) -> bool:
        """Whether it uses the effects of earlier models, in `TrainingState.priors`."""
        return False

    def score_fold(self, fold: Fold) -> np.ndarray:
        """Scores of the test trials, (3, orders, test trials), from a fit to the training trials.

        A method that is too slow to fit for each shuffled order gives the first order only, as this default does.
        """
        scorer = self.fit(fold.state, fold.trials.subset(fold.train))
        rows = []
        for epoch in fold.trials.epochs[fold.test]:
            valence, magnitude = scorer.scores(epoch)
            early = scorer.early_score(epoch[:EARLY_BINS]) if fold.early else 0
            rows.append([valence, magnitude or 0, early])
        return np.transpose(rows)[:, None]
