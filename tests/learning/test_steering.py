"""The tasks that the EEG steers, on simulated scores."""

from collections import Counter
from itertools import groupby
from random import Random

import numpy as np
import pytest
from pydantic import ValidationError

from rewp.common.errors import InputError
from rewp.learning.participant import ParticipantModel
from rewp.learning.tasks import settle
from rewp.learning.trial import Neural, Trial
from rewp.schema.learner import TaskSettings


def scores(seed, claimed=1.2, effect=1.0, shift=0.0, weak=False):
    """A decoder that claims one d', of which `effect` is left, and whose scores have shifted by so many SDs."""
    random = Random(f"scores {seed}")
    return lambda good: Neural(evidence=claimed * random.gauss(shift + (good - 0.5) * effect * claimed, 1), weak=weak)


def play(decoder, wanted, loop=None, **task):
    """Each item with the steering that followed it, and the last item. `wanted` gives the option for an item."""
    participant, course = ParticipantModel(task=TaskSettings(**task), **(loop or {})), []
    while not (item := participant.next()).stop:
        trial = Trial(choice=item.proposal, stimulus=item.stimulus, reward=item.rewards.get(item.proposal))
        participant.learn(trial) if item.rewards else None
        assert participant.monitor(trial, decoder(item.proposal == (item.target or wanted(item)))) is None
        course.append((item, participant.steering()))
    return course, item


def decisions(count, wanted="B", loop=None, **decoder):
    ends = [play(scores(seed, **decoder), lambda _: wanted, loop, name="choose", seed=seed)[1] for seed in range(count)]
    return Counter(end.decision.option for end in ends), np.mean([end.after_trial for end in ends])


def test_a_round_ends_at_the_first_showing_that_reaches_the_confidence():
    course, end = play(scores(0), lambda _: "C", name="choose", confidence=0.99)
    selections = [steering.selection for _, steering in course]
    assert [each.showings for each in selections] == list(range(1, len(course) + 1))
    assert all(sum(each.posterior.values()) + each.p_none == pytest.approx(1) for each in selections)
    assert max(max(each.posterior.values()) for each in selections[:-1]) < 0.99 <= end.decision.p
    assert end.decision == selections[-1].decision and end.decision.option == "C"
    assert not any(item.rewards or item.target for item, _ in course)
    assert max(len(list(run)) for _, run in groupby(item.proposal for item, _ in course)) == 2


def test_it_finds_the_wanted_option_in_few_showings():
    decided, showings = decisions(100)
    assert decided["B"] >= 93 and showings < 22


@pytest.mark.parametrize(
    "decoder", [{"shift": 0.5}, {"shift": -0.5}, {"effect": 0.5}, {"effect": 0, "claimed": 0.25, "weak": True}], ids=str
)
def test_wrong_decisions_stay_within_the_confidence_when_the_decoder_is_not_as_it_claims(decoder):
    decided, _ = decisions(60, **decoder)
    assert decided["A"] + decided["C"] + decided["D"] <= 6


def test_with_no_option_wanted_it_seldom_decides_and_says_so_once_that_is_clear():
    assert decisions(50, wanted=None)[0][None] >= 42
    _, end = play(scores(0, claimed=3), lambda _: None, name="choose")
    assert end.decision.none_wanted and end.decision.option is None and end.after_trial < 80


def test_rejected_trials_teach_nothing_but_use_up_the_round():
    course, end = play(lambda good: None, lambda _: "A", name="choose", trials=7, options=["yes", "no"])
    assert (end.after_trial, end.decision.option, end.decision.none_wanted) == (7, None, False)
    assert course[-1][1].selection.posterior["yes"] == pytest.approx(course[-1][1].selection.posterior["no"])


def test_one_wild_score_does_not_decide():
    values = iter([1e3, *[0] * 5])
    _, end = play(lambda good: Neural(evidence=next(values), weak=False), lambda _: "A", name="choose", trials=6)
    assert end.decision.option is None


def test_rounds_follow_each_other_and_each_decision_comes_with_the_next_item():
    options = [str(number) for number in range(64)]
    task = {"name": "choose", "options": options, "rounds": 3, "confidence": 0.999}
    course, end = play(scores(1, claimed=3), lambda item: options[item.round], **task)
    given = [(item.round, item.decision.option) for item, _ in course if item.decision]
    assert [*given, end.decision.option] == [(2, "1"), (3, "2"), "3"]


