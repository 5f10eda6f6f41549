"""What calibration found, as a figure."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ..schema.neural import Quality, ScalpPatterns
from .scalp_map import draw_head
from .summary import heading, is_shown, notes

VALENCE, MAGNITUDE, FAINT, ALARM = "#0b6e4f", "#b45309", "#8a94a1", "#b2182b"
FEWEST_FOR_A_HEAD = 5
"""With fewer placed channels, a pattern is drawn as bars."""
_INCHES_A_LINE = 0.18


def draw_summary(quality: Quality, path: Path | str) -> None:
    """Save the scores, the learning curve, the scalp patterns and the notes, in the format of the path's suffix."""
    text = notes(quality, width=125)
    heights = [2.8, 2.5, _INCHES_A_LINE * (text.count("\n") + 1.5)]
    figure = Figure(figsize=(10, sum(heights) + 0.5), layout="constrained", dpi=130)
    title = heading(quality)
    figure.suptitle("\n".join(title), color=ALARM if len(title) > 1 else "black", weight="bold", size=11)
    top, middle, bottom = (figure.add_subfigure(cell) for cell in figure.add_gridspec(3, 1, height_ratios=heights))
    _scores(top.add_subplot(1, 2, 1), quality)
    _curve(top.add_subplot(1, 2, 2), quality)
    if quality.scalp:
        _patterns(middle, quality.scalp, quality)
    bottom.text(0.02, 0.95, text, va="top", family="monospace", size=9, parse_math=False)
    figure.savefig(path)


def _scores(axes: Axes, quality: Quality) -> None:
    scores = {
        "Valence": quality.valence,
        "Magnitude": quality.magnitude,
        "Early valence": quality.early,
        "First 150 ms": quality.sensory,
    }
    for name, score in scores.items():
        if score:
            colour = {"Magnitude": MAGNITUDE, "First 150 ms": ALARM}.get(name, VALENCE) if score.beats_chance else FAINT
            axes.plot([score.low, score.high], [name, name], color=colour)
            axes.plot(score.auc, name, "o", color=colour)
            label = f"{score.auc:.2f}" + " (confounded?)" * bool(score.confounds)
            axes.annotate(label, (score.auc, name), (0, 5), textcoords="offset points", ha="center")
    axes.axvline(0.5, color=FAINT, linestyle=":")
    axes.margins(y=0.2)
    axes.invert_yaxis()
    axes.set(xlim=(0.2, 1.02), xlabel="AUC, with 95% interval (grey: not above chance)", title="On unseen trials")


def _curve(axes: Axes, quality: Quality) -> None:
    trials = [point.trials for point in quality.curve]
    for name, colour, marker in (("valence", VALENCE, "o"), ("magnitude", MAGNITUDE, "s")):
        if any(aucs := [getattr(point, name) for point in quality.curve]):
            axes.plot(trials, aucs, color=colour, marker=marker, label=name.capitalize())
    axes.axhline(0.5, color=FAINT, linestyle=":", label="Chance")
    axes.legend(frameon=False, ncols=3, loc="lower center")
    axes.set(xlim=(0, quality.trials or 1), ylim=(0.2, 1.02), xlabel="Calibration trials", ylabel="AUC")
    axes.set_title("AUC by number of trials" if trials else "No curve for this model")


def _patterns(part: SubFigure, scalp: ScalpPatterns, quality: Quality) -> None:
    on_a_head = len(set(scalp.positions) - {None}) >= FEWEST_FOR_A_HEAD
    for at, (name, values) in enumerate(scalp.patterns.items(), 1):
        axes, shown = part.add_subplot(1, 3, at), is_shown(quality, name)
        if on_a_head:
            draw_head(axes, dict(zip(scalp.channels, values, strict=True)), 1 if shown else 0.3)
            axes.set_xlabel("Red is positive; scaled to its peak", size=8)
        else:
            axes.bar(range(len(values)), values, color=VALENCE if shown else FAINT)
            named = slice(None, None, len(values) // 9 + 1)
            axes.set_xticks(range(len(values))[named], scalp.channels[named], parse_math=False, size=8)
            axes.set_ylabel("µV per unit")
        axes.set_title(name.replace("_", " ").capitalize() + ("" if shown else " (may be noise)"), size=10)
