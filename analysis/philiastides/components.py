"""The discriminating components: held-out amplitudes, scalp maps (equation 4) and single-trial maps (figure 3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...common.channels import electrode, positions
from ..conditions import COMPARISONS
from ..preprocessing.epochs import Epochs, at_times
from ..statistics import Numbers, mean_known
from ..unsupported import Unsupported
from .discrimination import PEAKS, windows_in
from .sweep import SPAN, Filters, window_edges

MAP_TIMES = np.round(np.arange(0, 1.001, 0.005), 3)
MAP_ROWS = 400
"""A single-trial map has at most this many rows, which is more than it has pixels. Further trials are averaged."""
MIN_MAP_CHANNELS = 6
"""With fewer, a scalp map would be mostly interpolation."""

Key = tuple[str, str]
"""A comparison, and the early or the late range."""


@dataclass(frozen=True)
class Component:
    """One comparison's spatial filter at its best time in one range, and what it gives on each trial."""

    signs: np.ndarray
    """The class of each trial: -1, +1, or 0 outside the comparison."""
    amplitudes: np.ndarray
    """(folds, trials) in standard deviations. NaN but for the fold's held-out trials."""
    filters: np.ndarray
    """(folds, channels), scaled to give those amplitudes."""
    forward_model: np.ndarray
    """(channels,), of unit length."""

    @property
    def held_out(self) -> np.ndarray:
        """(trials,): each trial's mean amplitude over the folds that held it out. NaN outside the comparison."""
        return mean_known(self.amplitudes)


def components(epochs: Epochs, names: Sequence[str], swept: Filters) -> dict[Key, Component]:
    """The nine components of figure 2B. A fold takes the window that best fits its training trials, not its test."""
    edges, found = window_edges(epochs.rate), {}
    for name, signs, weights, fits in zip(names, swept.classes, swept.weights, swept.training_fit, strict=True):
        for period in ("early", "late") if COMPARISONS[name].dimension == "valence" else ("late",):
            searched, folds = windows_in(period), []
            for fold, best in enumerate(searched[fits[:, searched].argmax(axis=1)]):
                window = epochs.data[:, :, edges[best] : edges[best + SPAN]]
                folds.append(_fold(window, weights[fold, best], signs != 0, swept.tested[fold]))
            amplitudes, filters, models = map(np.array, zip(*folds, strict=True))
            found[name, period] = Component(signs, amplitudes, filters, _unit(models.mean(axis=0)))
    return found


def _fold(window: np.ndarray, weights: np.ndarray, compared: np.ndarray, tested: np.ndarray) -> tuple[np.ndarray, ...]:
    """One fold's amplitudes, scaled filter and forward model. `window` is (trials, channels, samples)."""
    output = weights @ window
    output = (output - output[compared].mean()) * compared[:, None]
    model = (window @ output[:, :, None]).sum(axis=0)[:, 0] / (np.sum(output**2) + 1e-30)
    amplitude = output.mean(axis=1)
    spread = amplitude[compared & tested].std() + 1e-30
    return np.where(compared & tested, amplitude / spread, np.nan), weights / spread, _unit(model)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) + 1e-30)


def scalp_maps(epochs: Epochs, found: dict[Key, Component]) -> dict[Key, dict[str, float]]:
    """Each component's forward model, by channel."""
    placed = len(np.unique(np.nan_to_num(positions([*epochs.channels, ""])), axis=0)) - 1
    if placed < MIN_MAP_CHANNELS:
        raise Unsupported(
            f"{placed} usable channels have names from the 10-05 system; a scalp map needs {MIN_MAP_CHANNELS}."
        )
    return {key: dict(zip(epochs.channels, each.forward_model.tolist(), strict=True)) for key, each in found.items()}


def pool_scalp_maps(people: Sequence[dict[Key, dict[str, float]]]) -> Numbers:
    """The mean forward models by comparison, range and electrode, each over the people who have it."""
    pooled: Numbers = {}
    for name, period in dict.fromkeys(key for person in people for key in person):
        values: dict[str, tuple[str, list[float]]] = {}
        for person in people:
            for channel, value in person.get((name, period), {}).items():
                values.setdefault(electrode(channel), (channel, []))[1].append(value)
        pooled.setdefault(name, {})[period] = {channel: np.mean(each) for channel, each in values.values()}
    return pooled


def trial_maps(epochs: Epochs, found: dict[Key, Component], abs_rpe: np.ndarray) -> dict[str, list[np.ndarray]]:
    """For each of the three components, its lower and its upper class as (trials by rising |RPE|, `MAP_TIMES`).

    A trial is seen through the filters of the folds that held it out, less the mean of the other class.
    """
    maps = {}
    order = np.argsort(abs_rpe, kind="stable")
    for peak, key in PEAKS.items():
        if component := found.get(key):
            held_out = np.isfinite(component.amplitudes).T
            filters = held_out @ component.filters / np.maximum(held_out.sum(axis=1, keepdims=True), 1)
            courses = (filters.astype(np.float32)[:, None, :] @ epochs.data)[:, 0]
            courses = at_times(courses, epochs.zero + MAP_TIMES * epochs.rate)[order]
            lower, upper = (courses[component.signs[order] == sign] for sign in (-1, 1))
            sides = lower - upper.mean(axis=0), upper - lower.mean(axis=0)
            maps[peak] = [_in_rows(side, min(len(side), MAP_ROWS)) for side in sides]
    return maps


def _in_rows(trials: np.ndarray, rows: int) -> np.ndarray:
    return np.array([part.mean(axis=0) for part in np.array_split(trials, rows)])


def pool_trial_maps(people: Sequence[dict[str, list[np.ndarray]]]) -> dict[str, list[np.ndarray]]:
    """People differ in their counts of trials, so each one's rows are averaged down to the fewest."""

    def mean(maps: Sequence[np.ndarray]) -> np.ndarray:
        rows = min(map(len, maps))
        return mean_known([_in_rows(each, rows) for each in maps])

    return {
        peak: [mean(side) for side in zip(*each, strict=True)]
        for peak in PEAKS
        if (each := [person[peak] for person in people if peak in person])
    }
