"""Finding blinks and saccades to project out (Parra et al. 2003), and whether blinks follow the outcome."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, stats

from ...calibration.eye_run import CHANNELS_PER_COMPONENT, MOST_COMPONENTS, EyeRun
from ...common.channels import NEAR_EYES, above_eyes, find_channels
from ...decoders.montage import Montage
from ...streams.runs import Run
from ..statistics import Numbers
from .epochs import Epochs
from .screening import MAD_TO_SD

SMOOTHING = 0.05
"""Seconds of a running mean, which keeps a blink and loses alpha and muscle."""
MIN_BLINK, BLINK_SPREADS = 30.0, 5.0
"""A blink is larger than this many microvolts, and than this many robust standard deviations."""
MIN_BLINKS = 5
"""Fewer would give a topography that is mostly the EEG of those trials."""
LEAST_NEW = 0.2
"""A cued topography counts if this much of its length remains beside the task's blinks."""
MEASURED = (0.15, 0.4)
"""The seconds after feedback on which the report's findings rest."""
BLINK_ALPHA = 0.01


def find_blinks(epochs: Epochs) -> np.ndarray | None:
    """(trials, time): true during a blink. None without a channel above the eyes."""
    if not (above := above_eyes(epochs.channels)):
        return None
    trace = _smoothed(epochs.data[:, above].mean(axis=1), epochs.rate)
    size = np.abs(trace - np.median(trace, axis=1, keepdims=True))
    return size > max(MIN_BLINK, BLINK_SPREADS * MAD_TO_SD * float(np.median(size)))


def cued_topographies(eyes: Run, good: list[int]) -> np.ndarray:
    """(good channels, up to 3): the topographies of cued blinks and saccades, as calibration finds them."""
    return EyeRun.read(eyes, eyes.channels).pick(good).components(Montage([eyes.channels[at] for at in good])).T


def ocular_components(epochs: Epochs, blinks: np.ndarray | None, cued: np.ndarray | None) -> np.ndarray:
    """The topographies to project out, as orthonormal (channels, up to 3). `cued` are an eye run's, (channels, n).

    The task's own blinks come first: an eye run's components mix blinks with vertical saccades, and leave some of both.
    """
    blink = _blink_component(epochs, blinks)
    if cued is None:
        return blink
    count = min(MOST_COMPONENTS, len(cued) // CHANNELS_PER_COMPONENT) - blink.shape[1]
    axes, lengths, _ = np.linalg.svd(cued - blink @ (blink.T @ cued), full_matrices=False)
    return np.hstack([blink, axes[:, lengths > LEAST_NEW][:, :count]])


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


def blinks_by_outcome(blinked: np.ndarray, positive: np.ndarray) -> Numbers | None:
    """The share of trials with a blink after each valence. No correction is exact, so a difference is a warning."""
    sides = [blinked[positive == sign] for sign in (0, 1)]
    if not all(map(len, sides)):
        return None
    p = stats.fisher_exact([[side.sum(), (~side).sum()] for side in sides]).pvalue  # pyright: ignore[reportAttributeAccessIssue]
    return {"negative": sides[0].mean(), "positive": sides[1].mean(), "p": p, "differ": p < BLINK_ALPHA}


def _smoothed(signal: np.ndarray, rate: float) -> np.ndarray:
    return ndimage.uniform_filter1d(signal, max(1, round(SMOOTHING * rate)), axis=-1)


def _peaks_above_eyes(pattern: np.ndarray, channels: Sequence[str]) -> bool:
    return np.abs(pattern - np.median(pattern)).argmax() in find_channels(channels, NEAR_EYES)
