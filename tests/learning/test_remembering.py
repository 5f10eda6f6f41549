"""What a participant knew carries over to their next session, less what time has taken."""

from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from fsrs import Card, Rating, Scheduler

from rewp.learning.knowledge.snapshot import KnowledgeSnapshot, reviewed
from rewp.learning.participant import ParticipantModel
from rewp.learning.tasks.vocabulary import WORDS
from rewp.learning.trial import Trial
from rewp.schema.learner import TaskSettings
from support.choices import answer

ITEMS = dict(list(WORDS.items())[:20])
HARD = list(ITEMS)[:3]


def session(items=ITEMS, trials=None, misses=(), **memory):
    """The stimuli shown to someone who gets the `misses` wrong twice each, and the model afterwards."""
    task = TaskSettings(name="words", schedule="adaptive", items=items, trials=trials)
    participant, shown = ParticipantModel(task=task, **memory), []
    while not (item := participant.next()).stop:
        pick = min if item.stimulus in misses and shown.count(item.stimulus) < 2 else max
        participant.monitor(answer(item, pick(item.options, key=item.rewards.get)), None)
        shown.append(item.stimulus)
    return shown, participant


@cache
def first_day():
    return KnowledgeSnapshot.model_validate_json(session(misses=HARD)[1].snapshot().model_dump_json())


def known(**memory):
    return session(trials=1, **memory)[1].knowledge()


def test_time_away_counts_as_forgetting():
    totals = [known(remembered=first_day(), days_away=days).known for days in (0, 0.5, 1, 30, 3000)]
    assert totals == sorted(set(totals), reverse=True)
    assert totals[0] > 16 and totals[-1] < totals[0] / 2
    assert (known(remembered=first_day(), days_away=1).unseen, known().unseen) == (0, 19)


def test_the_second_day_begins_with_what_is_due_and_is_shorter():
    shown, _ = session(remembered=first_day(), days_away=1)
    assert set(shown[:2]) < set(HARD)
    assert len(shown) < 0.67 * len(session()[0])


def test_the_long_term_state_is_that_of_fsrs():
    scheduler, card, start = Scheduler(), Card(), datetime(2026, 3, 1, tzinfo=UTC)
    for day, rating in [(0, Rating.Again), (0, Rating.Good), (3, Rating.Good), (3, Rating.Good)]:
        card, _ = scheduler.review_card(card, rating, start + timedelta(days=day))
    ours = reviewed(reviewed(None, [False, True]).model_copy(update={"days": 3}), [True, True])
    ours.days = 10
    assert ours.retrievability() == pytest.approx(scheduler.get_card_retrievability(card, start + timedelta(days=13)))


def test_another_list_leaves_the_old_words_to_age_and_a_changed_answer_starts_afresh():
    changed = list(ITEMS)[-1]
    _, between = session({changed: "other", "new": "word"}, remembered=first_day(), days_away=2)
    assert set(between.knowledge().p_known) == {changed, "new"}
    items = between.snapshot().items
    assert (items[HARD[0]].long_term.days, items[changed].long_term.days, items[changed].answer) == (2, 0, "other")
    assert known(remembered=between.snapshot(), days_away=1).unseen <= 1
    assert (
        changed not in ParticipantModel(task=TaskSettings(name="words"), remembered=between.snapshot()).snapshot().items
    )


def test_a_program_with_its_own_schedule_is_remembered_too():
    assert ParticipantModel().snapshot() is None
    participant = ParticipantModel(remembered=first_day(), days_away=1)
    assert set(participant.monitor(Trial(("x", "y"), "x", 1, "new"), None).p_known) == {*ITEMS, "new"}
