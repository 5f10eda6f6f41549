"""The word task of Williams 2019: a stimulus, four answers, and one of them right."""

from collections.abc import Mapping, Sequence
from random import Random

from ..schema.learner import NextItem
from .trial import Trial

OPTIONS = 4
FIRST, NEW, OLD = 6, 3, 3
ROUND, PASS = 10, 9


def question(stimulus: str, items: Mapping[str, str], pool: Sequence[str], random: Random, block: int) -> NextItem:
    """Offer the right answer among those of other stimuli in the pool, or of any others if these are too few."""
    answer = items[stimulus]
    wrong = list(dict.fromkeys(items[other] for other in pool if items[other] != answer))
    if len(wrong) < OPTIONS - 1:
        wrong = list(dict.fromkeys(other for other in items.values() if other != answer))
    options = [answer, *random.sample(wrong, min(OPTIONS - 1, len(wrong)))]
    random.shuffle(options)
    rewards = {option: float(option == answer) for option in options}
    return NextItem(stop=False, after_trial=0, block=block, stimulus=stimulus, options=options, rewards=rewards)


class PaperSchedule:
    """Six words, then three new and three old ones a block, in tens of trials until nine of ten are correct."""

    def __init__(self, items: Mapping[str, str], seed: int) -> None:
        self._items = items
        self._random = Random(seed)
        self._order = self._random.sample(list(items), len(items))
        self._pool = self._order[:FIRST]
        self._introduced = len(self._pool)
        self._block = 1
        self._round: list[bool] = []

    def propose(self) -> NextItem:
        if not self._pool:
            return NextItem(stop=True, after_trial=0, block=self._block)
        return question(self._random.choice(self._pool), self._items, self._pool, self._random, self._block)

    def advance(self, trial: Trial) -> None:
        if trial.stimulus not in self._items:
            return
        self._round.append(trial.choice == self._items[trial.stimulus])
        if len(self._round) == ROUND:
            if sum(self._round) >= PASS:
                new = self._order[self._introduced : self._introduced + NEW]
                self._pool = new and new + self._random.sample(self._order[: self._introduced], OLD)
                self._introduced += len(new)
                self._block += bool(new)
            self._round = []
