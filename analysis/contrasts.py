"""Contrasts by one of the user's columns: between conditions within people, or between groups of people.

Each contrast is a mixed model in two stages, as in fMRI group analysis. A regression on one person's trials gives their
effect and its sampling variance. The people's effects then get a random-effects model, whose variance between people
is estimated by REML and whose t-test is that of Knapp and Hartung (2003). So every effect has its own random slope,
and a person with few trials counts for less.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import optimize, stats

from ..common.errors import InputError
from ..common.tables import numbers
from .conditions import COMPARISONS, column
from .statistics import Numbers, least_squares, mean_and_error, mean_known, spans, standard_error, t_test
from .unsupported import Unsupported
from .williams.positivity import Waves

MEASURES = {"rewp_uv": "valence", "early_valence": "valence", "late_valence": "valence", "late_magnitude": "magnitude"}
"""The trial table's amplitudes, each with the comparison whose effect it shows."""
TERMS = ("effect", "mean")
"""What a contrast may change: the difference between the comparison's two classes, and their mean."""
MAX_LEVELS = 6
"""All pairs of levels are compared. A numeric column with more values gets a slope instead."""
MIN_CELL = 3
"""Trials that a person needs of each class at each level."""
ALPHA = 0.05


@dataclass(frozen=True)
class Contrasted:
    """What one person brings to a contrast."""

    levels: pd.Series
    """The column's value on each trial, or NaN."""
    trials: pd.DataFrame
    waves: Waves | None


def contrasts(people: Sequence[Contrasted], by: str, ordered: bool = False) -> Numbers:
    """Test each measure, and the ERPs at each time. Levels are sorted, unless they come `ordered`, as sessions do."""
    values, levels = _coded([person.levels for person in people], by, ordered)
    counts = np.array([len(np.unique(own[np.isfinite(own)])) for own in values])
    within = (counts > 1).sum() > (counts == 1).sum()
    tests, erps = [], []
    for name, predictors in _pairs(values, levels):
        about = {"contrast": name}
        for measure, comparison in MEASURES.items():
            rows = [
                (column(person.trials, measure), COMPARISONS[comparison].signs(person.trials["group"].to_numpy()), own)
                for person, own in zip(people, predictors, strict=True)
                if measure in person.trials
            ]
            for term, test in _tests(rows, within).items():
                # A component's amplitudes are centred on each person's own mean, so people cannot differ in it.
                if within or term == "effect" or measure == "rewp_uv":
                    tests.append(about | {"measure": measure, "term": term} | test)
        if difference := _wave_test(people, predictors, within):
            erps.append(about | difference)
    if not tests:
        raise Unsupported(
            f"Too few people or trials have both outcomes at more than one level of {by}. "
            f"Each needs {MIN_CELL} usable trials of each outcome at a level."
        )
    for test, corrected in zip(tests, _holm(np.array([test["p"] for test in tests])), strict=True):
        test |= {"p_holm": corrected, "significant": corrected < ALPHA}
    shown = (values, levels) if levels else _halved(values)
    return {
        "by": by,
        "design": "within" if within else "between",
        "levels": levels,
        "tests": tests,
        "times": next((person.waves.times for person in people if person.waves), None),
        "waves": _level_waves(people, *shown),
        "erps": erps,
    }


