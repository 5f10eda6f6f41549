"""Average potentials by group of errors (Philiastides et al. 2010, figure 5)."""

from collections.abc import Sequence

import numpy as np

from ...common.channels import find_channels, positions
from ..conditions import COMPARISONS, GROUPS, NEGATIVE, POSITIVE
from ..preprocessing.epochs import Epochs, at_times
from ..statistics import Numbers, mean_and_error, standard_error
from .discrimination import PEAKS

TIMES = np.round(np.arange(-0.2, 1.001, 0.005), 3)
CLUSTERS = {
    "early_valence": ("FC1", "FCz", "FC2", "C1", "Cz", "C2", "CP1", "CPz", "CP2"),
    "late_valence": ("P5", "P3", "P1", "PO5", "PO3", "POz"),
    "late_magnitude": ("FC1", "FCz", "FC2", "C1", "Cz", "C2"),
}
"""The paper's electrodes for each component."""
SETS = {group: (group,) for group in GROUPS} | {"negative": NEGATIVE, "positive": POSITIVE}
PARTS = ("groups", "differences")


def erps(epochs: Epochs, groups: np.ndarray, comparisons: Sequence[str]) -> Numbers:
    """For each component, the mean wave and its standard error for each group and for each comparison's difference."""
    clusters, baseline = {}, epochs.baseline()
    for peak, (main, _) in PEAKS.items():
        if main not in comparisons:
            continue
        picks = _nearest(epochs.channels, CLUSTERS[peak])
        weights = np.bincount(picks, minlength=len(epochs.channels)).astype(np.float32) / len(picks)
        waves = at_times(weights @ epochs.data - (baseline @ weights)[:, None], epochs.zero + TIMES * epochs.rate)
        members = {name: np.isin(groups, included) for name, included in SETS.items()}
        differences = {}
        for name in (name for name in comparisons if COMPARISONS[name].dimension == main):
            lower, upper = (_average(waves[COMPARISONS[name].signs(groups) == sign]) for sign in (-1, 1))
            differences[name] = upper[0] - lower[0], np.hypot(upper[1], lower[1])
        clusters[peak] = {
            "channels": [epochs.channels[pick] for pick in picks],
            "groups": {name: _average(waves[chosen]) for name, chosen in members.items() if chosen.any()},
            "differences": differences,
        }
    return clusters


def pool_erps(people: Sequence[Numbers]) -> Numbers:
    """Grand averages. Standard errors are across people, or across trials for one person."""
    clusters = {}
    for peak in PEAKS:
        if not (each := [person[peak] for person in people if peak in person]):
            continue
        clusters[peak] = {"channels": list(dict.fromkeys(name for own in each for name in own["channels"]))}
        for part in PARTS:
            names = dict.fromkeys(name for own in each for name in own[part])
            pooled = {name: mean_and_error([own[part][name] for own in each if name in own[part]]) for name in names}
            clusters[peak][part] = {name: mean for name, (mean, _) in pooled.items()}
            clusters[peak][f"{part}_se"] = {name: error for name, (_, error) in pooled.items()}
    return {"times": TIMES, "clusters": clusters}


def _average(waves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return waves.mean(axis=0, dtype=float), standard_error(waves)


def _nearest(channels: list[str], cluster: Sequence[str]) -> list[int]:
    """The cluster's electrodes that were recorded, or else the nearest one, or all if none has a position.

    The choice must not look at the EEG: the channel with the largest effect would show one even in noise.
    """
    if picks := find_channels(channels, cluster):
        return picks
    distances = np.linalg.norm(positions(channels) - positions(cluster).mean(axis=0), axis=1)
    return list(range(len(channels))) if np.isnan(distances).all() else [int(np.nanargmin(distances))]
