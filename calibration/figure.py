"""What calibration found, as a figure."""

from pathlib import Path

from ..schema.neural import Quality
from .summary import describe


def draw_summary(quality: Quality, path: Path | str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4))
    figure.text(0.02, 0.95, describe(quality), va="top", family="monospace", parse_math=False)
    figure.savefig(path)
