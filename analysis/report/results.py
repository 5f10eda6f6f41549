"""The numbers of a report. One person is a group of one."""

import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from ..behaviour.choices import pool_learner, pool_staying, pool_uncertainty
from ..person import Person
from ..philiastides.components import pool_scalp_maps
from ..philiastides.discrimination import peaks, pool_discrimination
from ..philiastides.erps import pool_erps
from ..philiastides.regressions import pool_regressions
from ..statistics import Numbers, across_people
from ..williams.curves import fit_curves, pool_courses
from ..williams.positivity import pool_positivity
from ..williams.tuning import BOUNDS, Tuned
from .methods import methods

FORMAT = 1
POOLS = {
    "discrimination": pool_discrimination,
    "scalp_maps": pool_scalp_maps,
    "erps": pool_erps,
    "regressions": pool_regressions,
    "learner": pool_learner,
    "staying": pool_staying,
    "uncertainty": pool_uncertainty,
    "reward_positivity": pool_positivity,
}


def results_of(people: Sequence[Person], title: str) -> Numbers:
    """Each analysis is pooled over those whose data supported it, and is None if nobody's did."""
    pooled: Numbers = {name: pool(each) if (each := found(people, name)) else None for name, pool in POOLS.items()}
    latency = pooled["reward_positivity"]["latency"] if pooled["reward_positivity"] else None
    courses = found(people, "learning_curves")
    pooled["learning_curves"] = pool_courses(courses, latency) if courses else None
    pooled["model"] = pool_model(found(people, "model")) if courses else None

    left_out: dict[str, dict[str, list[str]]] = {}
    for person in people:
        for analysis, reason in person.left_out.items():
            left_out.setdefault(analysis, {}).setdefault(reason, []).append(person.name)
    results = {
        "format": FORMAT,
        "rewp": version("rewp"),
        "title": title,
        "simulated": any(person.recording["simulated"] for person in people),
        "peaks": peaks(pooled["discrimination"]),
        "recordings": {person.name: person.recording for person in people},
        "left_out": [
            {"analysis": analysis, "reason": reason, "participants": names}
            for analysis, reasons in left_out.items()
            for reason, names in reasons.items()
        ],
        **pooled,
    }
    return plain(results | {"methods": methods(results)})


def found(people: Sequence[Person], analysis: str) -> list[Any]:
    return [person.found[analysis] for person in people if analysis in person.found]


def pool_model(tuned: Sequence[Tuned]) -> Numbers:
    return fit_curves(np.array([each.measures for each in tuned])) | {
        "parameters": {name: across_people(each.parameters[name] for each in tuned) for name in BOUNDS},
        "summed_correlation": np.mean([each.summed_correlation for each in tuned]),
    }


def plain(value: Any) -> Any:
    """As JSON will hold it: lists for arrays, None for what is not a number, and no digits beyond the data's."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
