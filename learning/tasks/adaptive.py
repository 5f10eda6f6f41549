"""The word task on a schedule that follows what the participant knows."""

from collections.abc import Mapping
from random import Random

import numpy as np

from ...schema.learner import Interval, NextItem
from ..knowledge import forecasts, memory
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Trial
from .paper_schedule import FIRST, NEW, OPTIONS, question

# These were set on the simulated learners of benchmarks/learning/tutoring.py, with other seeds than it reports.
DUE = 0.8
"""A word is due for review when its chance of being known falls below this."""
UNKNOWN = 0.5
"""Below this chance, a word is shown among answers that are easy to rule out."""
LONGEST_WITHOUT_NEW = 20
"""In trials."""
BLOCK_TRIALS = 50
PROGRESS = 0.01
"""The least rise in the share retained that counts as progress."""


class AdaptiveSchedule:
    """Reviews a word once it may be slipping away, brings in a new one when none is, and stops at mastery.

    A new word also comes at least every 20 trials, and no word comes twice running. The schedule gives up when all
    words are met and twice as many trials as there are words, or 60, have brought no progress.

    Always showing the word that gains most would be short-sighted: for someone who forgets fast, no single showing of
    a new word lasts, so they would meet all the words and keep none. Gain decides only once all have been met.
    """

    def __init__(self, items: Mapping[str, str], seed: int, tracker: KnowledgeTracker, mastery: float) -> None:
        self._items, self._tracker, self._mastery = items, tracker, mastery
        self._random = Random(seed)
        self._order = self._random.sample(list(items), len(items))
        self._last: str | None = None
        self._shown: set[str | None] = set()
        self._trials = self._last_new = self._last_progress = 0
        self._best = 0.0
        self._stopped = False
        self._message: str | None = None
        self._refresh()

    def propose(self) -> NextItem:
        block = self._trials // BLOCK_TRIALS + 1
        if self._stopped:
            return NextItem(stop=True, block=block, message=self._message)
        known = memory.recall(self._persons, self._trace)
        chance = known.mean(axis=1)
        free = np.array([stimulus != self._last for stimulus in self._order])
        due = free & ~self._unmet & (chance < DUE)
        if (due_from_earlier := due & [stimulus not in self._shown for stimulus in self._order]).any():
            # Words remembered from an earlier session each get a turn before any is repeated, which spaces the repeats.
            due = due_from_earlier
        if self._unmet.any() and (not due.any() or self._trials - self._last_new >= LONGEST_WITHOUT_NEW):
            at = int(self._unmet.argmax())
        elif due.any():
            at = int(np.where(due, chance, np.inf).argmin())
        else:
            luck = memory.exam_luck(self._persons, known, OPTIONS)
            gain = memory.gain(self._persons, self._trace, luck, 2 * memory.DELAY).mean(axis=1)
            at = int(np.where(free, gain, -np.inf).argmax())

        met = np.flatnonzero(~self._unmet)
        if chance[at] < UNKNOWN and len(met) >= FIRST:
            # Only a right answer shows what a word means, so it stands among answers that are easy to rule out.
            pool = np.argsort(-chance, kind="stable")[:FIRST]
        else:
            pool = [*met, *np.flatnonzero(self._unmet)[: max(NEW, FIRST - len(met))]]
        return question(self._order[at], self._items, [self._order[i] for i in pool], self._random, block)

    def advance(self, trial: Trial) -> None:
        unmet = self._unmet.sum()
        self._last = trial.stimulus
        if trial.stimulus in self._items:
            self._shown.add(trial.stimulus)
        self._trials += 1
        self._refresh()
        if self._unmet.sum() < unmet:
            self._last_new = self._last_progress = self._trials
        if self._retained >= self._best + PROGRESS:
            self._best, self._last_progress = self._retained, self._trials
        if self._stopped or self._unmet.any():
            return
        self._stopped = self._retained >= self._mastery or self._patience_left() <= 0
        if self._stopped and self._retained < self._mastery:
            self._message = (
                f"The task ended without mastery, because there was no more progress. About {self._retained:.0%} of "
                f"the words are expected to last, and the goal was {self._mastery:.0%}."
            )

    def trials_left(self) -> Interval | None:
        """The trials until mastery. None if the task has given up."""
        if self._stopped:
            return None if self._message else Interval(value=0, low=0, high=0)
        unmet = int(self._unmet.sum())
        left = forecasts.trials_to_reach(self._mastery, self._retained, len(self._order), self._trials, unmet)
        if not unmet:
            left.low = min(left.low, self._patience_left())
        return left

    def _patience_left(self) -> int:
        """Some people never reach mastery, so the task also ends when they have long stopped gaining."""
        return max(2 * len(self._order), 60) - (self._trials - self._last_progress)

    def _refresh(self) -> None:
        self._persons, self._trace = self._tracker.sample(self._order)
        self._unmet = self._trace.lag[:, 0] == 0
        self._retained = float(memory.recall(self._persons, self._trace, memory.DELAY).mean())
