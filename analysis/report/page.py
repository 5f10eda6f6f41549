"""A report as one HTML page that needs nothing else."""

from collections.abc import Mapping, Sequence
from functools import cache
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..behaviour import figures as behaviour_figures
from ..person import Person
from ..philiastides import figures as philiastides_figures
from ..philiastides.components import pool_trial_maps
from ..statistics import Numbers
from ..williams import figures as williams_figures
from ..williams.curves import TRENDS
from ..williams.mixed import MIN_PEOPLE
from .contrast_figure import level_waves
from .results import found
from .style import as_image, label

MISSING = "–"


def render(results: Numbers, people: Sequence[Person], links: Mapping[str, str] | None = None) -> str:
    """The page's HTML. `links` are the relative paths at which a group's page finds each person's."""
    return (
        _templates()
        .get_template("report.html")
        .render(
            {"people": {}, "failed": {}} | results,
            figures=_figures(results, people),
            several=len(people) > 1,
            page_of=lambda name: quote((links or {})[name]),
            MIN_PEOPLE=MIN_PEOPLE,
            TRENDS=TRENDS,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"label": label, "number": _number, "ms": _milliseconds, "p": _p_value}
    return templates


def _figures(results: Numbers, people: Sequence[Person]) -> dict[str, str]:
    sweep, curves, model = results["discrimination"], results["learning_curves"], results["model"]
    positivity = results["reward_positivity"]
    predicts = curves and any(curves["amplitude_predicts"].values())
    maps, trials = pool_trial_maps(found(people, "trial_maps")), pd.concat([person.trials for person in people])
    plans = [
        (results["contrasts"] and results["contrasts"]["waves"], level_waves, results["contrasts"], positivity),
        (sweep, philiastides_figures.discrimination, sweep),
        (results["scalp_maps"], philiastides_figures.scalp_maps, results["scalp_maps"], sweep),
        (maps, philiastides_figures.trial_maps, maps),
        (results["erps"], philiastides_figures.erps, results["erps"]),
        (results["regressions"], philiastides_figures.regressions, results["regressions"]),
        (results["learner"] or results["staying"], behaviour_figures.choices, results["learner"], results["staying"]),
        (results["uncertainty"], behaviour_figures.uncertainty, results["uncertainty"], trials),
        (positivity, williams_figures.reward_positivity, positivity),
        (curves, williams_figures.learning_curves, curves, model),
        (predicts, williams_figures.amplitude_predicts, curves, model),
    ]
    return {draw.__name__: as_image(draw, *arguments) for wanted, draw, *arguments in plans if wanted}


def _number(value: float | None, digits: int = 2) -> str:
    return MISSING if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def _milliseconds(seconds: float) -> str:
    return _number(1000 * seconds, 0)


def _p_value(p: float | None, prefix: str = "") -> str:
    if p is None:
        return MISSING
    return f"{prefix} < 0.001".strip() if p < 0.001 else f"{prefix} = {p:.3f}" if prefix else f"{p:.3f}"
