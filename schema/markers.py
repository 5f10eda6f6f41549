"""What a task says about its trials."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt

from .base import Name, RequestModel
from .limits import MAX_LABEL, MAX_MAPPED_LABELS, MAX_OPTIONS, MAX_REWARD


class MarkerFields(RequestModel):
    """The meaning of one marker."""

    event: Literal["trial", "choice", "feedback", "block", "cancel", "pause", "resume", "ignore"]
    options: Annotated[list[Name], Field(min_length=1, max_length=MAX_OPTIONS)] | None = None
    stimulus: Name | None = None
    choice: Name | None = None
    position: Annotated[int, Field(ge=0, lt=MAX_OPTIONS)] | None = None
    """The choice, as an index into `options`."""
    reward: Annotated[float, Field(ge=-MAX_REWARD, le=MAX_REWARD)] | None = None
    id: StrictInt | Name | None = None
    """The task's own name for the trial."""
    rt: Annotated[float, Field(ge=0)] | None = None
    """Response time. By default, from the `trial` marker to the `choice` marker."""


MarkerMap = Annotated[dict[Name, MarkerFields], Field(max_length=MAX_MAPPED_LABELS)]


class SentMarker(RequestModel):
    """A marker sent over REST or the ingest websocket."""

    marker: MarkerFields | Annotated[str, Field(min_length=1, max_length=MAX_LABEL)]
    """Its fields, or a label for the marker map."""
    stamp: float | None = None
    """When it happened, on the service's clock (`GET /v1/clock`). By default, when it arrives."""
    key: Name | None = None
    """Any text that is unique to this marker. One that is sent again under the same key counts once."""
