"""Figures 2 to 5 of Philiastides et al. 2010: the Az curves, scalp maps, single trials, regressions and ERPs."""

import math

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from ...calibration.scalp_map import draw_head
from ..conditions import COMPARISONS, GROUPS, UNSIZED
from ..report.style import COLOURS, FAINT, INK, SIZE, WIDTH, band, label, numbers, panels, shade, time_axis
from ..statistics import Numbers
from .components import MAP_TIMES
from .discrimination import PEAKS, RANGES


def discrimination(sweep: Numbers) -> Figure:
    made, times = sweep["comparisons"], 1000 * numbers(sweep["latencies"])
    dimensions = list(dict.fromkeys(COMPARISONS[name].dimension for name in made))
    figure, grid = panels(3.7, 1, len(dimensions), sharey=True)
    for axes, dimension in zip(grid[0], dimensions, strict=True):
        for name in (name for name in reversed(made) if COMPARISONS[name].dimension == dimension):
            width, order = (2.2, 3) if name == dimension else (1.1, 2)
            error = made[name]["se"] if name == dimension else 0
            band(axes, times, made[name]["az"], error, COLOURS[name], linewidth=width, zorder=order, label=label(name))
        main = made[dimension]
        axes.axhline(main["threshold"], color=INK, linewidth=0.8, linestyle="--", label="p = 0.01, all windows")
        axes.axhline(
            main["threshold_uncorrected"], color=INK, linewidth=0.8, linestyle=":", label="p = 0.01, one window"
        )
        for period in (period for name, period in PEAKS.values() if name == dimension):
            peak = main["peaks"][period]
            shade(axes, *RANGES[period])
            axes.plot(1000 * numbers(RANGES[period]), [peak["threshold"]] * 2, color=INK, linewidth=1)
            if peak["significant"]:
                axes.plot(1000 * peak["latency"], peak["az"], "o", color=COLOURS[dimension], mec="white", zorder=4)
        time_axis(axes, times, 0.5)
        axes.set_title("Valence: negative v positive" if dimension == "valence" else "Magnitude: low v high")
        axes.legend(loc="upper right", ncols=2, columnspacing=1)
    low, high = grid[0, 0].get_ylim()
    grid[0, 0].set(ylabel="Az on held-out trials", ylim=(low, high + 0.2 * (high - low)))
    return figure


def scalp_maps(maps: Numbers, sweep: Numbers) -> Figure:
    """For each component, a large map of its main comparison, and small ones of the other two."""
    shown = [peak for peak, (main, _) in PEAKS.items() if main in maps]
    figure = Figure(figsize=(WIDTH, 2.9), layout="constrained")
    for part, peak in zip(figure.subfigures(1, len(shown), squeeze=False, wspace=0.08)[0], shown, strict=True):
        main, period = PEAKS[peak]
        others = [name for name, each in COMPARISONS.items() if name in maps and each.dimension == main != name]
        grid = part.subplot_mosaic([[main, main, name] for name in others] or [[main]])
        part.suptitle(label(peak), fontsize=9.5, weight="bold")
        for name, axes in grid.items():
            significant = sweep["comparisons"][name]["peaks"][period]["significant"]
            draw_head(axes, maps[name][period], 1 if significant else 0.3)
            axes.set_xlabel(label(name) + ("" if significant else ", n.s."), fontsize=8 if name == main else 7)
    return figure


def trial_maps(maps: dict[str, list[np.ndarray]]) -> Figure:
    figure, grid = panels(4.4, 2, len(maps), sharex=True)
    for pair, (peak, sides) in zip(grid.T, maps.items(), strict=True):
        limit = np.quantile(np.abs(np.vstack(sides)), 0.99)
        classes = ("Low |PE|", "High |PE|") if peak == "late_magnitude" else ("Negative", "Positive")
        ends = (FAINT, SIZE) if peak == "late_magnitude" else (COLOURS["negative"], COLOURS["positive"])
        colours, images = LinearSegmentedColormap.from_list(peak, [ends[0], "white", ends[1]]), []
        for axes, side, name in zip(pair, sides, classes, strict=True):
            extent = (0, 1000 * MAP_TIMES[-1], len(side), 0)
            images.append(axes.imshow(side, cmap=colours, vmin=-limit, vmax=limit, aspect="auto", extent=extent))
            axes.set_ylabel(f"{name} trials")
        pair[0].set_title(label(peak))
        pair[1].set_xlabel("Time after feedback (ms)")
        figure.colorbar(images[0], ax=pair, shrink=0.45, aspect=18, pad=0.02).ax.set_title(
            "SD", fontsize=8, weight="normal"
        )
    return figure


