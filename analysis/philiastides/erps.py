"""Average potentials by group of errors (Philiastides et al. 2010, figure 5)."""

from collections.abc import Sequence

import numpy as np

from ...common.channels import find_channels
from ..conditions import COMPARISONS, GROUPS, NEGATIVE, POSITIVE
from ..preprocessing.epochs import Epochs, at_times
from ..statistics import Numbers
from .components import Component, Key
from .discrimination import PEAKS

TIMES = np.round(np.arange(-0.2, 1.001, 0.005), 3)
CLUSTERS = {
    "early_valence": ("FC1", "FCz", "FC2", "C1", "Cz", "C2", "CP1", "CPz", "CP2"),
    "late_valence": ("P5", "P3", "P1", "PO5", "PO3", "POz"),
    "late_magnitude": ("FC1", "FCz", "FC2", "C1", "Cz", "C2"),
}


def erps(epochs: Epochs, groups: np.ndarray, found: dict[Key, Component]) -> Numbers:
    """At the paper's electrodes for each component; with none of them, at the strongest of its forward model."""
    sets = {group: (group,) for group in GROUPS} | {"negative": NEGATIVE, "positive": POSITIVE}
    clusters, baseline = {}, epochs.baseline()
    for peak, key in PEAKS.items():
        if key not in found:
            continue
        picks = find_channels(epochs.channels, CLUSTERS[peak]) or [int(np.abs(found[key].forward_model).argmax())]
        waves = epochs.data[:, picks].mean(axis=1) - baseline[:, picks].mean(axis=1, keepdims=True)
        waves = at_times(waves, epochs.zero + TIMES * epochs.rate)
        members = {name: np.isin(groups, included) for name, included in sets.items()}
        clusters[peak] = {
            "channels": [epochs.channels[pick] for pick in picks],
            "groups": {name: waves[chosen].mean(axis=0) for name, chosen in members.items() if chosen.any()},
            "differences": {
                name: waves[component.signs > 0].mean(axis=0) - waves[component.signs < 0].mean(axis=0)
                for (name, period), component in found.items()
                if period == key[1] and COMPARISONS[name].dimension == COMPARISONS[key[0]].dimension
            },
        }
    return clusters


def pool_erps(people: Sequence[Numbers]) -> Numbers:
    def mean(waves: Sequence[Numbers]) -> Numbers:
        names = dict.fromkeys(name for each in waves for name in each)
        return {name: np.mean([each[name] for each in waves if name in each], axis=0) for name in names}

    clusters = {
        peak: {
            "channels": list(dict.fromkeys(channel for cluster in each for channel in cluster["channels"])),
            "groups": mean([cluster["groups"] for cluster in each]),
            "differences": mean([cluster["differences"] for cluster in each]),
        }
        for peak in PEAKS
        if (each := [person[peak] for person in people if peak in person])
    }
    return {"times": TIMES, "clusters": clusters}
