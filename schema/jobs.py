"""Uploads, models, and work done in the background."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .base import Name, RequestModel, ResponseModel
from .limits import MAX_HORIZON, MIN_HORIZON
from .logs import LogColumns
from .markers import MarkerMap
from .neural import Quality, RewpSettings
from .report import ReportSettings
from .rigs import Rig
from .sessions import SameEeg

Ids = Annotated[list[Name], Field(max_length=100)]
Labels = Annotated[Ids, BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])]
"""One label, or a list of them."""


class RunSummary(ResponseModel):
    name: str
    rate: float
    seconds: float
    channels: list[str]
    labels: dict[str, int]
    """How often each marker label occurs."""


class Upload(ResponseModel):
    """Uploaded recordings, in the order of their names. They are one person's runs, unless BIDS names say otherwise."""

    id: str
    created: datetime
    runs: list[RunSummary]
    participant: str | None = None
    marker_map: MarkerMap | None = None
    """From a marker file among the uploads, or saved since. So are `rig`, `log`, `rewp` and `report`."""
    rig: str | Rig | None = None
    rewp: RewpSettings = RewpSettings()
    report: ReportSettings = ReportSettings()
    log: LogColumns | None = None
    logs: list[str] = []
    """The names of the task's logs among the files."""
    log_columns: list[str] = []
    """The columns of those logs."""
    log_problem: str | None = None
    """Why the logs cannot be joined to the runs. If the rewards are in the logs, mend it with `log` or `marker_map`."""
    log_joins: list[str] = []
    """For each run, how its log was joined: how many rows, and with what residual."""
    unused: list[str] = []
    """The names of files that are no part of a recording, and neither a marker file nor a log."""
    same_eeg: SameEeg | None = None
    """The sessions that replayed it, and their copies. Filled in by `GET /v1/recordings/{id}`, and null elsewhere."""


class UploadChanges(RequestModel):
    """Only the fields that are sent change. Null clears one."""

    participant: Name | None = None
    marker_map: MarkerMap | None = None
    rig: Name | Rig | None = None
    log: LogColumns | None = None

    def applied_to(self, upload: Upload) -> Upload:
        return upload.model_copy(update={name: getattr(self, name) for name in self.model_fields_set})


class StoredModel(ResponseModel):
    id: str
    created: datetime
    name: str
    """Distinct among the stored models."""
    participant: str | None = None
    """Whose EEG it was fitted to, if that is known."""
    quality: Quality
    sources: list[str] = []
    """The sessions and uploads that it was calibrated on. Its results on those flatter it."""


class DataRequest(RequestModel):
    """The data for a job. Each setting that is left out is the session's or upload's own."""

    sessions: Ids = []
    recordings: Ids = []
    """Ids from `POST /v1/recordings`."""
    marker_map: MarkerMap | None = None
    rig: Name | Rig | None = None
    rewp: RewpSettings | None = None
    task: Labels = []
    """Use only these tasks: the names of sessions' tasks, or the `task-` labels of uploaded BIDS files."""
    ses: Labels = []
    """Of uploaded BIDS files, use only those with these `ses-` labels."""
    name: Name | None = None
    """What to call the result. By default it is named after the participant."""

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(self.sessions + self.recordings))

    @model_validator(mode="after")
    def _names_data(self) -> Self:
        if not self.sessions and not self.recordings:
            raise ValueError("give the ids of `sessions` or of uploaded `recordings`")
        return self


class CalibrationRequest(DataRequest):
    method: Name = "default"
    """`default`, `paper`, or the name of a plug-in that is installed beside the service."""
    horizon: Annotated[float, Field(ge=MIN_HORIZON, le=MAX_HORIZON)] = 0.38
    priors: Ids = []
    """Ids of earlier models to start from."""
    eyes: Name | None = None
    """The id of a session or upload that holds cued blinks and saccades."""


class ReportRequest(DataRequest):
    by: Name | None = None
    """Contrast the values of this column: one of the trials' metadata or of participants.tsv, or `session`."""
    report: ReportSettings | None = None


class ExportRequest(DataRequest):
    format: Literal["epochs", "bids"] = "epochs"
    """MNE Epochs of one person, with the trial table as their metadata; or BIDS-EEG of any number, as a zip."""


class Job(ResponseModel):
    id: str
    created: datetime | None = None
    status: Literal["running", "done", "failed"] = "running"
    progress: float = 0
    step: str = "Waiting"
    error: str | None = None
    sources: list[str] = []
    """The sessions and uploads that it reads."""


class Calibration(Job):
    quality: Quality | None = None
    model: str | None = None


class Output(Job):
    """A report or an export. It is deleted with any of its sources, since it shows their data."""

    name: str = ""
    participants: list[str] = []
    files: list[str] = []
    """The names of its files, once it is done. The first is the main one."""
