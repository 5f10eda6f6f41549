"""The three-symbol reversal task of Philiastides 2010."""

from random import Random

from ...schema.learner import NextItem
from ..knowledge.tracker import KnowledgeTracker
from ..trial import Neural, Trial
from .task import CheckedSettings, Task

SYMBOLS = ("A", "B", "C")
BLOCKS, BLOCK_TRIALS = 3, 350


class Reversal(Task):
    """One symbol pays with probability r and the others with 1 - r. Soon after it is learned, another takes its place.

    The pairs come in a fixed order, on random sides. One block in three has r = 0.9, the others 0.85, 0.75 or 0.65.
    The reversal comes 5 to 15 trials after the good symbol is chosen on 7 of its last 8 trials, or of 9 at r = 0.65.
    Without a limit on the trials, the task ends after the paper's three blocks.
    """

    title = "Reversal task (Philiastides 2010)"
    demo_settings = {"trials": 1_000_000}

    def __init__(self, settings: CheckedSettings, tracker: KnowledgeTracker | None = None) -> None:
        self._random = Random(settings.seed)
        self._levels = self._random.sample([0.9, *self._random.sample([0.85, 0.75, 0.65], 2)], BLOCKS)
        self._endless = settings.trials is not None
        self._done = 0
        self._good = self._random.choice(SYMBOLS)
        self._hits: list[bool] = []
        self._until_reversal: int | None = None

    def propose(self) -> NextItem:
        block, within = divmod(self._done, BLOCK_TRIALS)
        if block >= BLOCKS and not self._endless:
            return NextItem(stop=True, block=BLOCKS)
        options = self._random.sample([SYMBOLS[within % 3], SYMBOLS[(within + 1) % 3]], 2)
        chances = {option: self._level if option == self._good else 1 - self._level for option in options}
        return NextItem(
            block=block + 1,
            new_block=block > 0 and within == 0,
            options=options,
            rewards={option: float(self._random.random() < chance) for option, chance in chances.items()},
        )

    def advance(self, trial: Trial, neural: Neural | None = None) -> None:
        if self._until_reversal is not None:
            self._until_reversal -= 1
        elif self._good in trial.options:
            self._hits = [*self._hits, trial.choice == self._good][-9 if self._level == 0.65 else -8 :]
            if sum(self._hits) >= 7:
                self._until_reversal = self._random.randint(5, 15)
        self._done += 1
        new_block = self._done % BLOCK_TRIALS == 0
        if new_block or self._until_reversal == 0:
            self._good = self._random.choice([symbol for symbol in SYMBOLS if new_block or symbol != self._good])
            self._hits, self._until_reversal = [], None

    @property
    def _level(self) -> float:
        return self._levels[self._done // BLOCK_TRIALS % BLOCKS]
