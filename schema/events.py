"""What subscribers receive."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from .base import ResponseModel
from .learner import Knowledge, LearnerEstimate, LoopMode
from .neural import Components, Magnitude, Valence

Level = Literal["info", "warning", "error"]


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
    """Seconds from the run's first sample. Null if there has been none."""
    stamp: float
    """The feedback marker's time stamp."""
    id: int | str | None = None
    stimulus: str | None = None
    options: list[str] | None = None
    choice: str | None = None
    rt: float | None = None
    reward: float | None = None
    status: Literal["ok", "rejected"] = "ok"
    reason: str | None = None
    valence: Valence | None = None
    magnitude: Magnitude | None = None
    components: Components | None = None
    rewp_uv: float | None = None
    weak: bool = True
    """The decoder has not been shown to beat chance, so the estimates may be noise."""
    learner: LearnerEstimate | None = None


class KnowledgeEvent(ResponseModel):
    """Follows a trial that had a stimulus and a choice."""

    type: Literal["knowledge"] = "knowledge"
    seq: int = 0
    trial: int
    loop: LoopMode
    """Where the neural evidence came from."""
    knowledge: Knowledge


class StatusEvent(ResponseModel):
    """Something that the experimenter should know."""

    type: Literal["status"] = "status"
    seq: int = 0
    code: str
    """For programs; docs/api.md lists them."""
    level: Level = "warning"
    message: str
    channel: str | None = None


Event = EarlyEvent | TrialEvent | KnowledgeEvent | StatusEvent
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
