"""The tests that several analyses share."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from scipy import stats

Numbers = dict[str, Any]
"""A part of the report's results, as it stands in the JSON file."""
Tails = Literal[1, 2]


def t_test(estimate: float, error: float, df: int, tails: Tails = 2) -> Numbers:
    """Against zero. With one tail, whether the estimate is above it."""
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


def least_squares(outcome: np.ndarray, *predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope of each predictor, beside an intercept, and its standard error. NaN if they cannot be told apart."""
    design = np.column_stack([np.ones(len(outcome)), *predictors])
    count, size = design.shape
    if count < size + 2 or np.ptp(outcome) == 0 or np.linalg.matrix_rank(design) < size:
        return np.full(size - 1, np.nan), np.full(size - 1, np.nan)
    inverse = np.linalg.pinv(design)
    slopes = inverse @ outcome
    variance = np.sum((outcome - design @ slopes) ** 2) / (count - size)
    return slopes[1:], np.sqrt(variance * np.sum(inverse**2, axis=1))[1:]


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's r over the pairs that are complete. NaN with fewer than three, or if either does not vary."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3 or min(np.ptp(a[both]), np.ptp(b[both])) < 1e-12:
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def mean_known(values: Any) -> Any:
    """Over the first axis, passing over NaN. Unlike `nanmean`, silent where nothing is known."""
    values = np.asarray(values, float)
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)


def standard_error(values: Any) -> Any:
    """Of `mean_known`."""
    values = np.asarray(values, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(mean_known((values - mean_known(values)) ** 2) / (np.isfinite(values).sum(axis=0) - 1))
