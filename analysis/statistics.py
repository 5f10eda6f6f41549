"""The statistics that several analyses share."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import linalg, stats

Numbers = dict[str, Any]
"""A part of the report's results, as it stands in the JSON file."""
Tails = Literal[1, 2]


def t_test(estimate: float, error: float, df: int, tails: Tails = 2) -> Numbers:
    """Test an estimate against zero, with its 95% interval. One tail asks whether it lies above zero."""
    t = estimate / error if error > 0 else np.nan
    p = stats.t.sf(t, df) if tails == 1 else 2 * stats.t.sf(abs(t), df)
    reach = stats.t.ppf(0.975, df) * error
    interval = [estimate - reach, estimate + reach]
    return {"estimate": estimate, "se": error, "interval": interval, "t": t, "df": df, "p": p, "tails": tails}


def across_people(values: Iterable[float], tails: Tails = 2) -> Numbers:
    """The mean of one value from each person, with its t-test and Cohen's d. People without a value are passed over."""
    known = np.array([value for value in values if np.isfinite(value)])
    count = len(known)
    spread = known.std(ddof=1) if count > 1 else np.nan
    test = t_test(known.mean() if count else np.nan, spread / np.sqrt(count or 1), max(count - 1, 0), tails)
    return test | {"d": test["t"] / np.sqrt(count or 1), "people": count, "values": known}


class Slopes(NamedTuple):
    """Of a least-squares fit. Both arrays are (predictors, ...), like the outcome's columns."""

    estimates: np.ndarray
    errors: np.ndarray
    df: int


def least_squares(outcome: np.ndarray, *predictors: np.ndarray, controls: np.ndarray | None = None) -> Slopes:
    """Regress `outcome`, (rows, ...), on predictors, each (rows,), beside an intercept.

    `controls`, (rows, n), are held constant, and may repeat each other. The slopes are NaN if the predictors cannot be
    told apart.
    """
    rows, shape = len(outcome), (len(predictors), *outcome.shape[1:])
    unknown = Slopes(np.full(shape, np.nan), np.full(shape, np.nan), 0)
    if rows < len(predictors) + 3 or np.ptp(outcome) == 0:
        return unknown
    held = linalg.orth(np.column_stack([np.ones(rows), np.empty((rows, 0)) if controls is None else controls]), 1e-9)
    given = np.column_stack(predictors).astype(float)
    design, rest = (each - held @ (held.T @ each) for each in (given, outcome))
    df = rows - held.shape[1] - len(predictors)
    if df < 2 or np.linalg.matrix_rank(design / (np.linalg.norm(given, axis=0) + 1e-30), 1e-9) < len(predictors):
        return unknown
    inverse = np.linalg.pinv(design)
    estimates = inverse @ rest
    variance = np.sum((rest - design @ estimates) ** 2, axis=0) / df
    return Slopes(estimates, np.sqrt(np.multiply.outer(np.sum(inverse**2, axis=1), variance)), df)


def spans(times: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(spans, 2): the first and the last time of each unbroken run of `chosen`."""
    return times[np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2) - [0, 1]]


def mean_and_error(people: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Pool each person's mean and standard error. One person keeps their own, and several get that across people."""
    means = [mean for mean, _ in people]
    return people[0] if len(people) == 1 else (mean_known(means), standard_error(means))


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's r over the pairs that are complete. NaN with fewer than three, or if either does not vary."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3 or min(np.ptp(a[both]), np.ptp(b[both])) < 1e-12:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def mean_known(values: Any) -> Any:
    """The mean over the first axis, passing over NaN. Unlike `nanmean`, it does not warn where nothing is known."""
    values = np.asarray(values, float)
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def standard_error(values: Any) -> Any:
    """The standard error of `mean_known`."""
    values = np.asarray(values, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(mean_known((values - mean_known(values)) ** 2) / (np.isfinite(values).sum(axis=0) - 1))
