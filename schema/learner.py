"""What the choices say, and what the task should do next."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from .base import Name, RequestModel, ResponseModel

LearnerName = Annotated[Name, Field(description="A built-in learner or a plug-in. `GET /v1/plugins` lists them.")]
LoopMode = Literal["eeg", "behaviour", "shuffled", "yoked"]
DEFAULT_MASTERY = 0.8


class Uncertainty(ResponseModel):
    """The two measures of Philiastides 2010 for the chosen option, before this feedback, with rewards scaled to 0-1."""

    variance: float
    """Of a beta distribution over its chance of paying."""
    smoothed_abs_rpe: float
    """The running mean of the size of its prediction errors."""


class LearnerEstimate(ResponseModel):
    """The model of the participant on one trial. Values are in the task's reward units."""

    expected: float
    """The value of the choice before the feedback. Without a choice, the reward rate."""
    rpe: float | None
    """Null when the feedback carried no reward."""
    p_options: dict[str, float]
    """The forecast of this choice, made before it was seen."""
    values: dict[str, float]
    """After learning from this trial."""
    alpha: float | None = None
    """The learning rate. Null until there has been a choice."""
    beta: float | None = None
    """The inverse temperature, with rewards scaled to 0-1 (for `williams`, to -1 and +1)."""
    alpha_interval: tuple[float, float] | None = None
    """95% credible interval."""
    beta_interval: tuple[float, float] | None = None
    initial_weight: float | None = None
    """Of the `williams` learner alone."""
    uncertainty: Uncertainty | None = None
    p_switch: float | None = None
    """The probability of another choice, were this same trial offered next."""


class Interval(ResponseModel):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


class LearningCurvePoint(Interval):
    """Accuracy at the items' first, second, third... showing."""

    showing: int
    trials: int


class Knowledge(ResponseModel):
    """What the participant knows after a trial."""

    p_known: dict[str, float]
    """For each item, the probability that it is known rather than guessed. At most the 200 met most recently."""
    eeg_weight: float
    """How much the decoded EEG counts, from 0 to 1. Zero until it has proved itself on this person."""
    eeg_auc: Interval | None = None
    """How well the EEG has told surprising from expected among correct answers. Null while these are too few."""
    p_guess: float | None = None
    """The probability that this trial's answer was a guess."""
    items: int = 0
    """How many items have been met."""
    unseen: int = 0
    """How many of the task's items have not been met yet."""
    known: float = 0
    """How many of those met are known now, in expectation."""
    curve: list[LearningCurvePoint] = []
    """The learning curve so far, up to the tenth showing."""
    accuracy: Interval | None = None
    """Forecast of the share correct, if every item met so far were tested now."""
    retention: Interval | None = None
    """The same, after a delay worth 100 trials."""
    trials_to_mastery: Interval | None = None
    """Forecast of the trials still needed. docs/learning.md defines mastery. Null once the task has given up."""
    gave_up: bool = False
    """The adaptive schedule ended without mastery, because the participant had long stopped gaining."""


class Decision(ResponseModel):
    """How a round of choosing ended."""

    option: str | None
    """Null if the round ended undecided, or no option is wanted."""
    p: float
    """The probability that `option` is wanted. If undecided, that of the likeliest option."""
    none_wanted: bool = False
    """The round ended early because it was clear that no option is wanted. Then `p` is the probability of that."""


class Selection(ResponseModel):
    """Where a round of choosing stands after a showing."""

    phase: Literal["calibration", "choosing"]
    round: int
    """Counted from 1 in each phase."""
    showings: int
    """In this round so far."""
    target: str | None = None
    """In calibration, the option that the person was told to want."""
    posterior: dict[str, float]
    """For each option, the probability that it is the wanted one."""
    p_none: float
    """The probability that none is wanted. With `posterior` it sums to 1."""
    decision: Decision | None = None
    """On the last showing of a round of choosing."""


class Policy(ResponseModel):
    """What an agent has learned about the stimulus of this trial."""

    stimulus: str | None
    approval: dict[str, Interval]
    """For each option, how often the person approves of it."""
    best: str
    """The option most likely to be approved of."""


class Steering(ResponseModel):
    """What the loop was fed for one trial, and what the task made of it."""

    evidence: float | None
    """The log-likelihood ratio of better against worse, in nats, or its sham. Null if there is none."""
    weak: bool = True
    """The decoder has not been shown to beat chance."""
    selection: Selection | None = None
    policy: Policy | None = None


class TaskSettings(RequestModel):
    """The rules by which a session answers `next`. Further fields are the task's own settings, and it checks them."""

    model_config = ConfigDict(extra="allow")

    name: Name
    """A built-in task or a plug-in. `GET /v1/plugins` lists them, each with its settings."""
    schedule: Literal["paper", "adaptive"] = "paper"
    """For `words`: the blocks of Williams 2019, or whichever item is due, by what is known of it."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    """Fixes the order and the luck. A session that is given none draws its own, and records it here."""
    trials: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """Stop after this many at the latest."""
    mastery: Annotated[float, Field(ge=0.1, le=0.99)] = DEFAULT_MASTERY
    """The adaptive schedule stops once this share of the items is forecast to be known after 100 further trials."""
    items: Annotated[dict[Name, Name], Field(min_length=2, max_length=2_000)] | None = None
    """For `words`: your own stimuli, each with its right answer."""

    @model_validator(mode="after")
    def _check_answers(self) -> Self:
        if self.items and len(set(self.items.values())) < 2:
            raise ValueError("all `items` have the same answer, so there is nothing to choose: give at least two")
        return self


class TaskInfo(ResponseModel):
    """An installed task."""

    name: str
    title: str
    settings: dict[str, Any]
    """The JSON Schema of its settings."""


class NextItem(ResponseModel):
    """What to show next."""

    stop: bool = False
    after_trial: int = 0
    """How many trials this answer took into account."""
    block: int = 1
    new_block: bool = False
    """The task must send a `block` marker first: the old names stand for new items."""
    stimulus: str | None = None
    options: list[str] = []
    rewards: dict[str, float] = {}
    """What each option pays if it is chosen. Empty where the EEG is the only reward."""
    proposal: str | None = None
    """The option to show, in a task where the machine acts and the person watches. Report it as the `choice`."""
    round: int | None = None
    """Counted from 1 in calibration, and again from 1 afterwards."""
    target: str | None = None
    """In a calibration round, the option that the person must be told to want."""
    decision: Decision | None = None
    """How the round that has just ended came out. It comes with the next round's first proposal, or with `stop`."""
    message: str | None = None
    """With `stop`, why the task ended, if it did not reach its goal."""
