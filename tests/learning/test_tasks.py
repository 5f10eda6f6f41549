from collections import Counter, defaultdict
from itertools import groupby, pairwise
from random import Random

import numpy as np
import pytest
from pydantic import ValidationError

from rewp.common.errors import InputError
from rewp.learning.participant import ParticipantModel
from rewp.learning.tasks.vocabulary import WORDS
from rewp.learning.trial import Trial
from rewp.schema.learner import TaskSettings
from support.choices import answer, reversal

FEW = dict(list(WORDS.items())[:12])


def session(choose, most=3000, **task):
    """Every item shown, and the participant afterwards."""
    participant, shown = ParticipantModel(task=TaskSettings(**task)), []
    while not (item := participant.next()).stop:
        assert item.after_trial == len(shown) < most
        participant.monitor(answer(item, choose(item)), None)
        shown.append(item)
    return shown, participant


def right(item):
    return max(item.options, key=item.rewards.get)


def wrong(item):
    return min(item.options, key=item.rewards.get)


def test_reversal_has_three_blocks_of_pairs_in_fixed_order_on_random_sides():
    shown, _ = session(right, name="reversal")
    assert Counter(item.block for item in shown) == {1: 350, 2: 350, 3: 350}
    assert [at for at, item in enumerate(shown) if item.new_block] == [350, 700]
    assert ["".join(sorted(item.options)) for item in shown[:349]] == (["AB", "BC", "AC"] * 117)[:349]
    assert np.mean([item.options == sorted(item.options) for item in shown]) == pytest.approx(0.5, abs=0.06)


def reversal_course(seed, learns):
    """Each trial's item and good symbol, for a player who always takes it or never does."""
    task, course = reversal(seed), []
    while not (item := task.propose()).stop:
        course.append((item, good := task._good))
        task.advance(answer(item, (max if learns else min)(item.options, key=lambda option: option == good)))
    return course


@pytest.mark.parametrize("seed", range(3))
def test_the_good_symbol_pays_at_the_papers_levels_and_stays_until_it_is_learned(seed):
    levels = []
    for _, block in groupby(reversal_course(seed, learns=False), lambda trial: trial[0].block):
        block = list(block)
        assert len({good for _, good in block}) == 1
        levels.append(np.mean([(o == good) == paid for item, good in block for o, paid in item.rewards.items()]))
    assert max(levels) == pytest.approx(0.9, abs=0.035)
    assert all(np.isclose(level, [0.9, 0.85, 0.75, 0.65], atol=0.045).any() for level in levels)


def test_a_reversal_comes_5_to_15_trials_after_seven_good_choices():
    delays = []
    for seed in range(5):
        phases = [list(phase) for _, phase in groupby(reversal_course(seed, learns=True)[:350], lambda t: t[1])]
        for phase in phases[:-1]:
            seventh = [at for at, (item, good) in enumerate(phase) if good in item.options][6]
            delays.append(len(phase) - 1 - seventh)
    assert set(delays) == set(range(5, 16))


def test_there_are_sixty_words_and_no_two_share_an_answer():
    assert len(WORDS) == len(set(WORDS.values())) == 60


def test_the_papers_schedule_brings_three_new_and_three_old_words_a_block():
    shown, participant = session(right, name="words")
    assert Counter(item.block for item in shown) == dict.fromkeys(range(1, 20), 10)
    earlier = set()
    for _, block in groupby(shown, lambda item: item.block):
        block = list(block)
        answers = {option for item in block for option in item.options}
        assert (len(answers), len(answers - earlier)) == (6, 3 if earlier else 6)
        assert all(len(set(item.options)) == 4 and right(item) == WORDS[item.stimulus] for item in block)
        earlier |= answers
    assert len(earlier) == 60 and participant.knowledge().trials_to_mastery.high == 0


@pytest.mark.parametrize(("mistakes", "block"), [(1, 2), (2, 1)])
def test_a_block_is_passed_with_nine_of_ten(mistakes, block):
    shown, _ = session(lambda item: (wrong if item.after_trial < mistakes else right)(item), name="words", trials=21)
    assert [item.block for item in shown] == [1] * 10 + [block] * 10 + [block + 1]


@pytest.mark.parametrize("schedule", ["paper", "adaptive"])
@pytest.mark.parametrize("items", [{"a": "x", "b": "y"}, dict(zip("abcdefg", "xxxxxyz", strict=True)), FEW])
def test_any_list_of_items_is_taught_to_the_end(schedule, items):
    shown, _ = session(right, name="words", schedule=schedule, items=items)
    for item in shown:
        assert len(set(item.options)) == len(item.options) == min(4, len(set(items.values())))
        assert [option for option in item.options if item.rewards[option]] == [items[item.stimulus]]


