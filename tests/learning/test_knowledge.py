"""Knowledge monitoring, the weight of the EEG, and the loop's modes."""

from copy import deepcopy
from functools import cache
from random import Random

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from rewp.learning.knowledge.guess_regressor import GuessRegressor
from rewp.learning.knowledge.tracker import MIN_CAPACITY, KnowledgeTracker
from rewp.learning.participant import ParticipantModel
from rewp.learning.trial import Neural, Trial
from rewp.schema.learner import TaskSettings
from support.choices import answer

OPTIONS = tuple("abcd")


class Pupil:
    """Keeps a word that it got right for a random time, which grows each time."""

    def __init__(self, seed):
        self.random, self.until, self.hits = Random(seed), {}, {}

    def answer(self, item):
        knew = item.after_trial < self.until.get(item.stimulus, 0)
        choice = max(item.options, key=item.rewards.get) if knew else self.random.choice(item.options)
        if item.rewards[choice]:
            hits = self.hits[item.stimulus] = self.hits.get(item.stimulus, 0) + 1
            self.until[item.stimulus] = item.after_trial + self.random.expovariate(1 / (5 * 2.5**hits))
        return answer(item, choice), knew


def telling(trial, knew, random):
    return Neural(0.5, random.gauss(0.6 - 0.3 * knew, 0.15))


def telling_by_valence(trial, knew, random):
    return Neural(1 / (1 + np.exp(random.gauss(2 * knew - 2, 1))), None)


def only_wins_from_losses(trial, knew, random):
    return Neural(random.uniform(0.9, 1) if trial.reward else random.uniform(0, 0.1), random.gauss(trial.reward, 0.1))


def backwards(trial, knew, random):
    return Neural(0.5, random.gauss(0.3 * knew, 0.15))


@cache
def session(eeg, loop="eeg", yoked=(), trials=300):
    """Each trial with whether it was known, its EEG, and the knowledge after it."""
    participant = ParticipantModel(
        task=TaskSettings(name="words", schedule="adaptive", trials=trials), loop=loop, yoked=yoked
    )
    pupil, random, course = Pupil(0), Random(1), []
    while not (item := participant.next()).stop:
        trial, knew = pupil.answer(item)
        neural = eeg and eeg(trial, knew, random)
        course.append((trial, knew, neural, participant.monitor(trial, neural)))
    return course


def column(course, at):
    return [row[at] for row in course]


def auc_of_guesses(course):
    return roc_auc_score(*np.transpose([(not knew, k.p_guess) for trial, knew, _, k in course if trial.reward]))


def after(*answers, participant=None):
    participant = participant or ParticipantModel(rewards=[0, 1])
    for stimulus, correct in answers:
        participant.monitor(Trial(OPTIONS, "a" if correct else "b", float(correct), stimulus), None)
    return participant.knowledge()


def test_a_first_right_answer_may_be_a_guess_and_later_ones_hardly():
    once, thrice, failed = after(("s", True)), after(*[("s", True)] * 3), after(*[("s", True)] * 3, ("s", False))
    assert once.p_guess > 0.5 > 0.15 > thrice.p_guess
    assert failed.p_known["s"] < once.p_known["s"] < thrice.p_known["s"]


def test_knowledge_fades_while_other_trials_pass():
    participant = ParticipantModel(rewards=[0, 1])
    fresh = after(("s", False), ("s", True), participant=participant)
    assert fresh.retention.value < fresh.accuracy.value
    for _ in range(200):
        assert participant.monitor(Trial(reward=1), None) is None
    assert after(("t", True), participant=participant).p_known["s"] < fresh.p_known["s"] / 2


def test_a_test_trial_without_feedback_shows_nothing_and_a_new_block_brings_new_items():
    participant = ParticipantModel(rewards=[0, 1])
    after(("s", True), participant=participant)
    knowledge = participant.monitor(Trial(OPTIONS, "a", None, "t"), None)
    assert (list(knowledge.p_known), knowledge.p_guess) == (["s"], None)
    assert list(participant.monitor(Trial(OPTIONS, "a", 1, "u", block=2), None).p_known) == ["u"]


def test_the_learning_curve_counts_by_showing_with_wilsons_interval():
    curve = after(("s", False), ("t", True), ("u", False), ("s", True), ("t", True)).curve
    assert [(point.showing, point.trials, point.value) for point in curve] == [(1, 3, 1 / 3), (2, 2, 1)]
    assert (curve[0].low, curve[0].high) == pytest.approx(stats.binomtest(1, 3).proportion_ci(method="wilson"), 1e-3)


def test_the_oldest_item_makes_room_for_a_new_one():
    tracker = KnowledgeTracker()
    for number in range(MIN_CAPACITY + 3):
        tracker.observe(str(number), Trial(OPTIONS, "a"), True, None)
    assert tracker.met == [str(number) for number in range(3, MIN_CAPACITY + 3)]
    assert tracker.sample(["0", "3", tracker.met[-1]])[1].lag[:, 0].tolist() == [0, MIN_CAPACITY, 1]


