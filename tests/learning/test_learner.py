import json
import pickle
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewp.learning import recent
from rewp.learning.fitting.online import follow
from rewp.learning.models.choice_model import ChoiceModel
from rewp.learning.participant import ParticipantModel
from rewp.learning.tasks.players import rescorla_player, williams_player
from rewp.learning.trial import Neural, Trial
from support.choices import play

NAMES = ["default", "philiastides", "williams"]
names = st.sampled_from("abcd")
any_trial = st.builds(
    Trial,
    options=st.lists(names, max_size=4).map(tuple),
    choice=st.none() | names,
    reward=st.none() | st.sampled_from([0, 1, -1, 1e9, -1e9, 1e-9]) | st.floats(-100, 100),
    stimulus=st.none() | names,
    rt=st.none() | st.floats(0, 1e6),
    block=st.integers(1, 2),
)
any_neural = st.none() | st.builds(Neural, st.none() | st.floats(0, 1), st.none() | st.floats(-10, 10))


def estimates(trials, name="default", rewards=(0, 1)):
    model = ChoiceModel(name, rewards)
    return [model.learn(trial).estimate for trial in trials]


def log_loss(trials, name):
    return -np.mean([np.log(e.p_options[t.choice]) for t, e in zip(trials, estimates(trials, name), strict=True)])


@given(st.sampled_from(NAMES), st.lists(st.tuples(any_trial, any_neural), max_size=25))
def test_any_markers_give_finite_and_sensible_estimates(name, trials):
    session = ParticipantModel(learner=name)
    for trial, neural in trials:
        learned, knowledge = session.learn(trial), session.monitor(trial, neural)
        json.dumps([each and each.model_dump() for each in (learned.estimate, knowledge)], allow_nan=False)
        if (estimate := learned.estimate) and trial.options:
            assert set(estimate.p_options) == set(trial.options)
            assert sum(estimate.p_options.values()) == pytest.approx(1) and min(estimate.p_options.values()) > 0
        assert learned.abs_rpe is None or 0 <= learned.abs_rpe <= 1 + 1e-6
        if knowledge:
            assert all(0 <= p <= 1 for p in knowledge.p_known.values())
            for interval in filter(None, [knowledge.accuracy, knowledge.retention, knowledge.trials_to_mastery]):
                assert interval.low <= interval.value <= interval.high


@pytest.mark.parametrize("name", NAMES)
def test_a_forecast_knows_nothing_of_its_own_choice_or_reward(name):
    *earlier, last = play(rescorla_player(0), trials=30)
    other = replace(last, choice=(set(last.options) - {last.choice}).pop(), reward=500, rt=9)
    assert estimates([*earlier, last], name)[-1].p_options == estimates([*earlier, other], name)[-1].p_options


@pytest.mark.parametrize("name", NAMES)
def test_the_unit_of_reward_changes_only_the_values(name):
    trials = play(rescorla_player(1), trials=40)
    plain = estimates(trials, name)[-1]
    points = estimates([replace(t, reward=50 * t.reward - 10) for t in trials], name, [-10, 40])[-1]
    assert points.p_options == pytest.approx(plain.p_options)
    assert (points.expected, points.rpe) == pytest.approx((50 * plain.expected - 10, 50 * plain.rpe))
    assert (points.alpha, points.beta) == pytest.approx((plain.alpha, plain.beta))


def test_intervals_narrow_and_cover_the_true_parameters():
    random, covered, narrowed = np.random.default_rng(0), [], []
    for seed in range(25):
        alpha, beta = random.uniform(0.1, 0.8), random.uniform(2, 9)
        course = estimates(play(rescorla_player(seed, alpha, beta), seed=seed), "philiastides")
        (alpha_low, alpha_high), (beta_low, beta_high) = course[-1].alpha_interval, course[-1].beta_interval
        covered += [alpha_low <= alpha <= alpha_high, beta_low <= beta <= beta_high]
        narrowed.append((alpha_high - alpha_low) / np.ptp(course[5].alpha_interval))
    assert np.mean(covered) >= 0.88
    assert np.median(narrowed) < 0.35


def test_each_papers_learner_forecasts_its_own_kind_best_and_the_default_comes_close():
    reversal, words = play(rescorla_player(2), trials=700), play(williams_player(2, beta=2.5), "words", 700)
    assert log_loss(words, "williams") < log_loss(words, "philiastides")
    assert log_loss(reversal, "philiastides") < log_loss(reversal, "williams")
    assert log_loss(reversal, "default") < 1.03 * log_loss(reversal, "philiastides")


