"""What a participant knew when a session ended, and how much of it is left after time away.

Forgetting over days follows FSRS, the Free Spaced Repetition Scheduler, with the default parameters of the fsrs
package. Forgetting within a session is `memory`'s, which counts trials.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from fsrs import Card, Rating, Scheduler
from pydantic import BaseModel

_SCHEDULER = Scheduler(enable_fuzzing=False)
_START = datetime(2000, 1, 1, tzinfo=UTC)
"""Any date will do, since only intervals matter."""
_HOURS = 24


class LongTermMemory(BaseModel):
    """FSRS's state of one item."""

    stability: float
    """The days after which the chance of recall has fallen to 90%."""
    difficulty: float
    days: float = 0
    """Since the item was last shown."""

    def retrievability(self) -> float:
        """The chance of recall now."""
        # fsrs counts whole days. Its curve depends only on time over stability, so it can count hours instead.
        card = Card(card_id=0, stability=self.stability * _HOURS, last_review=_START)
        return _SCHEDULER.get_card_retrievability(card, _START + timedelta(days=self.days * _HOURS))


def reviewed(before: LongTermMemory | None, recalled: Sequence[bool]) -> LongTermMemory:
    """The state after a session's showings of an item. `recalled` says of each whether the answer was known."""
    card, now = Card(card_id=0), _START
    if before:
        card = Card(card_id=0, stability=before.stability, difficulty=before.difficulty, last_review=_START)
        now += timedelta(days=round(before.days))
    for known in recalled:
        card, _ = _SCHEDULER.review_card(card, Rating.Good if known else Rating.Again, now)
    assert card.stability is not None and card.difficulty is not None
    return LongTermMemory(stability=card.stability, difficulty=card.difficulty)


class RememberedItem(BaseModel):
    """One item as its last showing left it. `held`, `stability` and `lag` are those of `memory.Trace`."""

    answer: str | None
    """The right answer, if it is known. The same stimulus with another answer is another item."""
    held: float
    stability: float
    lag: float
    showings: int
    long_term: LongTermMemory

    def later(self, days: float = 0, trials: float = 0) -> "RememberedItem":
        long_term = self.long_term.model_copy(update={"days": self.long_term.days + days})
        return self.model_copy(update={"lag": self.lag + trials, "long_term": long_term})


class KnowledgeSnapshot(BaseModel):
    """Plain data, to be stored as JSON and given to the participant's next session."""

    format: Literal[1] = 1
    items: dict[str, RememberedItem]
    """From the item shown longest ago to the last."""
    evidence: list[float]
    """The log likelihood of each of the tracker's candidates, which says how this person learns and forgets."""
