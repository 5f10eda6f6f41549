"""Any scikit-learn classifier, such as a pyRiemann pipeline, as a decoding method.

The classifier is cloned and fitted three times: for valence, for |RPE| above its median, and for early valence.
A fitted classifier could only be saved as a pickle, so the model file keeps the epochs, and loading fits again.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.special import logit
from sklearn.base import clone

from ...common.errors import InputError
from ..epoch import EARLY_BINS, bin_count
from ..training.state import MEMORY, TrainingState
from ..training.trials import TrainingTrials
from .protocol import Fold, Method, Scorer

_UNKNOWN = -1.0
"""Stands for a missing label in the model file, which holds no NaN."""
_SUREST = 1e-6
"""Probabilities are kept this far from 0 and 1, so that their log odds are finite."""


class PipelineMethod(Method):
    """`plug_in` is a classifier, or a function that returns one. A parameter `channels` is given the channel names."""

    def __init__(self, name: str, plug_in: Any) -> None:
        self.name = name
        self._plug_in = plug_in

    def shapes(self, channels: int, bins: int) -> dict[str, tuple[int, ...]]:
        return {"epochs": (-1, bins, channels), "labels": (-1, 2)}

    def fit(self, state: TrainingState, trials: TrainingTrials) -> Scorer:
        return PipelineScorer(self, state, trials.epochs, trials.labels)

    def restore(self, state: TrainingState, arrays: Mapping[str, np.ndarray]) -> Scorer:
        epochs, labels = arrays["epochs"], arrays["labels"]
        if len(epochs) != len(labels) or not len(labels):
            raise InputError("This model is damaged: its trials are missing. Use another copy, or calibrate again.")
        return PipelineScorer(self, state, epochs, np.where(labels == _UNKNOWN, np.nan, labels))

    def score_fold(self, fold: Fold) -> np.ndarray:
        """Scores all the test trials in one call, which is much quicker than one at a time."""
        epochs, labels = fold.trials.epochs, fold.trials.labels[fold.train]
        scores = np.zeros((3, 1, len(fold.test)))
        for row, (column, bins) in enumerate([(0, None), (1, None), (0, EARLY_BINS)][: 2 + fold.early]):
            classifier = Classifier(self, fold.state, epochs[fold.train, :bins], labels[:, column])
            scores[row] = classifier.scores(epochs[fold.test, :bins])
        return scores

    def new_classifier(self, channels: list[str]) -> Any:
        """An unfitted classifier. Its random steps are seeded, so that a model gives the same scores at each load."""
        classifier = self._plug_in
        if inspect.isclass(classifier) or not hasattr(classifier, "fit"):
            wants_names = "channels" in inspect.signature(classifier).parameters
            classifier = self._plug_in(channels=channels) if wants_names else self._plug_in()
        fresh: Any = clone(classifier)
        unseeded = [key for key, value in fresh.get_params().items() if "random_state" in key and value is None]
        return fresh.set_params(**dict.fromkeys(unseeded, 0))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report an exception as the plug-in's, since its author must mend it."""
        try:
            yield
        except Exception as error:
            raise InputError(
                f"The decoding method {self.name!r} failed with {type(error).__name__}: {error}. It must be a "
                "scikit-learn classifier of (trials, channels, times) with `decision_function` or `predict_proba`."
            ) from error


