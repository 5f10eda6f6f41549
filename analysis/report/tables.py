"""A report's numbers as tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ..person import Person
from ..statistics import Numbers

ENDINGS = (".csv", "-curves.csv", "-trials.csv", "-contrasts.csv")
CONTRAST_COLUMNS = [
    "by",
    "design",
    "contrast",
    "measure",
    "term",
    "estimate",
    "se",
    "low",
    "high",
    "t",
    "df",
    "p",
    "p_holm",
    "significant",
    "people",
]
SERIES = {"az", "se", "wave", "times", "latencies", "difference_wave", "difference_se", "values"}
"""The lists that belong in the table of curves, or in none."""
NOT_NUMBERS = {"format", "rewp", "title", "methods", "erps", "people", "left_out", "contrasts", "provenance"}
ROW_NAMES = ("model", "comparison", "group", "predictor")


def tables(results: Numbers, people: Sequence[Person]) -> list[pd.DataFrame | None]:
    """Single numbers, curves over time, trials, and any contrasts: a table, or None, for each of the `ENDINGS`."""
    everyone = {"group": results, **results["people"]} if "people" in results else {people[0].name: results}
    numbers = [
        (name, analysis, *row)
        for name, each in everyone.items()
        for analysis, part in each.items()
        if analysis not in NOT_NUMBERS and not (analysis == "recordings" and "people" in each)
        for row in _scalars(part)
    ]
    courses = [
        (name, series, time, value)
        for name, each in everyone.items()
        for series, times, values in _courses(each)
        for time, value in zip(times, values, strict=True)
    ]
    trials = pd.concat({person.name: person.table() for person in people}, names=["participant"])
    return [
        pd.DataFrame(numbers, columns=["participant", "analysis", "name", "value"], dtype=object),
        pd.DataFrame(courses, columns=["participant", "series", "latency", "value"]),
        trials.reset_index(level="participant"),
        _contrast_table(results["contrasts"]) if results["contrasts"] else None,
    ]


def _contrast_table(contrasts: Numbers) -> pd.DataFrame:
    rows = [contrasts | test | dict(zip(("low", "high"), test["interval"], strict=True)) for test in contrasts["tests"]]
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)


def _scalars(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each single value within nested results, under its keys joined by dots."""
    if isinstance(value, dict):
        for key, each in value.items():
            if not (isinstance(each, list) and key in SERIES) and key not in ("simulated", "channels", *ROW_NAMES):
                yield from _scalars(each, (*path, key))
    elif isinstance(value, list):
        for index, each in enumerate(value, 1):
            named = [each[name] for name in ROW_NAMES] if isinstance(each, dict) else [str(index)]
            yield from _scalars(each, (*path, *named))
    elif value is not None:
        yield ".".join(path), value


def _courses(results: Numbers) -> Iterator[tuple[str, list[float], list[float]]]:
    if sweep := results["discrimination"]:
        for name, comparison in sweep["comparisons"].items():
            yield f"az.{name}", sweep["latencies"], comparison["az"]
    if erps := results["erps"]:
        for peak, cluster in erps["clusters"].items():
            for part in ("groups", "differences"):
                for name, wave in cluster[part].items():
                    yield f"erps.{peak}.{part}.{name}", erps["times"], wave
    if positivity := results["reward_positivity"]:
        yield "reward_positivity.difference", positivity["times"], positivity["difference_wave"]
        for name, condition in positivity["conditions"].items():
            yield f"reward_positivity.{name}", positivity["times"], condition["wave"]
    if contrasts := results["contrasts"]:
        for level, waves in contrasts["waves"].items():
            for name in ("better", "worse", "difference"):
                yield f"contrasts.{level}.{name}", contrasts["times"], waves[name]["wave"]
