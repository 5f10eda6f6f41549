"""Figures 2 to 5 of Williams et al. 2019: the reward positivity, and the learning curves of people and the model."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report.style import COLOURS, FAINT, INK, SIZE, band, label, numbers, panels, shade, time_axis, wave_panels
from ..statistics import Numbers
from .curves import MEASURES, TRIALS, trend_line
from .positivity import CORRECT

UNITS = {"accuracy": "Share correct", "rt": "Response time (s)", "amplitude": "Amplitude (µV)"}
MODEL_UNITS = {"accuracy": "Share correct", "rt": "Response time (0 to 1)", "amplitude": "Prediction error"}


def _repeat_colour(index: int) -> tuple[float, float, float, float]:
    return colormaps["Blues"](0.95 - 0.15 * index)


def reward_positivity(found: Numbers) -> Figure:
    times, conditions = 1000 * numbers(found["times"]), found["conditions"]
    words = found["contrast"][0] in CORRECT
    figure, row = wave_panels(2 + words, found["measure"])
    for name, colour in zip(found["contrast"], (COLOURS["correct"], COLOURS["incorrect"]), strict=True):
        text = label(name) if words else {"correct": "Better (win)", "incorrect": "Worse (loss)"}[name]
        band(row[0], times, conditions[name]["wave"], conditions[name]["se"], colour, label=text)
    row[0].set_title("Outcomes")
    row[0].legend(loc="upper left", handlelength=0.8, borderaxespad=0.2)
    band(row[1], times, found["difference_wave"], found["difference_se"], INK)
    row[1].set_title("Their difference")
    if words:
        for index, name in enumerate(CORRECT):
            if name in conditions:
                own = conditions[name]
                band(row[2], times, own["wave"], own["se"], _repeat_colour(index), label=label(name))
        row[2].set_title("As each word is learned")
        row[2].legend(loc="upper left", handlelength=0.8, borderaxespad=0.2)
    for axes in row:
        shade(axes, *found["window"])
        time_axis(axes, times)
    return figure


def learning_curves(curves: Numbers, model: Numbers) -> Figure:
    shown = [name for name in MEASURES if name in curves["measures"]]
    figure, grid = panels(5.2, 2, len(shown), sharex=True)
    for (top, bottom), name in zip(grid.T, shown, strict=True):
        _curve(top, curves["measures"][name], INK)
        top.set(title=label(name), ylabel=UNITS[name])
        if name in model["measures"]:
            _curve(bottom, model["measures"][name], SIZE)
        bottom.set(ylabel=MODEL_UNITS[name], xlabel="Correct trial" if name == "amplitude" else "Trial", xticks=TRIALS)
        bottom.set_title("The tuned model", color=SIZE, weight="normal")
    return figure


def _curve(axes: Axes, measure: Numbers, colour: str) -> None:
    values = numbers(measure["values"])
    if len(values) > 1:
        axes.plot(TRIALS, values.T, color=FAINT, linewidth=0.5, alpha=0.45)
    errors = np.nan_to_num(1.96 * numbers(measure["se"]))
    axes.errorbar(TRIALS, numbers(measure["mean"]), errors, fmt="o", color=colour, markersize=5, zorder=3)
    if "power" in measure["trends"]:
        fine = np.linspace(TRIALS[0], TRIALS[-1])
        axes.plot(fine, trend_line(measure, "power", fine), color=colour)


def amplitude_predicts(curves: Numbers, model: Numbers) -> Figure:
    shown = [
        (source, units, who, name)
        for source, units, who in ((curves, UNITS, "Recorded"), (model, MODEL_UNITS, "Model"))
        for name, fit in source["amplitude_predicts"].items()
        if fit
    ]
    figure, (row,) = panels(2.7, 1, len(shown))
    for axes, (source, units, who, name) in zip(row, shown, strict=True):
        x, y = (numbers(source["measures"][measure]["values"]) for measure in ("amplitude", name))
        for index in range(len(TRIALS)):
            axes.scatter(x[:, index], y[:, index], 14 if len(x) > 1 else 36, color=_repeat_colour(index), linewidths=0)
        known = np.isfinite(x + y)
        axes.plot(*np.polynomial.Polynomial.fit(x[known], y[known], 1).linspace(2), color=INK)
        axes.set(title=f"{who}: {label(name).lower()}", xlabel=units["amplitude"], ylabel=units[name])
    return figure
