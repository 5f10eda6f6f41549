"""The figure of a contrast: the ERPs at each level of the user's column."""

from matplotlib.figure import Figure

from ..statistics import Numbers
from .style import FAINT, LEVELS, band, numbers, panels, shade, time_axis

TITLES = {"better": "Better (win)", "worse": "Worse (loss)", "difference": "Better less worse"}


def level_waves(contrasts: Numbers, positivity: Numbers) -> Figure:
    times = 1000 * numbers(contrasts["times"])
    figure, (row,) = panels(3.2, 1, len(TITLES), sharey=True)
    for axes, (name, title) in zip(row, TITLES.items(), strict=True):
        for waves, colour in zip(contrasts["waves"].values(), LEVELS, strict=False):
            band(axes, times, waves[name]["wave"], waves[name]["se"], colour)
        axes.set_title(title)
    # Matplotlib would hide a line's own label if it began with an underscore, as a user's level may.
    row[0].legend(row[0].lines, [level[:24] for level in contrasts["waves"]], loc="upper left", handlelength=0.8)
    row[0].set_ylabel("µV")
    for axes in row:
        shade(axes, *positivity["window"])
        time_axis(axes, times)
    figure.supxlabel(positivity["measure"][:150], fontsize=8, color=FAINT)
    return figure
