"""The clean, labelled trials of a calibration, as a decoding method is given them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .statistics import SufficientStatistics


@dataclass(frozen=True)
class TrainingTrials:
    """Trials in the order of their recording. Every field has one entry for each trial."""

    epochs: np.ndarray
    """(trials, bins, channels) in microvolts."""
    design: np.ndarray
    """(trials, REGRESSORS): each trial's `regressors`."""
    weights: np.ndarray
    """From 0 to 1. An unusually loud trial counts for less."""
    sizes: np.ndarray
    """|RPE| in units of the reward range, or NaN."""
    backgrounds: list[tuple[np.ndarray, float]]
    """The prewhitened continuous EEG that leads up to each trial, with its weight."""
    rt: np.ndarray
    """The response time in seconds, or NaN."""
    blocks: np.ndarray
    """A number that changes with each block or run."""

    @property
    def positive(self) -> np.ndarray:
        return self.design[:, 1] > 0

    @property
    def labels(self) -> np.ndarray:
        """(trials, 2): whether valence was positive, and whether |RPE| was above its median, or NaN."""
        return np.column_stack([self.positive, above_median(self.sizes)])

    def subset(self, chosen: np.ndarray) -> Self:
        """The trials at these indices."""
        arrays = {name: column[chosen] for name, column in vars(self).items() if isinstance(column, np.ndarray)}
        return replace(self, backgrounds=[self.backgrounds[at] for at in chosen], **arrays)

    def sums(self, chosen: np.ndarray) -> SufficientStatistics:
        """The sums over the trials at these indices."""
        sums = SufficientStatistics.empty(self.epochs.shape[2], self.epochs.shape[1])
        sums.add_trials(self.epochs[chosen], self.design[chosen], self.weights[chosen])
        for index in chosen:
            sums.add_background(*self.backgrounds[index])
        return sums


def above_median(sizes: np.ndarray) -> np.ndarray:
    """For each |RPE|, 1 if it is above their median, 0 if not, and NaN if it is unknown."""
    known = ~np.isnan(sizes)
    middle = np.median(sizes[known]) if known.any() else 0
    # Where most sizes are the largest one, none is above the median.
    high = sizes > middle if (sizes > middle).any() else sizes >= middle
    return np.where(known, high, np.nan)
