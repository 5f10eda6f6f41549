"""The numbers of a report, pooled over its people. One person is a group of one."""

import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from ...decoders.validity.confounds import ADVICE
from ..behaviour.choices import pool_learner, pool_staying, pool_uncertainty
from ..confounds import confounds
from ..contrasts import Contrasted, contrasts
from ..person import Person
from ..philiastides.components import pool_scalp_maps
from ..philiastides.discrimination import peaks, pool_discrimination
from ..philiastides.erps import pool_erps
from ..philiastides.regressions import pool_regressions
from ..statistics import Numbers
from ..unsupported import Unsupported
from ..williams.curves import pool_courses
from ..williams.positivity import ALPHA, pool_positivity
from ..williams.tuning import pool_model
from .methods import methods
from .style import label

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
    "learning_curves": pool_courses,
    "model": pool_model,
}


def results_of(people: Sequence[Person], title: str, by: str | None = None) -> Numbers:
    """What the JSON file holds. Each analysis is pooled over those whose data supported it, or is None for nobody."""
    pooled: Numbers = {name: pool(each) if (each := found(people, name)) else None for name, pool in POOLS.items()}
    findings = peaks(pooled["discrimination"])
    warnings = _add_confounds(findings | {"reward_positivity": pooled["reward_positivity"]}, people)

    left_out: dict[str, dict[str, list[str]]] = {}
    for person in people:
        for analysis, reason in person.left_out.items():
            left_out.setdefault(analysis, {}).setdefault(reason, []).append(person.name)
    pooled["contrasts"] = None
    try:
        pooled["contrasts"] = _contrasts(people, by) if by else None
    except Unsupported as reason:
        left_out["contrasts"] = {str(reason): [person.name for person in people]}
    results = {
        "format": FORMAT,
        "rewp": version("rewp"),
        "title": title,
        "simulated": any(person.recording["simulated"] for person in people),
        "peaks": findings,
        "warnings": warnings + _cautions(people, pooled),
        "recordings": {person.name: person.recording for person in people},
        "left_out": [
            {"analysis": analysis, "reason": reason, "participants": names}
            for analysis, reasons in left_out.items()
            for reason, names in reasons.items()
        ],
        **pooled,
    }
    provenance = people[0].provenance | {
        "inputs": [{"participant": own.name} | each for own in people for each in own.provenance["inputs"]]
    }
    results["provenance"] = provenance
    return plain(results | {"methods": methods(results)}) | {"provenance": provenance}


def found(people: Sequence[Person], analysis: str) -> list[Any]:
    """The results of those people whose data supported an analysis."""
    return [person.found[analysis] for person in people if analysis in person.found]


def _contrasts(people: Sequence[Person], by: str) -> Numbers:
    each = [Contrasted(own.values_of(by), own.trials, own.found.get("reward_positivity")) for own in people]
    return contrasts(each, by, ordered=each[0].levels.name == "session")


def _add_confounds(findings: Numbers, people: Sequence[Person]) -> list[str]:
    """Give each significant finding the confounds that cannot be ruled out. Returns a warning for each confound."""
    affected: dict[str, list[str]] = {}
    for name, finding in findings.items():
        if finding:
            checks = [person.checks[name] for person in people if name in person.checks]
            finding["confounds"] = confounds(checks) if finding["significant"] else []
            for confound in finding["confounds"]:
                affected.setdefault(confound, []).append(label(name).lower())
    return [
        f"{' and '.join(names).capitalize()} may be due to {confound}. {ADVICE[confound]}"
        for confound, names in affected.items()
    ]


def _cautions(people: Sequence[Person], pooled: Numbers) -> list[str]:
    """Warnings of what the verdicts already allow for, but a reader of the figures might not."""
    cautions = []
    comparisons = pooled["discrimination"]["comparisons"] if pooled["discrimination"] else {}
    for name in ("valence", "magnitude"):
        if name in comparisons and (before := comparisons[name]["before_feedback"])["significant"]:
            cautions.append(
                f"{name.capitalize()} can be decoded before the feedback appears (Az {before['az']:.2f} at "
                f"{1000 * before['latency']:.0f} ms). Expectation, an earlier response or the filter's spread of a "
                "large effect may be why. Judge the later peaks against this level."
            )
    positivity = pooled["reward_positivity"]
    if (
        positivity
        and not positivity["significant"]
        and (test := positivity["difference"])["estimate"] > 0
        and test["p"] < ALPHA
    ):
        cautions.append(
            "Wins and losses differ in the reward positivity overall, but not between trials that are close in time, "
            "so blocks or drift may explain it."
        )
    for person in people:
        if (blinks := person.recording["blinks"]) and blinks["differ"]:
            cautions.append(
                f"Blinks follow the outcome{f' in {person.name}' * (len(people) > 1)}. From 150 to 400 ms there is one "
                f"in {blinks['positive']:.0%} of trials with a positive error and {blinks['negative']:.0%} of those "
                "with a negative one. No correction is exact, so some of what looks like valence may be the eyes."
            )
    return cautions


def plain(value: Any) -> Any:
    """The value as JSON will hold it: lists for arrays, None for NaN, and six significant digits."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
