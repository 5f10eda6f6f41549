"""Uploads, models, and work done in the background."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import Name, RequestModel, ResponseModel
from .limits import MAX_HORIZON, MIN_HORIZON
from .markers import MarkerMap
from .neural import Quality
from .rigs import Rig

Ids = Annotated[list[Name], Field(max_length=100)]


class RunSummary(ResponseModel):
    name: str
    rate: float
    seconds: float
    channels: list[str]
    labels: dict[str, int]
    """How often each marker label occurs."""


class Upload(ResponseModel):
    """Uploaded recordings: consecutive runs of one person, in the order of their names."""

    id: str
    created: datetime
    runs: list[RunSummary]
    marker_map: MarkerMap | None = None
    """From a TOML file among the uploads."""
    rig: str | Rig | None = None


class StoredModel(ResponseModel):
    id: str
    created: datetime
    name: str
    quality: Quality
    sources: list[str] = []
    """The sessions and uploads that it was calibrated on. Its results on those flatter it."""


class DataRequest(RequestModel):
    sessions: Ids = []
    recordings: Ids = []
    """Ids from `POST /v1/recordings`."""
    marker_map: MarkerMap | None = None
    """By default, each session's or upload's own."""
    rig: Name | Rig | None = None

    @model_validator(mode="after")
    def _names_data(self) -> Self:
        if not self.sessions and not self.recordings:
            raise ValueError("give the ids of `sessions` or of uploaded `recordings`")
        return self


class CalibrationRequest(DataRequest):
    name: Name | None = None
    method: Name = "default"
    """`default`, `paper`, or the name of a plug-in that is installed beside the service."""
    horizon: Annotated[float, Field(ge=MIN_HORIZON, le=MAX_HORIZON)] = 0.38
    priors: Ids = []
    """Ids of earlier models to start from."""
    eyes: Name | None = None
    """The id of a session or upload that holds cued blinks and saccades."""


class Job(ResponseModel):
    id: str
    status: Literal["running", "done", "failed"] = "running"
    progress: float = 0
    step: str = "Waiting"
    error: str | None = None
    sources: list[str] = []
    """For a report, the sessions and uploads that it shows. It is deleted with any of them."""


class Calibration(Job):
    quality: Quality | None = None
    model: str | None = None
