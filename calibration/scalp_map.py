"""A value for each channel, drawn on a head."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..decoders.montage import Montage


def draw_head(axes: Axes, by_channel: Mapping[str, float], opacity: float = 1) -> None:
    """Red is positive. It takes three channels with known positions; the others are left out."""
    from mne.viz import plot_topomap

    placed = zip(Montage(list(by_channel)).from_above(), by_channel.values(), strict=True)
    known = {place: value for place, value in placed if place}
    places, values = 0.9 * np.array(list(known)), np.array(list(known.values()), float)
    dense, limit = len(values) > 20, np.abs(values).max()
    options = {"sphere": 1.0, "contours": 0, "cmap": "RdBu_r", "sensors": False, "vlim": (-limit, limit)}
    image, _ = plot_topomap(values, places, axes=axes, show=False, extrapolate="head" if dense else "local", **options)
    image.set_alpha(opacity)
    axes.scatter(places[:, 0], places[:, 1], s=1 if dense else 10, color="0.15", ec="white", lw=0 if dense else 0.5)
