"""The figure of a contrast: the ERPs at each level of the user's column."""

from matplotlib.figure import Figure

from ..statistics import Numbers
from .style import LEVELS, band, numbers, shade, time_axis, wave_panels

TITLES = {"better": "Better (win)", "worse": "Worse (loss)", "difference": "Better less worse"}


def level_waves(contrasts: Numbers, positivity: Numbers) -> Figure:
    times = 1000 * numbers(contrasts["times"])
    figure, row = wave_panels(len(TITLES), positivity["measure"])
    for axes, (name, title) in zip(row, TITLES.items(), strict=True):
        for waves, colour in zip(contrasts["waves"].values(), LEVELS, strict=False):
            band(axes, times, waves[name]["wave"], waves[name]["se"], colour)
        axes.set_title(title)
    # Matplotlib would hide a line's own label if it began with an underscore, as a user's level may.
    row[0].legend(row[0].lines, [level[:24] for level in contrasts["waves"]], loc="upper left", handlelength=0.8)
    for axes in row:
        shade(axes, *positivity["window"])
        time_axis(axes, times)
    return figure
