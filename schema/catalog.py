"""Saved set-ups, participants, and what a service offers."""

from datetime import datetime
from typing import Any, Literal

from pydantic import field_validator

from .base import Name, RequestModel, ResponseModel
from .jobs import StoredModel, Upload
from .learner import Knowledge, TaskInfo
from .markers import MarkerMap
from .neural import RewpSettings
from .rigs import Rig, StreamSummary
from .sessions import SessionRequest, SessionState


class SetupRequest(RequestModel):
    """A named set-up. This is also the content of its exported file."""

    format: Literal[1] = 1
    """The version of the file's format."""
    name: Name
    request: SessionRequest
    """A session's request without `participant`. Leave out the task's seed, so that each session draws its own."""

    @field_validator("request")
    @classmethod
    def _suits_everybody(cls, request: SessionRequest) -> SessionRequest:
        if request.participant != SessionRequest.model_fields["participant"].default:
            raise ValueError("a set-up is for every participant, so leave `participant` out")
        return request


class SavedSetup(ResponseModel):
    id: str
    name: str
    created: datetime
    request: dict[str, Any]
    """The fields of a session's request that were given."""


class ParticipantSummary(ResponseModel):
    """How much is stored under one participant's code."""

    name: str
    sessions: int = 0
    models: int = 0
    recordings: int = 0
    """Uploads that carry their code."""
    last: datetime
    """When the newest of these was made."""


class KnowledgeAtEnd(ResponseModel):
    """What a participant knew after the last trial of a session."""

    session: str
    created: datetime
    knowledge: Knowledge


class ParticipantData(ResponseModel):
    """All that is stored of one participant, which is also what deleting them removes."""

    name: str
    sessions: list[SessionState]
    """Newest first, and brief."""
    models: list[StoredModel]
    recordings: list[Upload]
    """Uploads that carry their code, and those without a code that their sessions replayed."""
    knowledge: list[KnowledgeAtEnd]
    """Oldest first."""


class StreamUser(ResponseModel):
    session: str
    participant: str


class StreamInReach(StreamSummary):
    """An LSL stream, with the sessions that are recording it."""

    used_by: list[StreamUser] = []


class TaskToken(ResponseModel):
    token: str | None
    """Lets a participant's page do this session's task, and nothing else. Null if the service needs no token."""


class MarkerFile(ResponseModel):
    """What a marker file holds."""

    marker_map: MarkerMap
    rig: str | Rig | None = None
    rewp: RewpSettings


class WordList(ResponseModel):
    items: dict[str, str]
    """From each stimulus to its answer, as `task.items` takes them."""


class Plugins(ResponseModel):
    """The names that requests may use: the built-in ones, then those of installed plug-ins."""

    methods: list[str]
    learners: list[str]
    tasks: list[str]
    task_info: list[TaskInfo]
    """Each task's title, and the JSON Schema of its settings."""
