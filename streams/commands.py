"""The entries of a session's record that are neither EEG nor markers, but shape its results."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ..schema.markers import MarkerMap
from ..schema.neural import RewpSettings


class RunStart(BaseModel):
    """The first entry of each run. It repeats the marker map, so that a run's file can be read on its own."""

    command: Literal["run"] = "run"
    rate: float
    marker_map: MarkerMap
    session: str | None = None
    continues: bool = False
    """Whether no marker was missed since the previous run, so that a trial may have begun there."""
    trials: int = 0
    """How many trials the session had numbered."""


class MapChange(BaseModel):
    """Another marker map, for the markers that arrive after it."""

    command: Literal["map"] = "map"
    marker_map: MarkerMap
    correction: bool = False
    """Whether the meanings that it changes were wrong, so that the new ones hold from the start."""


class ModelChange(BaseModel):
    """Another model, for the trials that begin after it."""

    command: Literal["model"] = "model"
    file: str
    """The name of its file in the session's folder."""
    id: str | None = None
    adapt: bool = False
    rewp: RewpSettings | None = None
    """How the session measures `rewp_uv`, which a new model must not change."""


class Expiry(BaseModel):
    """The session stopped waiting for the EEG of some markers. That depends on the time, so it has to be recorded."""

    command: Literal["expiry"] = "expiry"
    reason: str
    stamps: list[float] | None = None
    """The stamps of those markers. None stands for all that were waiting."""


class Relearned(BaseModel):
    """From here on, the session's decoder and learner are those that the corrections so far would have given."""

    command: Literal["relearned"] = "relearned"
    trials: int
    """How many trials the session had numbered."""


Command = RunStart | MapChange | ModelChange | Expiry | Relearned
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="command")])
