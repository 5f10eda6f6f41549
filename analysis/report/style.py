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
BLUE, RED, GREEN, AMBER = "#2166ac", "#b2182b", "#0b6e4f", "#b45309"
COLOURS = {
    "valence": GREEN,
    "valence_high": "#35a98a",
    "valence_low": "#8cc5dd",
    "magnitude": AMBER,
    "magnitude_negative": "#e58a5e",
    "magnitude_positive": "#e6b84c",
    "high_negative": BLUE,
    "low_negative": "#7fb3d9",
    "low_positive": "#ee9a82",
    "high_positive": RED,
    "negative": BLUE,
    "positive": RED,
    "incorrect": BLUE,
    "correct": RED,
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
    return LABELS.get(name, name.replace("_", " ").capitalize())


def numbers(values: Any) -> np.ndarray:
    """From the results' lists, where None stands for NaN."""
    return np.array(values, float)


def panels(height: float, rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its axes as (rows, columns)."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def time_axis(axes: Axes, times: np.ndarray, level: float = 0) -> None:
    axes.axhline(level, color=FAINT, linewidth=0.6, zorder=1)
    axes.axvline(0, color=FAINT, linewidth=0.6, zorder=1)
    axes.set(xlim=(times[0], times[-1]), xlabel="Time after feedback (ms)")


def shade(axes: Axes, start: float, stop: float) -> None:
    """Mark a range that is given in seconds."""
    axes.axvspan(1000 * start, 1000 * stop, color=SHADE, linewidth=0, zorder=0)


def band(axes: Axes, times: np.ndarray, middle: Any, error: Any, colour: str) -> None:
    middle, error = numbers(middle), numbers(error)
    axes.fill_between(times, middle - error, middle + error, color=colour, alpha=0.15, linewidth=0)


def as_image(draw: Callable[..., Figure], *arguments: Any) -> str:
    """Draw a figure, and give it as a data address. In an <img>, an SVG can run no script."""
    image = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(SETTINGS):
        draw(*arguments).savefig(image, format="svg", dpi=120, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
