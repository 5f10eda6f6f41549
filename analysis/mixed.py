"""The mixed models of Williams et al. 2019, equations 5 to 8."""

import warnings

import numpy as np
from scipy import stats

from .statistics import Numbers, correlation, least_squares

MIN_PEOPLE = 5
"""With fewer, the three variances of `(Trial | Participant)` cannot be estimated."""


def regress(outcome: np.ndarray, predictor: np.ndarray) -> Numbers | None:
    """Fit `outcome ~ predictor + (Trial | Participant)`. Both are (people, trials), NaN where missing.

    `r2` is the conditional R2GLMM of Johnson 2014, and `r2_marginal` the share of the fixed effect alone.
    A few people get ordinary least squares on their mean curve instead. None if there is nothing to fit.
    """
    known = np.isfinite(outcome) & np.isfinite(predictor)
    if np.isnan(correlation(outcome, predictor)):
        return None
    if known.any(axis=1).sum() >= MIN_PEOPLE:
        return _mixed(outcome[known], predictor[known], *np.nonzero(known))
    y, x = (values.mean(axis=0, where=known | ~known.any(axis=0))[known.any(axis=0)] for values in (outcome, predictor))
    (slope,), (error,) = least_squares(y, x)
    if np.isnan(slope):
        return None
    r2 = correlation(x, y) ** 2
    return _numbers("least squares", y.mean() - slope * x.mean(), slope, error, len(y) - 2, r2, r2)


def _mixed(y: np.ndarray, x: np.ndarray, person: np.ndarray, trial: np.ndarray) -> Numbers | None:
    from statsmodels.regression.mixed_linear_model import MixedLM

    # Standard units change no result, and spare the optimiser.
    ones = np.ones(len(y))
    fixed, random = np.column_stack([ones, stats.zscore(x)]), np.column_stack([ones, trial - trial.mean()])
    with warnings.catch_warnings():
        # A variance of zero is a sound answer, though statsmodels warns of it; Powell's method reaches it.
        warnings.simplefilter("ignore")
        try:
            fit = MixedLM(stats.zscore(y), fixed, person, random).fit(reml=True, method="powell")
        except np.linalg.LinAlgError:
            return None
    between = np.asarray(fit.cov_re)
    explained = np.var(fixed @ fit.fe_params, ddof=1)
    personal = np.mean(np.sum(random @ between * random, axis=1))
    total = explained + personal + fit.scale

    # As in lme4, the error is conditional on the variances; statsmodels' own is undefined when one of them is zero.
    covariance = (person[:, None] == person) * (random @ between @ random.T) + fit.scale * np.eye(len(y))
    error = np.sqrt(np.linalg.inv(fixed.T @ np.linalg.solve(covariance, fixed))[1, 1])
    unit = y.std() / x.std()
    slope, df = fit.fe_params[1] * unit, len(set(person)) - 1
    intercept = y.mean() + fit.fe_params[0] * y.std() - slope * x.mean()
    return _numbers("mixed", intercept, slope, error * unit, df, (explained + personal) / total, explained / total)


def _numbers(method: str, intercept: float, slope: float, error: float, df: int, r2: float, marginal: float) -> Numbers:
    f = (slope / error) ** 2 if error > 0 else np.inf
    test = {"f": f, "df": df, "p": stats.f.sf(f, 1, df)}
    return {"method": method, "intercept": intercept, "slope": slope, **test, "r2": r2, "r2_marginal": marginal}