@pytest.mark.parametrize("habit", ["alternates", "takes the left", "repeats"])
def test_the_default_learner_picks_up_habits_that_values_cannot_explain(habit):
    random, trials, last = Random(0), [], "A"
    for _ in range(200):
        options = tuple(random.sample("AB", 2))
        usual = {"alternates": "AB"[last == "A"], "takes the left": options[0], "repeats": last}[habit]
        last = usual if random.random() < 0.8 else random.choice(options)
        trials.append(Trial(options, last, random.randint(0, 1)))
    assert log_loss(trials, "default") < 0.45 and log_loss(trials, "philiastides") > 0.6


def test_a_thousand_options_and_graded_rewards():
    options, random = tuple(map(str, range(1000))), Random(0)
    last = estimates([Trial(options, "3", 0), *(Trial(options, "7", random.uniform(50, 100)) for _ in range(8))])[-1]
    assert max(options, key=last.p_options.get) == max(options, key=last.values.get) == "7"
    assert last.p_switch < 0.1


def test_switching_is_likelier_after_a_loss():
    earlier = play(rescorla_player(3), trials=100)
    win, loss = (estimates([*earlier, Trial(("A", "B"), "A", reward)])[-1] for reward in (1, 0))
    assert loss.p_switch > win.p_switch + 0.2


def test_feedback_without_choices_tracks_the_reward_rate():
    random, model = Random(0), ChoiceModel()
    for rate in (0.8, 0.2):
        course = [model.learn(Trial(reward=float(random.random() < rate))) for _ in range(200)]
        assert np.mean([learned.estimate.expected for learned in course[20:]]) == pytest.approx(rate, abs=0.07)
    assert (course[-1].estimate.alpha, course[-1].estimate.p_options, course[-1].abs_rpe) == (None, {}, None)


def test_feedback_without_a_reward_teaches_nothing():
    trials = play(rescorla_player(4), trials=20)
    assert estimates([*trials[:10], replace(trials[10], reward=None), *trials[10:]])[-1] == estimates(trials)[-1]


def test_a_new_block_forgets_the_values_but_not_the_person():
    *_, before, after = estimates([*play(rescorla_player(5), trials=100), Trial(("A", "B"), "A", 1, block=2)])
    assert after.expected == pytest.approx(0.5)
    assert after.alpha == pytest.approx(before.alpha)


@pytest.mark.parametrize("truth", ["afresh", "carry"])
def test_a_table_shows_by_itself_what_its_blocks_mean(truth):
    random, trials = Random(0), []
    for block in range(1, 13):
        good, known = random.choice("ABCD") if truth == "afresh" else "A", truth == "carry"
        for _ in range(8):
            choice = good if known else random.choice("ABCD")
            known = choice == good
            trials.append(Trial(tuple("ABCD"), choice, float(known), block=block))
    loss = {
        blocks: -sum(
            np.log(e.p_options[t.choice]) for t, e in zip(trials, follow(trials, "default", blocks), strict=True)
        )
        for blocks in ("auto", "afresh", "carry")
    }
    assert loss[truth] <= loss["auto"] < loss[truth] + np.log(2) + 1e-9 < max(loss.values())


def calls_made(work):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    work()
    sys.setprofile(None)
    return count


@pytest.mark.parametrize("name", NAMES)
def test_work_and_memory_do_not_grow_with_the_trials(name):
    session, random = ParticipantModel(learner=name, rewards=[0, 1], loop="shuffled"), Random(0)

    def run(trials):
        for _ in range(trials):
            trial = Trial(tuple("abc"), random.choice("abc"), random.randint(0, 1), random.choice("stu"), 0.5)
            session.learn(trial)
            session.monitor(trial, Neural(random.random(), random.random()))

    run(250)
    early, size = calls_made(lambda: run(50)), len(pickle.dumps(session))
    run(2000 if name == "default" else 300)
    assert calls_made(lambda: run(50)) < 1.05 * early
    assert len(pickle.dumps(session)) < size + 500


@pytest.mark.parametrize("name", NAMES)
def test_ever_new_stimuli_take_bounded_memory(name, monkeypatch):
    monkeypatch.setattr(recent, "CAPACITY", 50)
    model, sizes = ChoiceModel(name), []
    for number in range(1000, 1300):
        model.learn(Trial((f"a{number}", f"b{number}"), f"a{number}", number % 2, f"s{number}"))
        sizes.append(len(pickle.dumps(model)) if number % 100 == 99 else 0)
    assert sizes[-1] < 1.02 * sizes[199]
