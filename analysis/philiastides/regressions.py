"""Regressions on held-out amplitudes (Philiastides et al. 2010, equations 5 to 7), and controls for them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..behaviour.choices import NO_CHOICES, UNCERTAINTIES
from ..conditions import COMPARISONS, column
from ..preprocessing.epochs import Epochs
from ..statistics import Numbers, Tails, across_people, least_squares, mean_known, t_test
from ..unsupported import Unsupported
from .components import Component, Key
from .discrimination import windows_in
from .sweep import CENTRES, Filters, window_means

SIZES = {"low": -1, "high": 1}
STAYING = {
    "early_valence": ("valence", "early"),
    "late_valence": ("valence", "late"),
    "magnitude_negative": ("magnitude_negative", "late"),
    "magnitude_positive": ("magnitude_positive", "late"),
}
OUTCOME = ("positive", "reward", "rpe", "abs_rpe")
"""The columns that describe the outcome. It drives both the EEG and the next choice, so they correlate in any case."""


def regressions(epochs: Epochs, trials: pd.DataFrame, found: dict[Key, Component], swept: Filters) -> list[Numbers]:
    """One row for each slope. `trials` are the rows of the trial table that the epochs hold."""
    size, rows = column(trials, "abs_rpe"), []
    if np.isnan(size).all():
        raise Unsupported(NO_CHOICES)
    uncertainties = [np.tile(column(trials, name), (len(swept.tested), 1)) for name in UNCERTAINTIES]
    electrodes = window_means(epochs.data, epochs.rate, windows_in("late")) - epochs.baseline()
    for (name, _), component in found.items():
        if COMPARISONS[name].dimension == "magnitude":
            best, where = _best_electrode(electrodes, component.signs, swept.tested, epochs.channels)
            for group, sign in SIZES.items():
                outcome, y = np.where(component.signs == sign, size, np.nan), component.amplitudes
                alone, beside = _slopes(outcome, [y], 1), _slopes(outcome, [y, best], 1)
                controlled = _slopes(outcome, [y, *uncertainties], 1)
                about = {"comparison": name, "group": group, "predictor": "component"}
                rows += [
                    {"model": "magnitude"} | about | alone[0],
                    {"model": "beside_electrode"} | about | beside[0],
                    {"model": "beside_electrode"} | about | {"predictor": "electrode"} | beside[1] | where,
                    {"model": "beside_uncertainty"} | about | controlled[0],
                ]
    outcomes = np.column_stack([column(trials, name) for name in OUTCOME])
    for model, controls in {"stay": None, "stay_beside_outcome": outcomes[:, ~np.isnan(outcomes).all(axis=0)]}.items():
        for label, key in STAYING.items():
            if key in found:
                (slope,) = _slopes(column(trials, "stay"), [found[key].amplitudes], 2, controls)
                rows.append({"model": model, "comparison": label, "group": "all", "predictor": "component"} | slope)
    if not (rows := [row for row in rows if np.isfinite(row["estimate"])]):
        raise Unsupported("The regressions need more trials with errors of different sizes.")
    return rows


def _slopes(
    outcome: np.ndarray, predictors: Sequence[np.ndarray], tails: Tails, controls: np.ndarray | None = None
) -> list[Numbers]:
    """Fit each fold's held-out trials, and average. Predictors are (folds, trials), and controls (trials, n).

    The standard error stays that of one half: the folds share their trials, so averaging need not shrink it.
    """
    fits, controls = [], np.empty((len(outcome), 0)) if controls is None else controls
    for fold in np.stack(predictors, axis=1):
        known = np.isfinite(outcome) & np.isfinite(fold).all(axis=0) & np.isfinite(controls).all(axis=1)
        fits.append(least_squares(outcome[known], *fold[:, known], controls=controls[known]))
    slopes, errors = mean_known([(fit.estimates, fit.errors) for fit in fits])
    df = int(np.median([fit.df for fit in fits]))
    return [t_test(slope, error, df, tails) for slope, error in zip(slopes, errors, strict=True)]


def _best_electrode(
    means: np.ndarray, signs: np.ndarray, tested: np.ndarray, channels: Sequence[str]
) -> tuple[np.ndarray, Numbers]:
    """Each fold's amplitudes where its training trials differ most, signed so that high errors lie above low ones.

    Differences are in standard deviations: in microvolts, the noisiest electrode would win by chance.
    """
    means = means / (means[:, signs != 0].std(axis=1, keepdims=True) + 1e-30)
    amplitudes, picks = [], []
    for held_out in tested:
        low, high = (means[:, ~held_out & (signs == sign)].mean(axis=1) for sign in (-1, 1))
        window, channel = np.unravel_index(np.abs(high - low).argmax(), high.shape)
        amplitudes.append(means[window, :, channel] * np.sign(high - low)[window, channel])
        picks.append((channel, CENTRES[windows_in("late")[window]]))
    usual = int(np.bincount([channel for channel, _ in picks]).argmax())
    latency = np.median([time for channel, time in picks if channel == usual])
    return np.array(amplitudes), {"electrode": channels[usual], "latency": latency}


def pool_regressions(people: Sequence[list[Numbers]]) -> list[Numbers]:
    """One person's slopes keep their tests across trials; those of several are tested across people."""
    if len(people) == 1:
        return people[0]
    about = ("model", "comparison", "group", "predictor")
    slopes: dict[tuple[str, ...], list[Numbers]] = {
        tuple(row[name] for name in about): [] for row in max(people, key=len)
    }
    for row in (row for person in people for row in person):
        slopes.setdefault(tuple(row[name] for name in about), []).append(row)
    return [
        dict(zip(about, key, strict=True)) | across_people((row["estimate"] for row in rows), rows[0]["tails"])
        for key, rows in slopes.items()
    ]
