"""What the choices say, and what the task should do next."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Given, Name, Sent

LearnerName = Literal["default", "philiastides", "williams"]
LoopMode = Literal["eeg", "behaviour", "shuffled", "yoked"]


class LearnerEstimate(Sent):
    """The model of the participant on one trial. Values are in the task's reward units."""

    expected: float
    rpe: float | None
    """Null when the feedback carried no reward."""
    p_options: dict[str, float]
    """The forecast of this choice, made before it was seen."""
    values: dict[str, float]
    """After learning from this trial."""
    alpha: float | None
    beta: float | None


class Knowledge(Sent):
    """What the participant knows after a trial."""

    p_known: dict[str, float]
    """For each item met so far, the probability that it is known rather than guessed."""
    eeg_weight: float
    """How much the decoded EEG counts. Zero until it has proved itself on this person."""


class TaskSettings(Given):
    """The rules by which a session answers `next`."""

    name: Literal["reversal", "words"]
    schedule: Literal["paper", "adaptive"] = "paper"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    trials: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Stop after this many at the latest."""
    items: Annotated[dict[Name, Name], Field(min_length=2, max_length=2_000)] | None = None
    """For `words`: your own stimuli, each with its right answer."""


class NextItem(Sent):
    """What to show next."""

    stop: bool
    after_trial: int
    """How many trials this answer took into account."""
    block: int = 1
    new_block: bool = False
    """The task must send a `block` marker first: the old names stand for new items."""
    stimulus: str | None = None
    options: list[str] = []
    rewards: dict[str, float] = {}
    """What each option pays if it is chosen."""