class Classifier:
    """One fit of the plug-in to one label. If the labels hold a single class, it is not fitted and scores 0."""

    def __init__(self, method: PipelineMethod, state: TrainingState, epochs: np.ndarray, labels: np.ndarray) -> None:
        self._method = method
        self._projection, channels = _full_rank_projection(state)
        self._flat = False
        known = ~np.isnan(labels)
        self.fitted = len(np.unique(labels[known])) == 2
        if not self.fitted:
            return
        with method.blamed():
            self._estimator = method.new_classifier(channels)
            self._fit(epochs[known], labels[known].astype(int))
            self._decide = _decision_function(self._estimator)

    def scores(self, epochs: np.ndarray) -> np.ndarray:
        """(trials,) from (trials, bins, channels)."""
        if not self.fitted:
            return np.zeros(len(epochs))
        with self._method.blamed():
            return np.asarray_chkfinite(self._decide(self._input(epochs)), float).reshape(len(epochs))

    def _fit(self, epochs: np.ndarray, labels: np.ndarray) -> None:
        try:
            self._estimator.fit(self._input(epochs), labels)
        except ValueError as error:
            # scikit-learn's own estimators take one row for each trial, and refuse more dimensions in these words.
            if "dim 3" not in str(error):
                raise
            self._flat = True
            self._estimator.fit(self._input(epochs), labels)

    def _input(self, epochs: np.ndarray) -> np.ndarray:
        """Baseline-corrected epochs in the layout of MNE and pyRiemann, (trials, channels, times)."""
        projected = epochs @ self._projection
        corrected = (projected - projected[:, : bin_count(0)].mean(axis=1, keepdims=True)).mT
        return corrected.reshape(len(epochs), -1) if self._flat else corrected


class PipelineScorer(Scorer):
    """It keeps the last `MEMORY` trials, and in a session that adapts it is fitted to them again now and then."""

    def __init__(self, method: PipelineMethod, state: TrainingState, epochs: np.ndarray, labels: np.ndarray) -> None:
        self._method = method
        self._state = state
        self._epochs = list(epochs[-MEMORY:].astype(np.float32))
        self._labels = list(labels[-MEMORY:])
        self._outdated = True
        for _ in self.refit():
            pass

    def scores(self, epoch: np.ndarray) -> tuple[float, float | None]:
        valence = self._valence.scores(epoch[None]).item()
        return valence, self._magnitude.scores(epoch[None]).item() if self._magnitude.fitted else None

    def early_score(self, epoch: np.ndarray) -> float:
        return self._early.scores(epoch[None]).item()

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"epochs": np.array(self._epochs), "labels": np.nan_to_num(self._labels, nan=_UNKNOWN)}

    def learn(self, epoch: np.ndarray, labels: np.ndarray) -> None:
        self._epochs = [*self._epochs, epoch.astype(np.float32)][-MEMORY:]
        self._labels = [*self._labels, labels][-MEMORY:]
        self._outdated = True

    def refit(self) -> Iterator[None]:
        if not self._outdated:
            return
        self._outdated = False
        epochs, labels = np.array(self._epochs), np.array(self._labels)
        self._valence = Classifier(self._method, self._state, epochs, labels[:, 0])
        yield
        self._magnitude = Classifier(self._method, self._state, epochs, labels[:, 1])
        yield
        self._early = Classifier(self._method, self._state, epochs[:, :EARLY_BINS], labels[:, 0])
        yield


def _full_rank_projection(state: TrainingState) -> tuple[np.ndarray, list[str]]:
    """The matrix, (channels, kept channels), that removes the reference and the eyes, and the kept channels' names.

    Each removal costs one dimension, and Riemannian methods need covariances of full rank. So one channel is dropped
    for each: those on which the removed topographies are strongest.
    """
    montage = state.montage
    nuisances = montage.nuisances(state.eyes).astype(float)
    dropped = qr(nuisances.T, pivoting=True)[-1][: nuisances.shape[1]] if nuisances.size else []
    kept = [at for at in range(montage.size) if at not in dropped]
    return (np.eye(montage.size) - nuisances @ nuisances.T)[:, kept], [montage.names[at] for at in kept]


def _decision_function(estimator: Any) -> Callable[[np.ndarray], np.ndarray]:
    if hasattr(estimator, "decision_function"):
        return estimator.decision_function
    predict = estimator.predict_proba
    return lambda epochs: logit(np.clip(predict(epochs)[:, 1], _SUREST, 1 - _SUREST))
