"""Five days of the adaptive word task, with and without remembering, on simulated learners that forget.

python benchmarks/learning/remembering.py [LEARNERS_OF_EACH_KIND]

The same learners play both ways, and keep what they have learned either way: only the tutor's memory differs. Each day
ends at the default mastery. The tutor that starts afresh must show every word, and so overshoots it. For an equal
comparison, the other also goes on through the last day until the learners score as well.
"""

import sys
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from math import exp, inf
from random import Random

import numpy as np
from fsrs import Card, Rating, Scheduler
from tutoring import FIRST_SEED, final_test, header
from tutoring_learners import KINDS, Recaller

from rewp.learning.participant import ParticipantModel
from rewp.learning.trial import Trial
from rewp.schema.learner import TaskSettings

DAYS = 5
NIGHT = 432
"""The trials of 5 s that a day away is worth to a learner who counts time in trials: a fortieth of its length."""
PROBE_EVERY, LONGEST_DAY = 10, 300


class ForgetsOvernight(Recaller):
    """Mostly learns a word from one right answer and keeps it that day. Over days it forgets by FSRS, at its own pace.

    This is the kind of forgetting that the tutor assumes. The other kinds of learner forget in other ways.
    """

    def __init__(self, seed):
        super().__init__(seed)
        self.scheduler, self.date = Scheduler(enable_fuzzing=False), datetime(2026, 1, 1, tzinfo=UTC)
        self.cards, self.thresholds, self.known = {}, {}, set()

    def recall(self, stimulus, time):
        return stimulus in self.known

    def study(self, stimulus, knew):
        if knew or self.random.random() < 1 / (1 + exp(-1 - 0.4 * self.ability - 0.5 * self.ease[stimulus])):
            self.known.add(stimulus)
            self.thresholds[stimulus] = self.random.random()
        card = self.cards.get(stimulus, Card(card_id=0))
        self.cards[stimulus], _ = self.scheduler.review_card(card, Rating.Good if knew else Rating.Again, self.date)

    def sleep(self):
        self.date += timedelta(days=1)
        for stimulus in list(self.known):
            pace = exp(-0.4 * self.ability - 0.4 * self.ease[stimulus])
            chance = self.scheduler.get_card_retrievability(self.cards[stimulus], self.date) ** pace
            if chance < self.thresholds[stimulus]:
                self.known.remove(stimulus)


def session(learner, task, snapshot, probe=False):
    """The tutor afterwards, and with `probe` the score that a test would have given after 0, 10, 20... trials."""
    participant, pace, scores = ParticipantModel(task=task, remembered=snapshot, days_away=1), Random(task.seed), []
    while not (item := participant.next()).stop:
        if probe and item.after_trial % PROBE_EVERY == 0:
            scores.append(final_test(learner))
        choice, knew = learner.answer(item.stimulus, item.options)
        learner.feedback(item.stimulus, choice, knew)
        rt = exp(0.35 * pace.gauss(not knew, 1))
        participant.monitor(Trial(tuple(item.options), choice, item.rewards[choice], item.stimulus, rt), None)
    return participant, scores


def week(kind, seed, remember):
    """The trials of each day, the final score, and the course of the score had the last day gone on."""
    learner, snapshot, trials, course = kind(seed), None, [], []
    for day in range(DAYS):
        if isinstance(learner, ForgetsOvernight):
            learner.sleep()
        else:
            learner.now += NIGHT
        task = TaskSettings(name="words", schedule="adaptive", seed=seed * DAYS + day)
        if remember and day == DAYS - 1:
            longer = task.model_copy(update={"mastery": 0.99, "trials": LONGEST_DAY})
            _, course = session(deepcopy(learner), longer, snapshot, probe=True)
            course += course[-1:] * (LONGEST_DAY // PROBE_EVERY - len(course))
        participant, _ = session(learner, task, snapshot)
        trials.append(participant.next().after_trial)
        snapshot = participant.snapshot() if remember else None
    return trials, final_test(learner), course


def mean_week(kind, learners, remember):
    weeks = [week(kind, FIRST_SEED + at, remember) for at in range(learners)]
    return [np.mean(part, axis=0) for part in zip(*weeks, strict=True)]


def main(learners=12):
    header("Learner", "Tutor", "Trials on each day", "Final score", "Saved on days 2-5", "Saved in all")
    for name, kind in {"forgets overnight by FSRS": ForgetsOvernight, **KINDS}.items():
        afresh, goal, _ = mean_week(kind, learners, remember=False)
        remembered, score, course = mean_week(kind, learners, remember=True)
        last_day = np.interp(goal, np.maximum.accumulate(course), PROBE_EVERY * np.arange(len(course)), right=inf)
        tutors = {
            "starts afresh": (afresh, goal),
            "remembers": (remembered, score),
            "remembers, to the same score": (np.append(remembered[:-1], last_day), goal),
        }
        for tutor, (trials, final) in tutors.items():
            days = ", ".join(f"{each:.0f}" for each in trials)
            saved = " | ".join(f"{1 - trials[first:].sum() / afresh[first:].sum():.0%}" for first in (1, 0))
            print(f"| {name} | {tutor} | {days} | {final:.0%} | {saved} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
