"""The markers by which a task describes its trials."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from .base import Name, RequestModel
from .limits import (
    MAX_JSON_MARKER,
    MAX_LABEL,
    MAX_MAPPED_LABELS,
    MAX_METADATA_COLUMNS,
    MAX_METADATA_TEXT,
    MAX_OPTIONS,
    MAX_REWARD,
)


def _without_blanks(given: object) -> object:
    """Leave out null and NaN, which is how programs write an empty cell."""
    if not isinstance(given, dict):
        return given
    return {
        name: value
        for name, value in given.items()
        if value is not None and not (isinstance(value, float) and math.isnan(value))
    }


def _short_unless_json(text: str) -> str:
    if len(text) > MAX_LABEL and not text.lstrip().startswith("{"):
        raise ValueError(f"a label may have at most {MAX_LABEL} characters")
    return text


def _unquoted(given: object) -> object:
    return {"1": 1, "+1": 1, "-1": -1}.get(given.strip(), given) if isinstance(given, str) else given


Sign = Annotated[Literal[1, -1], BeforeValidator(_unquoted)]
Amount = Annotated[float, Field(ge=-MAX_REWARD, le=MAX_REWARD)]
Metadata = Annotated[
    dict[Name, StrictBool | StrictInt | float | Annotated[str, Field(max_length=MAX_METADATA_TEXT)]],
    Field(max_length=MAX_METADATA_COLUMNS),
    BeforeValidator(_without_blanks),
]


class MarkerFields(RequestModel):
    """The meaning of one marker."""

    event: Literal["trial", "stage", "choice", "feedback", "outcome", "block", "cancel", "pause", "resume", "ignore"]
    options: Annotated[list[Name], Field(min_length=1, max_length=MAX_OPTIONS)] | None = None
    stimulus: Name | None = None
    choice: Name | None = None
    position: Annotated[int, Field(ge=0, lt=MAX_OPTIONS)] | None = None
    """The choice, as an index into `options`."""
    reward: Amount | None = None
    id: StrictInt | Name | None = None
    """The task's own name for the trial. An `outcome` finds its feedback by it."""
    rt: Annotated[float, Field(ge=0)] | None = None
    """Response time in seconds. By default, from the `trial` or `stage` marker to the `choice` marker."""
    valence: Sign | None = None
    """Whether the feedback was better (1) or worse (-1) than expected. It overrules what rewp would derive."""
    expected: Amount | None = None
    """The expected reward. It overrules the learner's."""
    rpe: Amount | None = None
    """The reward prediction error. It overrules the learner's."""
    reject: Name | None = None
    """A reason for which the task itself rejects the trial, such as a dropped frame."""
    metadata: Metadata | None = None
    """The task's own columns, which pass through to events and tables."""


MarkerMap = Annotated[dict[Name, MarkerFields], Field(max_length=MAX_MAPPED_LABELS)]


class SentMarker(RequestModel):
    """A marker sent over REST or the ingest websocket."""

    marker: (
        MarkerFields
        | Annotated[str, Field(min_length=1, max_length=MAX_JSON_MARKER), AfterValidator(_short_unless_json)]
    )
    """Its fields, or a label for the marker map."""
    stamp: float | None = None
    """When it happened, on the service's clock (`GET /v1/clock`). By default, when it arrives."""
    key: Name | None = None
    """Any text that is unique to this marker. One that is sent again under the same key counts once."""