def test_the_adaptive_schedule_dwells_on_what_is_not_known():
    hard = list(FEW)[:2]
    shown, _ = session(
        lambda item: (wrong if item.stimulus in hard else right)(item), name="words", schedule="adaptive", items=FEW
    )
    counts = Counter(item.stimulus for item in shown)
    assert set(counts) == set(FEW)
    assert min(counts[stimulus] for stimulus in hard) > max(counts[stimulus] for stimulus in FEW.keys() - hard)
    assert all(one.stimulus != other.stimulus for one, other in pairwise(shown))


def test_the_adaptive_schedule_soon_lets_go_of_one_who_knows_and_at_last_of_one_who_cannot_learn():
    expert, participant = session(right, name="words", schedule="adaptive")
    assert {item.stimulus for item in expert} == set(WORDS) and len(expert) < 130
    assert participant.knowledge().retention.value > 0.8
    assert participant.knowledge().trials_to_mastery.high == 0 and not participant.knowledge().gave_up
    random = Random(0)
    _, participant = session(
        lambda item: random.choice(item.options), 900, name="words", schedule="adaptive", items=FEW
    )
    assert participant.knowledge().retention.value < 0.6
    assert participant.knowledge().gave_up and participant.knowledge().trials_to_mastery is None
    assert "without mastery" in participant.next().message


def test_the_adaptive_schedule_beats_the_papers_for_someone_who_forgets():
    def known_later(schedule, seed):
        random, last, half_life = Random(seed), {}, defaultdict(lambda: 8.0)

        def recall(stimulus, now):
            return 2 ** (-(now - last[stimulus]) / half_life[stimulus]) if stimulus in last else 0

        def choose(item):
            knew = random.random() < recall(item.stimulus, item.after_trial)
            choice = right(item) if knew else random.choice(item.options)
            if item.rewards[choice]:
                half_life[item.stimulus] += 5 + 3 * knew * (item.after_trial - last.get(item.stimulus, 0))
                last[item.stimulus] = item.after_trial
            return choice

        trials = len(session(choose, name="words", schedule=schedule, seed=seed, trials=limit.get(seed))[0])
        limit[seed] = int(0.75 * trials)
        return np.mean([recall(stimulus, trials + 100) for stimulus in WORDS])

    limit = {}
    paper, adaptive = (np.mean([known_later(each, seed) for seed in range(3)]) for each in ("paper", "adaptive"))
    assert adaptive > paper


@pytest.mark.parametrize("task", [{"name": "reversal"}, {"name": "words"}, {"name": "words", "schedule": "adaptive"}])
def test_a_seed_fixes_the_task_and_a_missed_trial_is_shown_again(task):
    one, again, other = (session(right, **task, seed=seed, trials=20)[0] for seed in (1, 1, 2))
    assert one == again != other and len(one) == 20

    participant = ParticipantModel(task=TaskSettings(**task))
    item = participant.next()
    participant.next().options.clear()
    participant.monitor(Trial(tuple(item.options), stimulus=item.stimulus), None)
    assert participant.next() == item.model_copy(update={"after_trial": 1})


@pytest.mark.parametrize("schedule", ["paper", "adaptive"])
def test_trials_that_the_task_made_up_and_block_markers_do_no_harm(schedule):
    participant = ParticipantModel(task=TaskSettings(name="words", schedule=schedule, items=FEW))
    item = participant.next()
    participant.monitor(answer(item, right(item)), None)
    knowledge = participant.monitor(Trial(("x", "y"), "x", 1, "practice", block=2), None)
    assert item.stimulus in knowledge.p_known and participant.next().stimulus in FEW


def test_settings_that_make_no_task_are_refused():
    with pytest.raises(InputError, match="no task"):
        ParticipantModel().next()
    with pytest.raises(ValidationError, match="belong to the task"):
        ParticipantModel(task=TaskSettings(name="reversal", schedule="adaptive"))
    with pytest.raises(ValidationError, match="same answer"):
        TaskSettings(name="words", items={"a": "x", "b": "x"})


def test_a_word_trial_has_the_tasks_block_and_knowledge_counts_the_words_not_yet_met():
    participant, blocks = ParticipantModel(task=TaskSettings(name="words")), []
    for _ in range(25):
        trial = answer(item := participant.next(), right(item))
        blocks.append(participant.learn(trial).block)
        knowledge = participant.monitor(trial, None)
    assert blocks == [1] * 10 + [2] * 10 + [3] * 5
    assert knowledge.items + knowledge.unseen == 60 and 0 < knowledge.items <= 12
