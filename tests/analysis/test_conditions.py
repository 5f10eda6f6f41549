import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rewp.analysis.behaviour.choices import stays
from rewp.analysis.conditions import error_groups, showings
from rewp.analysis.philiastides.regressions import pool_regressions
from rewp.learning.trial import Trial


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_each_valence_is_halved_with_the_smaller_errors_below(trials):
    positive, size = np.array(trials, float).reshape(-1, 2).T
    groups = error_groups(positive, size)
    for sign, valence in enumerate(("negative", "positive")):
        low, high = size[groups == f"low_{valence}"], size[groups == f"high_{valence}"]
        if len(set(size[positive == sign])) < 2:
            assert (groups[positive == sign] == valence).all()
        else:
            assert len(low) + len(high) == (positive == sign).sum() and len(low) - len(high) in (0, 1)
            assert low.max() <= high.min()


def test_tied_errors_are_not_split_into_early_and_late_trials():
    high = error_groups(np.ones(400), np.r_[0, np.full(399, 0.5)]) == "high_positive"
    assert high[:200].mean() == pytest.approx(0.5, abs=0.1)


def test_correct_trials_are_counted_for_each_word_as_in_the_papers_example():
    words = ["happy", "shirt"] * 4 + [None, "happy"]
    trials = pd.DataFrame({"stimulus": words, "block": [1] * 9 + [2]})
    correct = np.array([0, 1, 1, 0, 1, 1, 1, 1, 1, 1], bool)
    np.testing.assert_equal(showings(trials, correct), [np.nan, 1, 1, np.nan, 2, 2, 3, 3, np.nan, 1])


def test_a_stay_waits_for_the_choice_to_be_on_offer_again_within_its_block():
    offers = [("AB", "A", 1), ("BC", "B", 1), ("CA", "A", 1), ("AB", "A", 1), ("AB", "A", 2)]
    trials = [Trial(tuple(options), choice, block=block) for options, choice, block in offers]
    np.testing.assert_equal(stays(trials), [1, 0, 1, np.nan, np.nan])


@pytest.mark.parametrize(("tails", "alternative"), [(1, "greater"), (2, "two-sided")])
def test_slopes_are_tested_across_people(tails, alternative):
    slopes, about = [0.1, 0.3, -0.05, 0.2], dict.fromkeys(("model", "comparison", "group", "predictor"), "x")
    (row,) = pool_regressions([[about | {"estimate": slope, "tails": tails}] for slope in slopes])
    expected = stats.ttest_1samp(slopes, 0, alternative=alternative)
    assert (row["t"], row["p"], row["df"]) == pytest.approx((expected.statistic, expected.pvalue, 3))
