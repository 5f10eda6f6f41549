"""Where valence and magnitude come from: the rewards that occur, the user's own labels, stages and late rewards."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from rewp.learning.fitting.hindsight import prediction_errors
from rewp.learning.models.choice_model import ChoiceModel
from rewp.learning.participant import ParticipantModel
from rewp.learning.tasks.players import rescorla_player, williams_player
from rewp.learning.trial import Trial
from rewp.schema.events import TrialEvent
from support.choices import play


def live(trials, rewards=(), name="default"):
    return list(map(ChoiceModel(name, rewards).learn, trials))


@pytest.mark.parametrize("name", ["default", "williams"])
@pytest.mark.parametrize("unused", [[-1], [10], [0.5], [-50, 50]])
@pytest.mark.parametrize("seed", [0, 4])
def test_a_reward_that_never_occurs_changes_no_error(name, unused, seed):
    trials = play(williams_player(seed), "words", 40, seed)
    plain, other = live(trials, [0, 1], name), live(trials, [0, 1, *unused], name)
    assert [each.estimate.rpe for each in other] == pytest.approx([each.estimate.rpe for each in plain])
    both_seen = next(at for at, trial in enumerate(trials) if trial.reward != trials[0].reward)
    assert other[both_seen:] == plain[both_seen:]
    assert all(each.positive in (None, bool(trial.reward)) for each, trial in zip(other, trials, strict=True))


def test_the_users_valence_overrules_the_sign_of_the_error():
    random = Random(0)
    payoffs = [random.choice([-25, -5, 5, 25]) for _ in range(100)]
    plain = [Trial(("A", "B"), random.choice("AB"), payoff) for payoff in payoffs]
    labelled = [replace(trial, valence=int(np.sign(trial.reward))) for trial in plain]
    gains = [payoff > 0 for payoff in payoffs]
    assert prediction_errors(plain).positive.tolist() != gains
    assert prediction_errors(labelled).positive.tolist() == [each.positive for each in live(labelled)] == gains


@pytest.mark.parametrize(
    ("trial", "right"),
    [
        (Trial(reward=10, expected=2), (2, 8, True, 0.8)),
        (Trial(reward=10, rpe=-3), (13, -3, False, 0.3)),
        (Trial(reward=0, expected=9, rpe=1, valence=-1), (9, 1, False, 0.1)),
        (Trial(reward=10, expected=10), (10, 0, True, 0)),
        (Trial(("A", "B"), "A", expected=4, rpe=-40), (4, -40, False, 1)),
    ],
)
def test_the_users_errors_count_live_and_in_hindsight_even_without_choices(trial, right):
    trials = [Trial(reward=0), Trial(reward=10), trial]
    last, errors = live(trials)[-1], prediction_errors(trials)
    assert (last.estimate.expected, last.estimate.rpe, last.positive, last.abs_rpe) == pytest.approx(right)
    assert (errors.expected[2], errors.rpe[2], errors.positive[2] == 1, errors.abs_rpe[2]) == pytest.approx(right)


def test_labels_need_no_rewards_and_hindsight_gives_all_magnitudes_one_unit():
    trials = [Trial(rpe=-5), Trial(valence=1), Trial(rpe=20), Trial()]
    errors = prediction_errors(trials)
    np.testing.assert_equal([errors.positive, errors.abs_rpe], [[0, 1, 1, np.nan], [0.25, np.nan, 1, np.nan]])
    assert [each.positive for each in live(trials)] == [False, True, True, None]


def test_every_stage_earns_the_reward_but_a_change_of_mind_does_not():
    first, undone = Trial(("L", "R"), "L", stimulus="start"), Trial(("x", "y"), "y", stimulus="left")
    trials = [Trial(("x", "y"), "x", reward, "left", stages=(first, undone)) for reward in (0, 1, 1, 1, 1)]
    trials.append(replace(first, reward=1))
    *_, last, probe = live(trials, [0, 1])
    assert last.estimate.values["y"] == pytest.approx(0.5) and probe.estimate.expected > 0.7
    errors = prediction_errors(trials)
    assert errors.expected[0] == 0.5 and errors.expected[-1] > 0.7
    assert (errors.fit.choices, len(errors.fit.p_choice)) == (11, 6)


def test_an_event_gives_back_its_labels_and_stages():
    stages = [{"options": ["L", "R"], "choice": "L"}, {"options": ["x"], "choice": "x"}]
    event = TrialEvent(trial=1, run=1, block=2, onset=0, stamp=0, stages=stages, labels={"rpe": 2}, **stages[1])
    assert Trial.from_event(event) == Trial(("x",), "x", block=2, rpe=2, stages=(Trial(("L", "R"), "L", block=2),))


def test_a_late_reward_teaches_what_a_prompt_one_would():
    prompt, late = ParticipantModel(rewards=[0, 1]), ParticipantModel(rewards=[0, 1])
    *trials, last = play(williams_player(0), "words", 30)
    for trial in trials:
        learned = prompt.learn(trial)
        prompt.monitor(trial, None)
        late.learn(replace(trial, reward=None))
        late.monitor(replace(trial, reward=None), None)
        assert late.settle(trial) == learned
    assert late.monitor(last, None) == prompt.monitor(last, None)


def test_a_reward_from_an_earlier_block_is_judged_by_that_blocks_values_and_leaves_the_new_ones():
    model, unpaid = ChoiceModel(rewards=[0, 1]), Trial(("A", "B"), "A")
    for trial in play(rescorla_player(0), trials=30):
        model.learn(trial)
    then = model.learn(unpaid).estimate.expected
    before = model.learn(Trial(("A", "B"), "B", 1, block=2)).estimate.values
    assert model.settle(replace(unpaid, reward=1)).estimate.rpe == pytest.approx(1 - then) != 0.5
    assert model.learn(replace(unpaid, block=2)).estimate.values == before
