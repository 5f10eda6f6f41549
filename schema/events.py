"""The events that subscribers receive."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from .base import ResponseModel
from .learner import Knowledge, LearnerEstimate, LoopMode, Steering
from .neural import Components, Magnitude, Valence

Level = Literal["info", "warning", "error"]
MetadataValue = bool | int | float | str


class Stage(ResponseModel):
    """One of several choices that led to a feedback."""

    stimulus: str | None = None
    options: list[str] | None = None
    choice: str | None = None
    rt: float | None = None


class Labels(ResponseModel):
    """The labels that the task's markers gave a trial. They overrule those of the reward and the learner."""

    valence: Literal[1, -1] | None = None
    expected: float | None = None
    rpe: float | None = None


class EarlyEvent(ResponseModel):
    """260 ms after feedback: valence from the 220 ms window."""

    type: Literal["early"] = "early"
    seq: int = 0
    trial: int
    run: int
    onset: float | None
    id: int | str | None = None
    status: Literal["ok", "rejected"]
    reason: str | None = None
    valence: Valence | None = None
    weak: bool = True


class TrialEvent(ResponseModel):
    """One for each feedback marker, at the model's horizon or as soon as it is known to be unusable."""

    type: Literal["trial"] = "trial"
    seq: int = 0
    trial: int
    run: int
    block: int
    onset: float | None
    """Seconds from the run's first sample, with any time that was lost in gaps. Null if there has been no sample."""
    sample: int | None = None
    """The index of the feedback among the run's samples. Null if the EEG did not reach it."""
    stamp: float
    """The feedback marker's time stamp."""
    id: int | str | None = None
    stimulus: str | None = None
    options: list[str] | None = None
    choice: str | None = None
    rt: float | None = None
    stages: list[Stage] | None = None
    """Every choice, in order, if there were several. The four fields above then describe the last one."""
    reward: float | None = None
    labels: Labels | None = None
    metadata: dict[str, MetadataValue] = {}
    """The task's own columns."""
    status: Literal["ok", "rejected"] = "ok"
    reason: str | None = None
    interpolated: list[str] = []
    """The channels that were bad in this trial, and were filled in from the others."""
    valence: Valence | None = None
    magnitude: Magnitude | None = None
    components: Components | None = None
    rewp_uv: float | None = None
    weak: bool = True
    """The decoder has not been shown to beat chance, so the estimates may be noise."""
    learner: LearnerEstimate | None = None


class OutcomeEvent(ResponseModel):
    """The reward of an earlier trial whose feedback marker had none."""

    type: Literal["outcome"] = "outcome"
    seq: int = 0
    trial: int
    id: int | str | None = None
    reward: float | None = None
    labels: Labels | None = None
    metadata: dict[str, MetadataValue] = {}
    """All of the trial's columns, with those of the `outcome` marker."""
    learner: LearnerEstimate | None = None

    def applied_to(self, trial: TrialEvent) -> TrialEvent:
        """A copy of the trial as tables show it, with this outcome in place."""
        return trial.model_copy(update={name: getattr(self, name) for name in OUTCOME_FIELDS})


OUTCOME_FIELDS = ("reward", "labels", "metadata", "learner")
"""The fields of a trial that its outcome replaces."""


class KnowledgeEvent(ResponseModel):
    """Follows a trial that had a stimulus and a choice."""

    type: Literal["knowledge"] = "knowledge"
    seq: int = 0
    trial: int
    loop: LoopMode
    """Where the neural evidence came from."""
    knowledge: Knowledge


class SteeringEvent(ResponseModel):
    """Follows each trial of a task that the EEG steers, and any trial that has an `id` but no reward."""

    type: Literal["steering"] = "steering"
    seq: int = 0
    trial: int
    id: int | str | None = None
    loop: LoopMode
    """Where the evidence came from."""
    steering: Steering


class EpochEvent(ResponseModel):
    """The EEG of a trial as the decoder got it. It follows the `trial`, under its `seq`, for subscribers who ask."""

    type: Literal["epoch"] = "epoch"
    seq: int = 0
    trial: int
    id: int | str | None = None
    times: list[float]
    """The centre of each 10 ms bin, in seconds after feedback."""
    channels: list[str]
    samples: list[list[float | None]]
    """Causally filtered microvolts, by channel and then time. A channel that was missing is null."""


class StatusEvent(ResponseModel):
    """Something that the experimenter should know."""

    type: Literal["status"] = "status"
    seq: int = 0
    code: str
    """For programs; docs/api.md lists them."""
    level: Level = "warning"
    message: str
    channel: str | None = None
    time: datetime | None = None
    """When the session said it. It is null in the events of a decoded file."""


Event = EarlyEvent | TrialEvent | OutcomeEvent | KnowledgeEvent | SteeringEvent | EpochEvent | StatusEvent
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def settled_trials(events: Iterable[Event]) -> list[TrialEvent]:
    """The trials among a session's events, in the order of their numbers, each with its outcome if one came."""
    trials: dict[int, TrialEvent] = {}
    for event in events:
        if isinstance(event, TrialEvent):
            trials[event.trial] = event
        elif isinstance(event, OutcomeEvent) and event.trial in trials:
            trials[event.trial] = event.applied_to(trials[event.trial])
    return [trials[number] for number in sorted(trials)]


def metadata_columns(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """The column of a table for each metadata name: the name itself, or with a prefix if the table already has it.

    >>> metadata_columns(["colour", "block", "colour"], taken=["trial", "block"])
    {'colour': 'colour', 'block': 'metadata_block'}
    """
    columns = {name: name for name in names}
    for name in [name for name in columns if name in taken]:
        column = name
        while column in taken or column in columns.values():
            column = f"metadata_{column}"
        columns[name] = column
    return columns
