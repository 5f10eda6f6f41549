"""The mixed models of Williams et al. 2019, equations 5 to 8.

They are fitted as lme4 does it, by REML over the Cholesky factor of the random effects' covariance. Learning curves
often put that covariance at its boundary, where the optimisers of statsmodels' `MixedLM` go astray.
"""

import numpy as np
from scipy import optimize, stats

from ..statistics import Numbers, correlation, least_squares, mean_known

MIN_PEOPLE = 5
"""With fewer, the three variances of `(Trial | Participant)` cannot be estimated."""
STARTS = ((1, 0, 1), (0.1, 0, 0.1), (3, -3, 0.1), (3, 3, 0.1))
"""Starting points for the Cholesky factor: large, small, and correlated either way. The best fit is kept."""
LARGEST_FACTOR = 1e3
"""In residual standard deviations. A model's errors can lie exactly on each learner's line, leaving no residual."""


def regress(outcome: np.ndarray, predictor: np.ndarray) -> Numbers | None:
    """Fit `outcome ~ predictor + (Trial | Participant)`. Both are (people, trials), NaN where missing.

    `r2` is the conditional R2GLMM of Johnson 2014, and `r2_marginal` the share of the fixed effect alone.
    `means` is a least-squares line through the mean at each trial, which is all that a few people get.
    None if there is nothing to fit.
    """
    known = np.isfinite(outcome) & np.isfinite(predictor)
    y, x = (mean_known(np.where(known, values, np.nan))[known.any(axis=0)] for values in (outcome, predictor))
    (slope,), (error,), _ = least_squares(y, x)
    if np.isnan(slope):
        return None
    r2 = correlation(x, y) ** 2
    means = {"intercept": y.mean() - slope * x.mean(), "slope": slope, "r2": r2}
    if (present := known.any(axis=1)).sum() >= MIN_PEOPLE:
        return _mixed(outcome[present], predictor[present], known[present]) | {"means": means}
    return {"method": "least squares", **means, **_f_test(slope, error, len(y) - 2), "r2_marginal": r2, "means": means}


def _mixed(outcome: np.ndarray, predictor: np.ndarray, known: np.ndarray) -> Numbers:
    people, trials = known.shape
    ones, count = np.ones(known.shape), known.sum()
    # A missing value becomes a row of zeros, which adds nothing to any sum.
    columns = np.where(known[..., None], np.dstack([ones, predictor, outcome]), 0)
    random = known[..., None] * np.column_stack([np.ones(trials), np.arange(trials) - (trials - 1) / 2])

    def solve(factor: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float, np.ndarray]:
        """The REML deviance, the fixed effects, their covariance, the residual variance and each row's random one."""
        loadings = random @ np.array([[factor[0], 0], [factor[1], factor[2]]])
        root = np.linalg.cholesky(loadings @ loadings.transpose(0, 2, 1) + np.eye(trials))
        white = np.linalg.solve(root, columns).reshape(-1, 3)
        inverse = np.linalg.inv(white[:, :2].T @ white[:, :2])
        fixed = inverse @ white[:, :2].T @ white[:, 2]
        residual = max(np.sum((white[:, 2] - white[:, :2] @ fixed) ** 2) / (count - 2), 1e-30)
        determinants = 2 * np.log(np.einsum("pii->pi", root)).sum() - np.linalg.slogdet(inverse)[1]
        deviance = determinants + (count - 2) * np.log(residual)
        return deviance, fixed, residual * inverse, residual, residual * np.sum(loadings**2, axis=2)

    bounds = [(-LARGEST_FACTOR, LARGEST_FACTOR)] * 3
    fits = [optimize.minimize(lambda f: solve(f)[0], start, method="Nelder-Mead", bounds=bounds) for start in STARTS]
    _, (intercept, slope), covariance, residual, personal = solve(min(fits, key=lambda fit: fit.fun).x)
    explained = np.var(slope * predictor[known], ddof=1)
    total = explained + personal[known].mean() + residual
    return {
        "method": "mixed",
        "intercept": intercept,
        "slope": slope,
        **_f_test(slope, np.sqrt(covariance[1, 1]), people - 1),
        "r2": 1 - residual / total,
        "r2_marginal": explained / total,
    }


def _f_test(slope: float, error: float, df: int) -> Numbers:
    f = (slope / error) ** 2 if error > 0 else np.inf
    return {"f": f, "df": df, "p": stats.f.sf(f, 1, df)}