def random_effects(effects: np.ndarray, variances: np.ndarray, design: np.ndarray) -> Numbers:
    """Test the last column of `design`, (people, n), on effects, (people,), that have these sampling variances."""

    def solve(between: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The REML deviance, the coefficients and their covariance, for one variance between people."""
        weights = 1 / (variances + between)
        inverse = np.linalg.inv(design.T * weights @ design)
        coefficients = inverse @ design.T @ (weights * effects)
        misfit = weights @ (effects - design @ coefficients) ** 2
        return misfit - np.log(weights).sum() - np.linalg.slogdet(inverse)[1], coefficients, inverse * misfit / df

    df = len(effects) - design.shape[1]
    spread = optimize.minimize_scalar(lambda sd: solve(sd**2)[0], bounds=(0, np.ptp(effects) + 1e-9)).x  # pyright: ignore
    _, coefficients, covariance = solve(spread**2)
    test = t_test(coefficients[-1], np.sqrt(covariance[-1, -1]), df)
    return test | {"people": len(effects), "sd_between_people": spread}


def _coded(columns: Sequence[pd.Series], by: str, ordered: bool) -> tuple[list[np.ndarray], list[str]]:
    """Each person's trials as indices into the levels. With no levels, the numbers themselves."""
    texts = [own.dropna().map(_text).reindex(own.index) for own in columns]
    found = pd.concat(texts).dropna().unique().tolist()
    if len(found) < 2:
        raise Unsupported(f"The column {by} has {'only one value' if found else 'no values'}, so it gives no contrast.")
    try:
        amounts = dict(zip(found, numbers(pd.Series(found, name=by)).tolist(), strict=True))
    except InputError:
        amounts = {}
    if len(found) > MAX_LEVELS:
        if not amounts:
            raise Unsupported(f"The column {by} has {len(found)} values. Give one with numbers or up to {MAX_LEVELS}.")
        return [own.map(amounts.get).to_numpy(float, na_value=np.nan) for own in texts], []
    levels = found if ordered else sorted(found, key=amounts.__getitem__ if amounts else str.casefold)
    codes = {level: float(index) for index, level in enumerate(levels)}
    return [own.map(codes).to_numpy(float, na_value=np.nan) for own in texts], levels


def _text(value: object) -> str:
    """One level may be 2 in one file, and 2.0 or "2" in another."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def _pairs(values: list[np.ndarray], levels: list[str]) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each contrast's name, and each person's predictor: 0 and 1 for two levels, and NaN for the others."""
    if not levels:
        yield "per unit", values
    for first, second in combinations(range(len(levels)), 2):
        predictors = [np.select([own == first, own == second], [0, 1], np.nan) for own in values]
        yield f"{levels[second]} minus {levels[first]}", predictors


def _halved(values: list[np.ndarray]) -> tuple[list[np.ndarray], list[str]]:
    """Numbers split at their median, for the figure."""
    median = np.nanmedian(np.concatenate(values))
    halves = [np.where(np.isnan(own), np.nan, own > median) for own in values]
    return halves, [f"up to {median:g}", f"over {median:g}"]


def _own_effects(
    outcome: np.ndarray, signs: np.ndarray, predictor: np.ndarray, within: bool
) -> tuple[np.ndarray, np.ndarray, int, float] | None:
    """One person's `TERMS`, their standard errors and degrees of freedom, and the person's mean of the predictor.

    Within people, the terms are slopes on the predictor. `outcome` is (trials, ...). None with too few trials.
    """
    known = np.isfinite(outcome).reshape(len(signs), -1).all(axis=1) & (signs != 0) & np.isfinite(predictor)
    outcome, upper, predictor = outcome[known], signs[known] / 2, predictor[known]
    levels = np.unique(predictor)
    cells = [predictor == level for level in levels] if len(levels) == 2 else [np.ones(len(upper), bool)]
    if min((cell & (upper == side)).sum() for cell in cells for side in (-0.5, 0.5)) < MIN_CELL:
        return None
    if within:
        estimates, errors, df = least_squares(outcome, upper * predictor, predictor, controls=upper[:, None])
    else:
        lower, higher = outcome[upper < 0], outcome[upper > 0]
        error = np.hypot(standard_error(lower), standard_error(higher))
        estimates = np.array([mean_known(higher) - mean_known(lower), (mean_known(higher) + mean_known(lower)) / 2])
        errors, df = np.array([error, error / 2]), len(outcome) - 2
    usable = np.isfinite(estimates).all() and (errors > 0).any() and (within or len(levels) == 1)
    return (estimates, errors, df, predictor.mean()) if usable else None


def _second_stage(
    rows: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], within: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int] | None:
    """People's terms and errors, (people, `TERMS`, ...), the design across people, and the degrees of freedom."""
    if not (fits := [fit for row in rows if (fit := _own_effects(*row, within))]):
        return None
    estimates, errors, dfs, means = map(np.array, zip(*fits, strict=True))
    design = np.ones((len(fits), 1)) if within else np.column_stack([np.ones(len(fits)), means])
    df = int(dfs[0]) if within and len(rows) == 1 else len(fits) - design.shape[1]
    return (estimates, errors, design, df) if df > 0 and (within or np.ptp(means) > 0) else None


def _tests(rows: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], within: bool) -> dict[str, Numbers]:
    """Test both terms of one measure: across people, or across trials if there is only one person."""
    if not (stage := _second_stage(rows, within)):
        return {}
    estimates, errors, design, df = stage
    return {
        term: t_test(estimates[0, at], errors[0, at], df) | {"people": 1, "sd_between_people": None}
        if len(rows) == 1
        else random_effects(estimates[:, at], errors[:, at] ** 2, design)
        for at, term in enumerate(TERMS)
    }


def _wave_test(people: Sequence[Contrasted], predictors: Sequence[np.ndarray], within: bool) -> Numbers | None:
    """The contrast of the difference waves, and when after feedback it passes a 5% false discovery rate."""
    rows, times = [], np.empty(0)
    for person, predictor in zip(people, predictors, strict=True):
        if waves := person.waves:
            rows.append((waves.trials, 2 * waves.conditions["correct"] - 1, predictor[waves.rows]))
            times = waves.times
    if not (stage := _second_stage(rows, within)):
        return None
    estimates, errors, design, df = stage
    if within:
        wave, error = mean_and_error(list(zip(estimates[:, 0], errors[:, 0], strict=True)))
    else:
        (wave,), (error,), df = least_squares(estimates[:, 0], design[:, 1])
    after = times > 0
    p = np.nan_to_num(2 * stats.t.sf(np.abs(wave / (error + 1e-30)), df), nan=1)[after]
    return {
        "wave": wave,
        "se": error,
        "significant_spans": spans(times[after], stats.false_discovery_control(p) < ALPHA),
    }


def _level_waves(people: Sequence[Contrasted], values: list[np.ndarray], levels: list[str]) -> Numbers:
    """At each level, the ERPs after better and worse outcomes and their difference, each with its standard error."""
    pooled = {}
    for code, level in enumerate(levels):
        each, amplitudes = [], []
        for person, own in zip(people, values, strict=True):
            if not (waves := person.waves):
                continue
            here = own[waves.rows] == code
            sides = [waves.trials[here & waves.conditions[name]] for name in ("correct", "incorrect")]
            if min(map(len, sides)) >= MIN_CELL:
                better, worse = ((mean_known(side), standard_error(side)) for side in sides)
                each.append((better, worse, (better[0] - worse[0], np.hypot(better[1], worse[1]))))
                amplitudes.append(waves.amplitude(better[0] - worse[0]))
        if each:
            pooled[level] = {"people": len(each), "rewp_uv": np.mean(amplitudes)}
            for name, averages in zip(("better", "worse", "difference"), zip(*each, strict=True), strict=True):
                pooled[level][name] = dict(zip(("wave", "se"), mean_and_error(averages), strict=True))
    return pooled


def _holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) adjusted p-values, which hold the chance of any false finding to their level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
