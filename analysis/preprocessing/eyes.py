"""Blinks and saccades: their components (Parra et al. 2003, in Philiastides 2010), and whether they follow outcomes."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, stats

from ...common.channels import NEAR_EYES, above_eyes, find_channels
from ..statistics import Numbers
from .epochs import Epochs

SMOOTHING = 0.05
MIN_BLINK, BLINK_SPREADS = 30.0, 5.0
"""A blink is above both: µV, and robust standard deviations."""
MIN_BLINKS = 5
MAX_COMPONENTS = 3
"""Blinks, and saccades along two axes."""
CHANNELS_PER_COMPONENT = 4
"""Every component takes some of the brain's signal with it, and the more so the fewer the channels."""
CUED_EXCESS = 2.0
"""A cued component has this many times the variance that its direction has in a usual trial."""
MEASURED = (0.15, 0.4)
"""The time after feedback on which the report's findings rest."""


def find_blinks(epochs: Epochs) -> np.ndarray | None:
    """(trials, time): true during a blink. None without a channel above the eyes."""
    if not (above := above_eyes(epochs.channels)):
        return None
    trace = _smoothed(epochs.data[:, above].mean(axis=1), epochs.rate)
    size = np.abs(trace - np.median(trace, axis=1, keepdims=True))
    return size > max(MIN_BLINK, BLINK_SPREADS * 1.4826 * float(np.median(size)))


def ocular_components(epochs: Epochs, blinks: np.ndarray | None, cued: np.ndarray | None) -> np.ndarray:
    """Orthonormal (channels, up to 3). `cued` is an eye run, (channels, samples).

    The task's own blinks come first: an eye run's components mix blinks with vertical saccades, and leave some of both.
    """
    blink = _blink_component(epochs, blinks)
    if cued is None:
        return blink
    count = min(MAX_COMPONENTS, len(cued) // CHANNELS_PER_COMPONENT) - blink.shape[1]
    return np.hstack([blink, _cued_components(cued - blink @ (blink.T @ cued), epochs, count)])


def _blink_component(epochs: Epochs, blinks: np.ndarray | None) -> np.ndarray:
    """(channels, 0 or 1): the first principal component of the task's own blinks."""
    none = np.empty((len(epochs.channels), 0))
    if blinks is None or len(none) < CHANNELS_PER_COMPONENT:
        return none
    shapes = [
        epoch[:, during].mean(axis=1) - epoch[:, ~during].mean(axis=1)
        for epoch, during in zip(epochs.data, blinks, strict=True)
        if 0 < during.mean() < 1
    ]
    if len(shapes) < MIN_BLINKS:
        return none
    # At equal lengths, one huge artefact cannot outvote the blinks.
    shapes = np.array(shapes, float) / np.linalg.norm(shapes, axis=1, keepdims=True)
    first = np.linalg.svd(shapes, full_matrices=False)[2][:1].T
    return first if _peaks_above_eyes(first[:, 0], epochs.channels) else none


def _cued_components(cued: np.ndarray, epochs: Epochs, count: int) -> np.ndarray:
    """Of an eye run's first principal components, those that the task has far less of."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(_smoothed(cued, epochs.rate))))
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    in_task = _smoothed(axes.T.astype(np.float32) @ epochs.data, epochs.rate)
    return axes[:, variances > CUED_EXCESS * np.quantile(np.mean(in_task**2, axis=2), 0.25, axis=0)]


def blinks_by_outcome(blinked: np.ndarray, positive: np.ndarray) -> Numbers | None:
    """The share of trials with a blink after each valence. No correction is exact, so a difference is a warning."""
    sides = [blinked[positive == sign] for sign in (0, 1)]
    if not all(map(len, sides)):
        return None
    p = stats.fisher_exact([[side.sum(), (~side).sum()] for side in sides]).pvalue  # pyright: ignore[reportAttributeAccessIssue]
    return {"negative": sides[0].mean(), "positive": sides[1].mean(), "p": p, "differ": p < 0.01}


def _smoothed(signal: np.ndarray, rate: float) -> np.ndarray:
    return ndimage.uniform_filter1d(signal, max(1, round(SMOOTHING * rate)), axis=-1)


def _peaks_above_eyes(pattern: np.ndarray, channels: Sequence[str]) -> bool:
    return np.abs(pattern - np.median(pattern)).argmax() in find_channels(channels, NEAR_EYES)
