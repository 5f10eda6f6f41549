"""Figures 6 and S1 of Philiastides et al. 2010 on staying and uncertainty, and the learner's fit."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..conditions import GROUPS, UNSIZED
from ..report.style import COLOURS, FAINT, INK, label, numbers, panels
from ..statistics import Numbers
from .choices import UNCERTAINTIES

MAX_POINTS = 2000


def choices(learner: Numbers | None, staying: Numbers | None) -> Figure:
    figure, grid = panels(3, 1, bool(learner) + 2 * bool(staying))
    free = iter(grid[0])
    if learner:
        axes, calibration = next(free), learner["calibration"]
        counts = numbers(calibration["count"])
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=0.8)
        axes.scatter(calibration["forecast"], calibration["observed"], 8 + 70 * counts / counts.max(), INK, zorder=2)
        axes.set(title="Choices against the model", xlabel="Model's probability", ylabel="Share chosen")
    if staying:
        axes = next(free)
        _bars(axes, {name: (staying["p_stay"][name], COLOURS[name]) for name in GROUPS})
        axes.set(title="Staying, after each error", ylabel="P(stay)", ylim=(0, 1))
        axes, before = next(free), staying["abs_rpe_before"]
        bars = {
            f"{valence},_{act}": (before[f"{valence}_{act}"], COLOURS[f"{shade}_{valence}"])
            for valence in UNSIZED
            for act, shade in (("switch", "low"), ("stay", "high"))
        }
        _bars(axes, bars)
        axes.set(title="Errors, before each decision", ylabel="Mean |PE|")
    return figure


def _bars(axes: Axes, bars: dict[str, tuple[Numbers, str]]) -> None:
    for place, (bar, colour) in enumerate(bars.values()):
        axes.bar(place, numbers(bar["mean"]), 0.65, yerr=bar["se"], color=colour, ecolor=INK)
    axes.set_xticks(range(len(bars)), [label(name).replace(" ", "\n") for name in bars], fontsize=8)


def uncertainty(found: Numbers, trials: pd.DataFrame) -> Figure:
    figure, ((*simulated, scatter),) = panels(3, 1, 3)
    for axes, measure in zip(simulated, UNCERTAINTIES, strict=True):
        for index, (chance, paths) in enumerate(found["simulated"].items()):
            axes.plot(paths[measure], color=colormaps["viridis"](index / 5), label=chance)
        axes.set(title=label(measure), xlabel="Times chosen")
    simulated[0].legend(title="P(win)")
    some = trials.sample(min(len(trials), MAX_POINTS), random_state=0)
    scatter.scatter(some["smoothed_abs_rpe"], some["abs_rpe"], 6, INK, alpha=0.3, linewidths=0, rasterized=True)
    scatter.set(title="Single trials", xlabel="Uncertainty (smoothed |PE|)", ylabel="|PE|")
    return figure
