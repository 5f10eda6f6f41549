"""The word task on the schedule of Williams 2019."""

from collections.abc import Mapping, Sequence
from math import ceil, log1p, sqrt
from random import Random
from statistics import fmean, variance

from ...schema.learner import Interval, NextItem
from ..knowledge.forecasts import log_normal
from ..trial import Trial

OPTIONS = 4
FIRST, NEW, OLD = 6, 3, 3
"""The words in the first block, and the new and old words in each later one."""
ROUND, PASS = 10, 9
"""The trials in a round, and how many must be correct to end the block."""
USUAL_ROUNDS = (1, 3, 4)
"""Stands in for the lengths of blocks until the person's own outweigh it."""


def question(stimulus: str, items: Mapping[str, str], pool: Sequence[str], random: Random, block: int) -> NextItem:
    """Offer the right answer among those of other stimuli in the pool, or of any others if these are too few."""
    answer = items[stimulus]
    wrong = list(dict.fromkeys(items[other] for other in pool if items[other] != answer))
    if len(wrong) < OPTIONS - 1:
        wrong = list(dict.fromkeys(other for other in items.values() if other != answer))
    options = [answer, *random.sample(wrong, min(OPTIONS - 1, len(wrong)))]
    random.shuffle(options)
    rewards = {option: float(option == answer) for option in options}
    return NextItem(block=block, stimulus=stimulus, options=options, rewards=rewards)


class PaperSchedule:
    """Six words, then three new and three old ones a block, in tens of trials until nine of ten are correct.

    Words are drawn at random, as in the paper, so a quick learner can pass a block without meeting one of them.
    """

    def __init__(self, items: Mapping[str, str], seed: int) -> None:
        self._items = items
        self._random = Random(seed)
        self._order = self._random.sample(list(items), len(items))
        self._pool = self._order[:FIRST]
        self._introduced = len(self._pool)
        self._block = 1
        self._round: list[bool] = []
        self._rounds = [0]

    def propose(self) -> NextItem:
        if not self._pool:
            return NextItem(stop=True, block=self._block)
        return question(self._random.choice(self._pool), self._items, self._pool, self._random, self._block)

    def advance(self, trial: Trial) -> None:
        if not self._pool or trial.stimulus is None or trial.stimulus not in self._items:
            return
        self._round.append(trial.choice == self._items[trial.stimulus])
        if len(self._round) == ROUND:
            self._rounds[-1] += 1
            if sum(self._round) >= PASS:
                self._rounds.append(0)
                new = self._order[self._introduced : self._introduced + NEW]
                self._pool = new and new + self._random.sample(self._order[: self._introduced], OLD)
                self._introduced += len(new)
                self._block += bool(new)
            self._round = []

    def trials_left(self) -> Interval:
        """Until the last block is passed, if blocks go on taking as many rounds as they have."""
        if not self._pool:
            return Interval(value=0, low=0, high=0)
        lengths = [*USUAL_ROUNDS, *self._rounds[:-1]]
        mean, spread = fmean(lengths), variance(lengths)
        blocks = ceil((len(self._order) - self._introduced) / NEW)
        this_round = ROUND - len(self._round)
        trials = this_round + ROUND * (blocks * mean + max(mean - self._rounds[-1] - 1, 0.5))
        doubt = ROUND**2 * spread * (blocks + 1) * (1 + (blocks + 1) / len(lengths))
        return log_normal(trials, sqrt(log1p(doubt / trials**2)), least=this_round + ROUND * blocks)
