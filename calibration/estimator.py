"""The decoder as a scikit-learn classifier, for comparisons on epochs that are already cut."""

from collections.abc import Sequence
from typing import Any, Self

import mne
import numpy as np
from scipy.interpolate import make_interp_spline
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ..common.errors import InputError
from ..decoders.decoder import Decoder
from ..decoders.epoch import BASELINE, DEFAULT_HORIZON, STEP, LabelledEpoch, Prediction, bin_count
from .training import checked_horizon, train

LARGEST_SD_IN_VOLTS = 0.01
"""EEG has an SD far below this in volts and far above it in microvolts, which tells the unit of an array."""


class RewardDecoder(ClassifierMixin, BaseEstimator):
    """Tells positive from negative feedback. Of the two labels, the greater is taken as the positive one.

    `X` is MNE Epochs, or an array (trials, channels, times) in volts or microvolts that `sfreq`, `tmin` and
    `ch_names` describe. Feedback is at time 0. A trial with an artifact gets the base rate.
    After `fit`, `quality_` holds the same summary as `rewp calibrate` prints.

    >>> wins, times = np.arange(60) % 2, np.arange(-20, 50) / 100
    >>> X = np.random.default_rng(0).normal(0, 5, (60, 2, 70))
    >>> X += 10 * wins[:, None, None] * np.exp(-((times - 0.3) / 0.05) ** 2)
    >>> RewardDecoder(sfreq=100, ch_names=["FCz", "Cz"]).fit(X[:40], wins[:40]).score(X[40:], wins[40:]) > 0.8
    True
    """

    def __init__(
        self,
        *,
        sfreq: float | None = None,
        tmin: float = -BASELINE,
        ch_names: Sequence[str] | None = None,
        method: str = "default",
        horizon: float = DEFAULT_HORIZON,
    ) -> None:
        self.sfreq, self.tmin, self.ch_names, self.method, self.horizon = sfreq, tmin, ch_names, method, horizon

    def fit(self, X: Any, y: Any, abs_rpe: Any = None) -> Self:
        """With each trial's |RPE|, from 0 to 1, it learns magnitude too."""
        horizon = checked_horizon(self.method, self.horizon, ())
        channels, epochs, wholes = self._binned(X, horizon)
        check_consistent_length(epochs, y, abs_rpe)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise InputError(f"`y` has {len(self.classes_)} classes. Give two: losses and wins.")
        sizes = np.full(len(epochs), np.nan) if abs_rpe is None else np.asarray(abs_rpe, float)
        if ((sizes < 0) | (sizes > 1)).any():
            raise InputError("`abs_rpe` must be from 0 to 1. Give |RPE| divided by the range of the rewards.")
        labelled = [
            LabelledEpoch(epoch, whole, bool(label == self.classes_[1]), None if np.isnan(size) else float(size))
            for epoch, whole, label, size in zip(epochs, wholes, y, sizes, strict=True)
        ]
        self._model = train(labelled, channels, method=self.method, horizon=horizon)
        self.quality_ = self._model.quality
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        readings, base_rate = self._read(X), self.quality_.base_rate
        positive = np.array([each.valence.p_positive if each.valence else base_rate for each in readings], float)
        return np.column_stack([1 - positive, positive])

    def decision_function(self, X: Any) -> np.ndarray:
        return np.diff(np.log(self.predict_proba(X)))[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_magnitude(self, X: Any) -> np.ndarray:
        """|RPE|. NaN for a trial with an artifact, and for all if `fit` was given no sizes."""
        return np.array([each.magnitude.abs_rpe if each.magnitude else np.nan for each in self._read(X)])

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.classifier_tags.multi_class = False
        return tags

    def _read(self, X: Any) -> list[Prediction]:
        check_is_fitted(self)
        channels, epochs, _ = self._binned(X, self._model.horizon)
        return list(map(Decoder(channels, self._model).read, epochs))

    def _binned(self, X: Any, horizon: float) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The channels, the decoder's epochs, and all the bins that `X` covers, from which the noise is learned."""
        data, channels, rate, start = self._unpacked(X)
        edges = (start + (np.arange(data.shape[2] + 1) - 0.5) / rate + BASELINE) / STEP
        first, last = int(np.ceil(edges[0] - 0.5)), int(np.floor(edges[-1] + 0.5))
        if first > bin_count(0) or last < bin_count(horizon):
            span = f"{start:g} to {start + (data.shape[2] - 1) / rate:g} s"
            raise InputError(f"The epochs run from {span}, and must cover 0 to {horizon:g} s. Cut longer ones.")
        sums = np.pad(np.nan_to_num(data - data[..., :1]).cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        wholes = np.diff(make_interp_spline(edges, sums, k=1, axis=2)(np.arange(first, last + 1))).mT / (STEP * rate)
        epochs = wholes[:, np.maximum(np.arange(bin_count(horizon)) - first, 0)]
        level = np.where(np.isnan(data.mT).any(axis=1, keepdims=True), np.nan, epochs.mean(axis=1, keepdims=True))
        return channels, epochs - level, wholes - level

    def _unpacked(self, X: Any) -> tuple[np.ndarray, list[str], float, float]:
        """Microvolts, names, rate and start. Cross-validation hands Epochs over as a list of single ones."""
        parts = [X] if isinstance(X, mne.BaseEpochs) else X
        if len(parts) and isinstance(first := parts[0], mne.BaseEpochs):
            picks = mne.pick_types(first.info, eeg=True)
            if not len(picks):
                raise InputError("The epochs have no good channel of the type `eeg`. Set their channel types.")
            data = np.concatenate([part.get_data(picks, verbose="error") for part in parts])
            return 1e6 * data, [first.ch_names[at] for at in picks], first.info["sfreq"], first.tmin
        data = np.asarray(X, float)
        if data.ndim != 3 or not data.size or not self.sfreq:
            raise InputError("Give MNE Epochs, or an array (trials, channels, times) and its `sfreq`.")
        channels = [f"#{at + 1}" for at in range(data.shape[1])] if self.ch_names is None else list(self.ch_names)
        if len(channels) != data.shape[1]:
            raise InputError(f"`ch_names` has {len(channels)} names, and the array {data.shape[1]} channels.")
        in_volts = np.nanmedian(data.std(axis=2)) < LARGEST_SD_IN_VOLTS
        return data * 1e6 if in_volts else data, channels, self.sfreq, self.tmin