def test_shown_targets_calibrate_until_the_decoder_is_trusted():
    decoder, calls = scores(2, claimed=2), iter(range(1000))
    course, end = play(
        lambda good: Neural(evidence=decoder(good).evidence, weak=next(calls) < 40),
        lambda _: "D",
        name="choose",
        calibration=200,
    )
    shown = [item for item, steering in course if steering.selection.phase == "calibration"]
    assert Counter(item.target for item in shown) == dict.fromkeys("ABCD", 12)
    assert all(item.rewards[item.proposal] == (item.proposal == item.target) for item in shown)
    assert 0.25 < np.mean([item.proposal == item.target for item in shown]) < 0.5
    assert not any(item.rewards or item.target or item.round != 1 for item, _ in course[48:])
    assert (end.decision.option, end.message) == ("D", None)


def test_it_says_plainly_when_calibration_does_not_beat_chance():
    course, end = play(scores(0, effect=0, weak=True), lambda _: "A", name="choose", calibration=30)
    assert len(course) == 30 and end.decision is None and "did not beat chance in 30 showings" in end.message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "choose", "options": ["A"]}, "at least 2"),
        ({"name": "choose", "options": list(range(65))}, "at most 64"),
        ({"name": "agent", "options": ["A", "B", "A"]}, "'A' stands twice"),
        ({"name": "choose", "confidence": 1}, "confidence"),
        ({"name": "words", "confidence": 0.9}, "confidence"),
    ],
)
def test_settings_that_make_no_task_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        settle(TaskSettings(**settings))


def test_a_session_draws_and_records_a_seed_unless_it_is_given_one():
    drawn = [settle(TaskSettings(name="choose")) for _ in range(3)]
    assert len({each.seed for each in drawn}) > 1 and drawn[0].trials == 80
    assert settle(drawn[0]) == drawn[0] and settle(TaskSettings(name="words", seed=0)).seed == 0


def test_the_agent_learns_each_state_and_follows_a_change_of_mind():
    def wanted(item):
        return "A" if item.stimulus == "day" else "B" if item.after_trial < 200 else "C"

    course, _ = play(scores(0), wanted, name="agent", stimuli=["day", "night"], trials=400)
    approved = [item.proposal == wanted(item) for item, _ in course]
    assert np.mean(approved[100:200]) > 0.9 and np.mean(approved[300:]) > 0.9
    last = {steering.policy.stimulus: steering.policy for _, steering in course}
    assert (last["day"].best, last["night"].best) == ("A", "C")
    first = course[0][1].policy.approval["A"]
    assert first.high - first.low > 0.9 > 1 - last["day"].approval["A"].low


def test_a_reward_counts_in_full_whatever_the_eeg_says_even_if_it_comes_late():
    participant = ParticipantModel(task=TaskSettings(name="agent", options=["A", "B"]))
    participant.learn(paid := Trial(choice="B", stimulus="s", reward=1))
    participant.monitor(paid, Neural(evidence=-2, weak=False))
    assert participant.steering().policy.approval["B"].value > 0.9 and participant.next("s").proposal == "B"

    first = participant.next("t").proposal
    participant.learn(unpaid := Trial(choice=first, stimulus="t"))
    participant.monitor(unpaid, Neural(evidence=2, weak=False))
    assert participant.next("t").proposal == first
    participant.settle(Trial(choice=first, stimulus="t", reward=0))
    assert participant.next("t").proposal != first


def test_only_an_agent_is_asked_about_a_stimulus():
    with pytest.raises(InputError, match="picks its own stimuli"):
        ParticipantModel(task=TaskSettings(name="words")).next("s")


@pytest.mark.parametrize("mode", ["shuffled", "yoked", "behaviour"])
def test_sham_loops_stay_at_chance(mode):
    def run(seed, **loop):
        wanted = Random(seed).choice("ABCD")
        course, _ = play(scores(seed, claimed=2), lambda _: wanted, loop, name="agent", seed=seed, trials=40)
        return course[-1][0].proposal == wanted, [Neural(evidence=steering.evidence) for _, steering in course]

    right, donor = run(1000)
    assert right and 0.12 < np.mean([run(seed, loop=mode, yoked=donor)[0] for seed in range(80)]) < 0.38


def test_a_loop_of_the_users_own_is_steered_by_trials_with_an_id_and_no_reward():
    participant = ParticipantModel(loop="yoked", yoked=[Neural(evidence=-1.5)])
    participant.monitor(Trial(choice="up"), Neural(evidence=2, weak=False))
    assert (participant.steering(has_id=True).evidence, participant.steering(has_id=True).weak) == (-1.5, False)
    assert participant.steering(has_id=False) is None
    participant.monitor(Trial(choice="up", reward=1), None)
    assert participant.steering(has_id=True) is None