def test_behaviour_alone_tells_known_from_guessed_and_is_calibrated():
    course = session(None)
    assert auc_of_guesses(course) > 0.85
    guessed, p_guess = np.transpose([(not knew, k.p_guess) for trial, knew, _, k in course if trial.reward])
    assert p_guess.mean() == pytest.approx(guessed.mean(), abs=0.08)


def test_slow_answers_come_to_count_as_guesses():
    random, participant, course = Random(0), ParticipantModel(rewards=[0, 1]), []
    for trial, knew, *_ in session(None):
        timed = Trial(trial.options, trial.choice, trial.reward, trial.stimulus, random.lognormvariate(-knew, 0.4))
        course.append((trial, knew, None, participant.monitor(timed, None)))
    assert auc_of_guesses(course) > auc_of_guesses(session(None)) + 0.02


@pytest.mark.parametrize("eeg", [telling, telling_by_valence])
def test_eeg_that_tells_guesses_earns_its_weight_and_then_helps(eeg):
    course = session(eeg)
    weights = [knowledge.eeg_weight for knowledge in column(course, 3)]
    assert not any(weights[:30]) and weights[-1] > 0.5
    assert course[-1][3].eeg_auc.low > 0.7
    assert auc_of_guesses(course[100:]) > auc_of_guesses(session(None)[100:]) + 0.02
    assert column(course, 0) != column(session(None), 0), "the EEG steers the task"


@pytest.mark.parametrize("eeg", [only_wins_from_losses, backwards])
def test_other_eeg_changes_nothing(eeg):
    course, without = session(eeg), session(None)
    assert not any(knowledge.eeg_weight for knowledge in column(course, 3))
    assert column(course, 0) == column(without, 0) and course[-1][3].p_known == without[-1][3].p_known


def test_the_next_item_can_turn_on_the_trial_just_decoded():
    course = session(telling)

    participant, steered = ParticipantModel(task=TaskSettings(name="words", schedule="adaptive")), []
    for trial, _, neural, knowledge in course:
        if knowledge.eeg_weight > 0.5 and trial.reward and 0.3 < knowledge.p_guess < 0.7:
            branches = deepcopy(participant), deepcopy(participant)
            expected, surprised = (t.monitor(trial, Neural(0.5, x)) for t, x in zip(branches, (0.1, 0.9), strict=True))
            assert expected.p_guess < 0.5 < surprised.p_guess
            assert expected.p_known[trial.stimulus] > surprised.p_known[trial.stimulus]
            steered.append(branches[0].next() != branches[1].next())
        participant.monitor(trial, neural)
    assert any(steered)


NOISE = {
    "normal": lambda random, count: random.normal(size=count),
    "wild": lambda random, count: random.standard_cauchy(count),
    "drifting": lambda random, count: random.normal(size=count) + np.linspace(3, -3, count),
    "flat": lambda random, count: np.full(count, 0.3),
}


@pytest.mark.parametrize("noise", NOISE)
def test_noise_seldom_passes_for_proof(noise):
    """Guesses grow rarer as the session goes on, so any slow drift in the EEG correlates with them."""
    random, fooled = np.random.default_rng(0), 0
    for _ in range(100):
        cue, ever = GuessRegressor(threshold=3), False
        for value, p_guess in zip(NOISE[noise](random, 400), random.beta(0.5, np.linspace(0.4, 2, 400)), strict=True):
            cue.update(value, p_guess)
            ever |= cue.weight > 0
        fooled += ever
    assert fooled <= 5


def test_a_cues_auc_is_found_though_no_trial_is_labelled():
    random, cue = np.random.default_rng(0), GuessRegressor(threshold=3)
    for p_guess in random.beta(0.5, 1, 2000):
        cue.update(random.normal(2**0.5 * stats.norm.ppf(0.75) * (random.random() < p_guess)), p_guess)
    assert cue.auc.low < 0.75 < cue.auc.high < cue.auc.low + 0.12


def test_a_behaviour_only_loop_ignores_the_eeg():
    assert column(session(telling, "behaviour"), 3) == column(session(None), 3)


def test_a_shuffled_loop_gets_this_persons_estimates_without_their_meaning():
    last = session(telling, "shuffled")[-1][3]
    assert last.eeg_weight == 0 and last.eeg_auc.low < 0.5 < last.eeg_auc.high


def test_a_yoked_loop_gets_the_other_sessions_estimates_in_order():
    donor = tuple(column(session(telling), 2))
    assert column(session(backwards, "yoked", donor), 3) == column(session(telling), 3)
    # A shorter session is fed again from its start.
    assert session(telling, "yoked", donor[:7])[-1][3].eeg_auc.low < 0.5
