import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

from rewp.analysis.statistics import correlation
from rewp.analysis.williams.curves import TRIALS, fit_curves, trend_line
from rewp.analysis.williams.mixed import regress
from rewp.analysis.williams.tuning import BOUNDS, model_measures, tune


def trials_of(people):
    return np.tile(TRIALS, (people, 1))


def test_a_mixed_model_agrees_with_statsmodels_away_from_the_boundary():
    rng, trial = np.random.default_rng(0), trials_of(28)
    y = 3 + rng.normal(0, 2, (28, 1)) + (1 + rng.normal(0, 0.7, (28, 1))) * trial + rng.normal(size=trial.shape)
    y[rng.random(y.shape) < 0.1] = np.nan
    table = pd.DataFrame({"y": y.ravel(), "trial": trial.ravel(), "person": np.repeat(range(28), 5)}).dropna()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = mixedlm("y ~ trial", table, groups="person", re_formula="~trial").fit(method="powell")
    design = theirs.model.exog
    fixed = np.var(design @ theirs.fe_params, ddof=1)
    random = np.einsum("ij,jk,ik->i", design, theirs.cov_re, design).mean()

    ours = regress(y, trial)
    assert [ours["intercept"], ours["slope"]] == pytest.approx(list(theirs.fe_params), abs=2e-3)
    assert ours["f"] == pytest.approx(theirs.tvalues["trial"] ** 2, rel=0.02)
    assert ours["r2"] == pytest.approx((fixed + random) / (fixed + random + theirs.scale), abs=2e-3)
    assert ours["r2_marginal"] == pytest.approx(fixed / (fixed + random + theirs.scale), abs=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_people_who_are_all_alike_keep_their_fixed_slope(seed):
    y = np.array([1.6, 1.1, 0.9, 0.83, 0.83]) + np.random.default_rng(seed).normal(0, 0.03, (6, 5))
    fit = regress(y, trials_of(6))
    assert fit["slope"] == pytest.approx(fit["means"]["slope"], rel=1e-3)
    assert fit["f"] > 50 and fit["r2"] == pytest.approx(fit["means"]["r2"], abs=0.04)


def test_learners_exactly_on_their_own_lines_and_measures_that_do_not_vary():
    slopes = np.random.default_rng(1).normal(-1, 0.2, (8, 1))
    assert regress(slopes * TRIALS, trials_of(8))["r2"] == pytest.approx(1, abs=1e-4)
    assert regress(np.ones((8, 5)), trials_of(8)) is None
    assert regress(np.full((8, 5), np.nan), trials_of(8)) is None


@pytest.mark.parametrize("people", [1, 12])
def test_each_trend_wins_on_its_own_kind_of_curve(people):
    truths = {"linear": 6 - TRIALS, "exponential": 5 * np.exp(-0.6 * TRIALS), "power": 5 * TRIALS**-0.8}
    noise = np.random.default_rng(2).lognormal(0, 0.01, (people, 3, 5))
    measures = fit_curves(np.array(list(truths.values())) * noise)["measures"]
    for (trend, truth), measure in zip(truths.items(), measures.values(), strict=True):
        assert max(measure["trends"], key=lambda name: measure["trends"][name]["means"]["r2"]) == trend
        assert trend_line(measure, trend, TRIALS) == pytest.approx(truth, rel=0.04)


def test_no_trend_is_best_where_nothing_changes():
    level = np.array([2.0, 1, 3, 1, 2])
    assert fit_curves(np.array([[level] * 3]))["measures"]["amplitude"]["best"] is None


def test_negative_amplitudes_are_shifted_for_the_logarithm_and_back_for_the_line():
    amplitudes = np.array([4, 1, -0.5, -1, -1.3])
    measure = fit_curves(np.array([[TRIALS, TRIALS, amplitudes]]))["measures"]["amplitude"]
    assert measure["shift"] > 1.3 and len(measure["trends"]) == 3
    assert trend_line(measure, "exponential", TRIALS) == pytest.approx(amplitudes, abs=0.8)


def test_tuning_improves_on_its_start_and_keeps_to_the_bounds():
    person = model_measures(99, alpha=0.85, beta=8, initial_weight=0)
    tuned = tune(person, seed=0)
    start = model_measures(0, **{name: np.mean(bounds) for name, bounds in BOUNDS.items()})
    assert tuned.summed_correlation > sum(abs(correlation(*pair)) for pair in zip(start, person, strict=True)) + 0.02
    assert tuned.parameters["alpha"] > 0.65
    assert all(low <= tuned.parameters[name] <= high for name, (low, high) in BOUNDS.items())
