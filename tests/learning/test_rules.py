"""Both papers' models, against their equations written out plainly."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from rewp.learning.models.rules import RescorlaWagner, StimulusResponse
from rewp.learning.models.scale import RewardScale
from rewp.learning.models.uncertainty import Experience
from rewp.learning.tasks.players import simulate_williams

STIMULI, RESPONSES = "stu", "abcd"
histories = st.lists(st.tuples(st.sampled_from(STIMULI), st.sampled_from(RESPONSES), st.booleans()), max_size=40)
rates = st.floats(0.01, 1)


@given(histories, rates, rates, st.floats(0, 0.9))
def test_rescorla_wagner_follows_its_equation(history, alpha, loss_alpha, decay):
    rule = RescorlaWagner(RewardScale([0, 1]), np.array([alpha]), np.array([loss_alpha]), np.array([decay]))
    q = defaultdict(lambda: 0.5)
    for stimulus, choice, won in history:
        rule.update(stimulus, choice, float(won))
        for pair in q.keys() - {(stimulus, choice)}:
            q[pair] += decay * (0.5 - q[pair])
        q[stimulus, choice] += (alpha if won else loss_alpha) * (won - q[stimulus, choice])
    for stimulus in STIMULI:
        assert rule.values(stimulus, RESPONSES)[:, 0] == pytest.approx([q[stimulus, r] for r in RESPONSES])


@given(histories, rates, st.floats(-1, 1))
def test_williams_follows_its_equations(history, alpha, initial_weight):
    rule = StimulusResponse(RewardScale([0, 1]), np.array([alpha]), np.array([initial_weight]))
    v = dict.fromkeys(product(STIMULI, RESPONSES), initial_weight)
    for stimulus, choice, correct in history:
        rule.update(stimulus, choice, float(correct))
        change = alpha * ((1 if correct else -1) - v[stimulus, choice])
        v[stimulus, choice] += change
        for s, r in v:
            if correct and (s == stimulus) != (r == choice):
                v[s, r] = max(v[s, r] - change, -1)
    for stimulus in STIMULI:
        expected = [v[stimulus, response] for response in RESPONSES]
        assert 2 * rule.values(stimulus, RESPONSES)[:, 0] - 1 == pytest.approx(expected, abs=1e-9)


def test_values_stay_exact_when_the_range_of_rewards_turns_out_wider():
    growing = RewardScale()
    late, early = RescorlaWagner(growing, np.array([0.3])), RescorlaWagner(RewardScale([-5, 20]), np.array([0.3]))
    for choice, reward in [("a", 1), ("b", 0), ("a", 20), ("b", -5), ("a", 3)]:
        growing.include(reward)
        late.update(None, choice, reward)
        early.update(None, choice, reward)
    assert late.values(None, "abc") == pytest.approx(early.values(None, "abc"))


def accuracy_by_showing(trials):
    return [np.mean([trial.correct for trial in trials if trial.showing == showing]) for showing in range(1, 6)]


def test_williams_temperature_must_multiply_the_values():
    assert softmax(np.array([1, -1, -1, -1]) / 5.82)[0] == pytest.approx(0.32, abs=0.005)
    as_printed = simulate_williams(0, beta=1 / 5.82, max_trials=1000)
    assert len({trial.stimulus for trial in as_printed}) == 6, "it never leaves the first block"

    learners = [simulate_williams(seed) for seed in range(5)]
    assert all(len({trial.stimulus for trial in trials}) > 50 and len(trials) < 500 for trials in learners)
    trials = [trial for trials in learners for trial in trials]
    curve = accuracy_by_showing(trials)
    assert curve[0] < 0.6 < curve[1] < curve[2] and curve[4] > 0.97
    for measure in ("rt", "rpe"):
        means = [np.mean([getattr(t, measure) for t in trials if t.showing == n and t.correct]) for n in range(1, 6)]
        assert means == sorted(means, reverse=True)


def test_uncertainty_is_the_variance_of_a_beta_distribution_and_the_smoothed_error():
    experience = Experience()
    for reward in [1, 1, 0, 1]:
        experience = experience.after(reward, rpe=-0.2)
    assert experience.variance == pytest.approx(stats.beta(4, 2).var())
    assert experience.smoothed_abs_rpe == pytest.approx(0.2 + 0.3 * 0.9**4)


@pytest.mark.parametrize(
    ("rewards", "reward", "rpe", "positive"),
    [
        ([0, 1], 1, 0, True),
        ([-10, -1], -1, -0.5, True),
        ([0, 1], 0, 0, False),
        ([0, 5, 10], 5, -1, False),
        ([0, 5, 10], 5, 1, True),
        ([0, 5, 10], 5, 0, None),
        ([1], 1, 0.5, None),
    ],
)
def test_valence_is_the_better_of_two_outcomes_or_else_the_sign_of_the_error(rewards, reward, rpe, positive):
    assert RewardScale(rewards).positive(reward, rpe) is positive
