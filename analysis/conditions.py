"""How the papers sort trials: by the sign and size of the prediction error, and by how often a word was seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

GROUPS = ("high_negative", "low_negative", "low_positive", "high_positive")
"""The four groups of prediction errors in Philiastides 2010."""
UNSIZED = ("negative", "positive")
"""The groups of trials whose error has a sign but no size."""
NEGATIVE, POSITIVE = (*GROUPS[:2], "negative"), (*GROUPS[2:], "positive")
REPEATS = 5
"""Williams 2019 follows each word through this many trials."""


@dataclass(frozen=True)
class Comparison:
    """Two sets of groups that a spatial filter is to tell apart."""

    label: str
    dimension: Literal["valence", "magnitude"]
    lower: tuple[str, ...]
    """The groups that the component maps to negative values."""
    upper: tuple[str, ...]

    def signs(self, groups: np.ndarray | tuple[str, ...]) -> np.ndarray:
        """The class of each group: -1, +1, or 0 if it takes no part."""
        return np.isin(groups, self.upper).astype(int) - np.isin(groups, self.lower)


COMPARISONS = {
    "valence_high": Comparison("High negative v high positive", "valence", GROUPS[:1], GROUPS[3:]),
    "valence_low": Comparison("Low negative v low positive", "valence", GROUPS[1:2], GROUPS[2:3]),
    "valence": Comparison("All negative v all positive", "valence", NEGATIVE, POSITIVE),
    "magnitude_negative": Comparison("Low v high negative", "magnitude", GROUPS[1:2], GROUPS[:1]),
    "magnitude_positive": Comparison("Low v high positive", "magnitude", GROUPS[2:3], GROUPS[3:]),
    "magnitude": Comparison("All low v all high", "magnitude", GROUPS[1:3], GROUPS[::3]),
}


def error_groups(positive: np.ndarray, abs_rpe: np.ndarray) -> np.ndarray:
    """Each trial's group: split by valence, then at the median size within each. Empty if the valence is unknown."""
    groups = np.full(len(positive), "", dtype=object)
    for sign, valence in enumerate(UNSIZED):
        groups[positive == sign] = valence
        sized = np.flatnonzero((positive == sign) & np.isfinite(abs_rpe))
        if len(sized) and np.ptp(abs_rpe[sized]) > 1e-6:
            # Ties fall at random: in the order of the trials, they would turn "high" into "late".
            shuffled = np.random.default_rng(0).permutation(sized)
            low, high = np.array_split(shuffled[np.argsort(abs_rpe[shuffled], kind="stable")], 2)
            groups[low], groups[high] = f"low_{valence}", f"high_{valence}"
    return groups


def showings(trials: pd.DataFrame, counted: np.ndarray) -> np.ndarray:
    """Which of its word's counted trials each one is, from 1. NaN for the others, and without a stimulus."""
    chosen = trials[counted & trials["stimulus"].notna()]
    return (chosen.groupby(["block", "stimulus"]).cumcount() + 1).reindex(trials.index).to_numpy(float)


def blocks(trials: pd.DataFrame) -> np.ndarray:
    """A number for each trial that rises with each new block or run."""
    return trials.groupby(["run", "block"], sort=False).ngroup().to_numpy()


def column(trials: pd.DataFrame, name: str) -> np.ndarray:
    """A numeric column, NaN where it is empty."""
    return trials[name].to_numpy(dtype=float, na_value=np.nan)
