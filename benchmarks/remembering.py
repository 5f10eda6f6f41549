"""Five days of the adaptive word task, with and without remembering, on simulated learners that forget.

python benchmarks/remembering.py [LEARNERS_OF_EACH_KIND]

The same learners play both ways, and keep what they have learned either way: only the tutor's memory differs. Each day
ends at the default mastery. On the last day the tutor that remembers goes on until the learners score as well as they
do under the other.
"""

import sys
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
"""The trials of 5 s that a day away is worth, if it counts at 0.025 of its length as in Pavlik and Anderson's model."""
PROBE_EVERY, LONGEST_DAY = 10, 400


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
    """The trials of each day, and the course of the score on the last, which ends with the final score."""
    learner, snapshot, trials = kind(seed), None, []
    for day in range(DAYS):
        goes_on = remember and day == DAYS - 1
        ending = {"mastery": 0.99, "trials": LONGEST_DAY} if goes_on else {}
        task = TaskSettings(name="words", schedule="adaptive", seed=seed * DAYS + day, **ending)
        participant, scores = session(learner, task, snapshot, probe=goes_on)
        trials.append(participant.next().after_trial)
        scores += [final_test(learner)] * (LONGEST_DAY // PROBE_EVERY + 1 - len(scores))
        snapshot = participant.snapshot() if remember else None
        if isinstance(learner, ForgetsOvernight):
            learner.sleep()
        else:
            learner.now += NIGHT
    return trials, scores


def main(learners=12):
    header("Learner", "Final score", "Trials a day, afresh", "Remembered", "Saved on days 2-5", "Saved in all")
    for name, kind in {"forgets overnight by FSRS": ForgetsOvernight, **KINDS}.items():
        (afresh, final), (remembered, course) = (
            (np.mean(part, axis=0) for part in zip(*runs, strict=True))
            for runs in ([week(kind, FIRST_SEED + at, remember) for at in range(learners)] for remember in (0, 1))
        )
        probes = PROBE_EVERY * np.arange(len(course))
        remembered[-1] = np.interp(final[-1], np.maximum.accumulate(course), probes, right=inf)
        days = (", ".join(f"{each:.0f}" for each in trials) for trials in (afresh, remembered))
        saved = (f"{1 - remembered[first:].sum() / afresh[first:].sum():.0%}" for first in (1, 0))
        print(f"| {name} | {final[-1]:.0%} | {' | '.join([*days, *saved])} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
