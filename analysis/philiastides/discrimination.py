"""When the EEG tells the groups of errors apart: the Az curves, their thresholds and their peaks (figure 2A)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...common.progress import Progress
from ..conditions import COMPARISONS, GROUPS, UNSIZED
from ..preprocessing.epochs import Epochs
from ..statistics import Numbers, spans, standard_error
from ..unsupported import Unsupported
from .sweep import CENTRES, Filters, fit_sweep, score_sweep, threshold

MIN_TRIALS = 16
"""In each class of a comparison, which leaves eight in each half."""
RANGES = {"early": (0.18, 0.26), "late": (0.28, 0.38)}
"""Seconds in which peaks are sought: around the paper's 220 ms, and around its 300 and 320 ms."""
BEFORE_FEEDBACK = np.flatnonzero(CENTRES <= -0.05)
"""The windows that end well before feedback. What they decode, the feedback cannot have caused."""
SUMMIT = 3
"""A summit is the highest within this many windows on either side."""
PEAKS = {
    "early_valence": ("valence", "early"),
    "late_valence": ("valence", "late"),
    "late_magnitude": ("magnitude", "late"),
}
"""The comparison and the range of each of the paper's three components."""


@dataclass(frozen=True)
class Curve:
    """One person's result for one comparison."""

    az: np.ndarray
    """(windows,)."""
    null: np.ndarray
    """(draws, windows): Az less 0.5, with the labels shuffled."""
    trials: tuple[int, int]
    """In the lower and in the upper class."""


def windows_in(period: str) -> np.ndarray:
    """The windows whose centres lie in the early or the late range."""
    first, last = RANGES[period]
    return np.flatnonzero((first <= CENTRES) & (last >= CENTRES))


def class_sizes(name: str, groups: np.ndarray, stretch: np.ndarray) -> tuple[int, int]:
    """How many trials of each class share a stretch of time with the other class, and so can be compared."""
    signs = COMPARISONS[name].signs(groups)
    signs = signs[np.isin(stretch, np.intersect1d(stretch[signs < 0], stretch[signs > 0]))]
    return int((signs < 0).sum()), int((signs > 0).sum())


def too_few(names: Sequence[str], groups: np.ndarray) -> str:
    """Why these comparisons were left out."""
    labels = "; ".join(COMPARISONS[name].label.lower() for name in names)
    if alike := [valence for valence in UNSIZED if valence in groups and f"low_{valence}" not in groups]:
        return f"The {' and the '.join(alike)} errors do not differ in size, which leaves out: {labels}."
    return f"A comparison needs {MIN_TRIALS} usable trials on each side, which leaves out: {labels}."


def discriminate(
    epochs: Epochs, groups: np.ndarray, stretch: np.ndarray, threads: int, progress: Progress
) -> tuple[list[str], Filters]:
    """The names of the comparisons that have trials enough, and their spatial filters."""
    names = [name for name in COMPARISONS if min(class_sizes(name, groups, stretch)) >= MIN_TRIALS]
    if not names:
        counts = "{} negative and {} positive".format(*class_sizes("valence", groups, stretch))
        raise Unsupported(
            f"There are {counts} trials with usable EEG in stretches of time that hold both; "
            f"discrimination needs {MIN_TRIALS} of each."
        )
    present = tuple(group for group in (*GROUPS, *UNSIZED) if group in groups)
    signs = np.array([COMPARISONS[name].signs(present) for name in names])
    numbered = np.array([present.index(group) for group in groups])
    return names, fit_sweep(epochs.data, epochs.rate, numbered, signs, stretch, threads=threads, progress=progress)


def curves(
    epochs: Epochs, names: Sequence[str], filters: Filters, strata: Mapping[str, np.ndarray]
) -> dict[str, Curve]:
    """Each comparison's Az. `strata` says, for valence and for magnitude, which trials may be compared."""
    each = np.array([strata[COMPARISONS[name].dimension] for name in names])
    az, null = score_sweep(epochs.data, epochs.rate, filters, each)
    # About chance, half precision is exact to 0.0001, and a group's nulls stay small enough to send.
    null = (null - 0.5).astype(np.float16)
    sizes = [(int((classes < 0).sum()), int((classes > 0).sum())) for classes in filters.classes]
    return dict(zip(names, map(Curve, az.mean(axis=1, dtype=float), null, sizes), strict=True))


def pool_discrimination(people: Sequence[dict[str, Curve]]) -> Numbers:
    """The mean curves. Chance for a mean over people is the mean of one shuffle from each."""
    comparisons = {}
    for name, comparison in COMPARISONS.items():
        if not (each := [person[name] for person in people if name in person]):
            continue
        az, null = np.mean([curve.az for curve in each], axis=0), np.full(each[0].null.shape, 0.5)
        for person, curve in enumerate(each):
            # People with the same counts of trials got the same shuffles; reordering makes them independent.
            null += np.random.default_rng(person).permutation(curve.null).astype(float) / len(each)
        corrected = threshold(null, np.arange(len(CENTRES)))
        comparisons[name] = {
            "label": comparison.label,
            "people": len(each),
            "trials": np.sum([curve.trials for curve in each], axis=0),
            "az": az,
            "se": standard_error([curve.az for curve in each]),
            "threshold_uncorrected": threshold(null),
            "threshold": corrected,
            "significant_spans": spans(CENTRES, az > corrected),
            "highest": {"latency": CENTRES[az.argmax()], "az": az.max()},
            "peaks": {period: _peak(az, null, windows_in(period)) for period in RANGES},
            "before_feedback": _peak(az, null, BEFORE_FEEDBACK),
        }
    return {"latencies": CENTRES, "comparisons": comparisons}


def peaks(discrimination: Numbers | None) -> Numbers:
    """The paper's three components. None for one whose comparison could not be made."""
    made = discrimination["comparisons"] if discrimination else {}
    return {peak: made[name]["peaks"][period] if name in made else None for peak, (name, period) in PEAKS.items()}


def _peak(az: np.ndarray, null: np.ndarray, searched: np.ndarray) -> Numbers:
    """The highest summit that passes the threshold, or else the highest point, which may be a neighbour's flank."""
    limit, summit = threshold(null, searched), az == maximum_filter1d(az, 2 * SUMMIT + 1)
    passing = searched[summit[searched] & (az[searched] > limit)]
    candidates = passing if len(passing) else searched
    best = candidates[az[candidates].argmax()]
    return {
        "latency": CENTRES[best],
        "az": az[best],
        "threshold": limit,
        "significant": az[best] > limit,
        "p": (1 + (null[:, searched].max(axis=1) >= az[best]).sum()) / (1 + len(null)),
        "on_slope": not summit[best],
    }
