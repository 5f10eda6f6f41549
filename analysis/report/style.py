"""The names, colours and canvas that the report's figures share."""

import base64
import io
import threading
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, FAINT, SHADE = "#1d2733", "#8a94a1", "#eef1f5"
WIN, LOSS, SIZE, GREEN = "#0072b2", "#d55e00", "#7a4fb5", "#0b6e4f"
"""The dashboard's colours for wins, losses and magnitude, and one for valence."""
LEVELS = (INK, "#009e73", "#cc79a7", "#b58900", "#56b4e9", FAINT)
"""For the levels of a contrast."""
COLOURS = {
    "valence": GREEN,
    "valence_high": "#35a98a",
    "valence_low": "#9ccf9a",
    "magnitude": SIZE,
    "magnitude_negative": "#d08bb5",
    "magnitude_positive": "#a9a3e0",
    "high_negative": LOSS,
    "low_negative": "#f0ab73",
    "low_positive": "#7fbbe0",
    "high_positive": WIN,
    "negative": LOSS,
    "positive": WIN,
    "incorrect": LOSS,
    "correct": WIN,
}
LABELS = {
    "early_valence": "Early valence",
    "late_valence": "Late valence",
    "late_magnitude": "Late magnitude",
    "valence": "All errors",
    "valence_high": "Large errors",
    "valence_low": "Small errors",
    "magnitude": "All errors",
    "magnitude_negative": "Negative errors",
    "magnitude_positive": "Positive errors",
    "accuracy": "Accuracy",
    "rt": "Response time",
    "amplitude": "Reward positivity",
    "rewp_uv": "Reward positivity",
    "variance": "Variance of the beta distribution",
    "smoothed_abs_rpe": "Smoothed |PE|",
    "comparisons": "Some of the six comparisons",
    "erps": "ERPs by group",
    "trial_maps": "Single-trial maps",
    "staying": "Staying and switching",
    "learner": "The learner's fit",
    "model": "The tuned model",
}
SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rewp",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 1.6,
    "lines.linewidth": 1.4,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), FAINT),
}
WIDTH = 10.0
_DRAWING = threading.Lock()
"""Matplotlib's settings are global, and a Dask worker has several threads."""


def label(name: str) -> str:
    """The words for a key of the results."""
    return LABELS.get(name, name.replace("_", " ").capitalize())


def numbers(values: Any) -> np.ndarray:
    """An array from a list of the results, in which None stands for NaN."""
    return np.array(values, float)


def panels(height: float, rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its axes as (rows, columns)."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def wave_panels(columns: int, measure: str) -> tuple[Figure, Any]:
    """A row of axes for ERPs, with how they were measured beneath.

    A group draws these for each person, and fixed margins and few ticks halve the time that takes.
    """
    figure = Figure(figsize=(WIDTH, 3.3))
    margins = {"left": 0.06, "right": 0.985, "top": 0.92, "bottom": 0.2, "wspace": 0.17}
    row = figure.subplots(1, columns, sharey=True, gridspec_kw=margins)
    row[0].set_ylabel("µV")
    for axes in row:
        axes.locator_params(nbins=4)
    figure.supxlabel(measure[:150], fontsize=8, color=FAINT)
    return figure, row


def time_axis(axes: Axes, times: np.ndarray, level: float = 0) -> None:
    """Label the axis of time, in milliseconds, and draw lines at feedback and at `level`."""
    axes.axhline(level, color=FAINT, linewidth=0.6, zorder=1)
    axes.axvline(0, color=FAINT, linewidth=0.6, zorder=1)
    axes.set(xlim=(times[0], times[-1]), xlabel="Time after feedback (ms)")


def shade(axes: Axes, start: float, stop: float) -> None:
    """Mark a range that is given in seconds."""
    axes.axvspan(1000 * start, 1000 * stop, color=SHADE, linewidth=0, zorder=0)


def band(axes: Axes, times: np.ndarray, middle: Any, error: Any, colour: Any, **line: Any) -> None:
    """Draw a curve with a band of one `error` on either side."""
    middle, error = numbers(middle), numbers(error)
    axes.fill_between(times, middle - error, middle + error, color=colour, alpha=0.15, linewidth=0)
    axes.plot(times, middle, color=colour, **line)


def as_image(draw: Callable[..., Figure], *arguments: Any) -> str:
    """Draw a figure, and give it as a data address. In an <img>, an SVG can run no script."""
    image = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(SETTINGS):
        draw(*arguments).savefig(image, format="svg", dpi=120, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