def erps(found: Numbers) -> Figure:
    times = 1000 * numbers(found["times"])
    figure, grid = panels(5, 2, len(found["clusters"]), sharex=True, sharey="row")
    for (top, bottom), (peak, cluster) in zip(grid.T, found["clusters"].items(), strict=True):
        groups = cluster["groups"]
        for name in GROUPS if groups.keys() >= set(GROUPS) else UNSIZED:
            if name in groups:
                band(top, times, groups[name], cluster["groups_se"][name], COLOURS[name], label=label(name))
        for name in (name for name in reversed(COMPARISONS) if name in cluster["differences"]):
            wave, error = cluster["differences"][name], cluster["differences_se"][name]
            band(bottom, times, wave, error, COLOURS[name], label=label(name), zorder=2 + (name == PEAKS[peak][0]))
        for axes in (top, bottom):
            shade(axes, *RANGES[PEAKS[peak][1]])
            time_axis(axes, times)
        channels = ", ".join(channel[:12] for channel in cluster["channels"][:9])
        top.set(title=f"{label(peak)}\n", xlabel="")
        top.text(0, 1.03, channels, transform=top.transAxes, fontsize=7.5, color=FAINT)
        bottom.set_title("High less low" if peak == "late_magnitude" else "Positive less negative", weight="normal")
        bottom.legend(loc="upper right")
    grid[0, 0].legend(loc="upper right", ncols=2, columnspacing=1, handlelength=1)
    for axes, room in zip(grid[:, 0], (0.25, 0.35), strict=True):
        low, high = axes.get_ylim()
        axes.set(ylabel="µV", ylim=(low, high + room * (high - low)))
    return figure


def regressions(rows: list[Numbers]) -> Figure:
    titles = {
        "magnitude": "|PE| from the component",
        "beside_electrode": "|PE| from component and best electrode",
        "stay": "Staying, from each component",
        "stay_beside_outcome": "Staying, with reward and PE held constant",
    }
    models = [model for model in titles if any(row["model"] == model for row in rows)]
    figure, grid = panels(2.9 * math.ceil(len(models) / 2), math.ceil(len(models) / 2), 2)
    for axes in grid.flat[len(models) :]:
        axes.set_axis_off()
    for axes, model in zip(grid.flat, models, strict=False):
        places: dict[str, int] = {}
        for row in (row for row in rows if row["model"] == model):
            name = label(row["comparison"]) + ("" if row["group"] == "all" else f", {row['group']}")
            name = (
                f"Magnitude,\n{name.lower()}" if model.startswith("stay") and "magnitude" in row["comparison"] else name
            )
            electrode = row["predictor"] == "electrode"
            place = places.setdefault(name, len(places)) + (model == "beside_electrode") * (0.3 * electrode - 0.15)
            colour = FAINT if electrode else COLOURS["valence"] if "valence" in row["comparison"] else SIZE
            axes.plot(numbers(row["interval"]), [place] * 2, color=colour)
            filled = row["p"] is not None and row["p"] < 0.01
            axes.plot(row["estimate"], place, "o", color=colour, mfc=colour if filled else "white")
        axes.axvline(0, color=FAINT, linewidth=0.6)
        axes.set_yticks(range(len(places)), list(places), fontsize=8)
        axes.set(xlabel="Slope per SD", ylim=(len(places) - 0.5, -0.5))
        axes.set_title(titles[model])
        axes.locator_params(axis="x", nbins=4)
    return figure
