"""Where a task's log, a table with a row for each feedback, keeps what markers would otherwise carry."""

from typing import Annotated

from pydantic import Field

from .base import Name, RequestModel
from .limits import MAX_METADATA_COLUMNS, MAX_NAME, MAX_OPTIONS

Column = Annotated[str, Field(max_length=MAX_NAME)]
"""A column's name, in any letter case. Empty text says that no column holds the field."""


class LogColumns(RequestModel):
    """The column that holds each field of a marker. All other columns become the trial's metadata."""

    onset: Column | None = None
    """When the feedback appeared, on the task's clock. Without it, rows and triggers are joined by their order."""
    code: Column | None = None
    """The trigger code that the task sent with the feedback. It is checked against the recording's."""
    reward: Column | None = None
    options: Column | Annotated[list[Name], Field(min_length=1, max_length=MAX_OPTIONS)] | None = None
    """One column that lists the options, or one column for each."""
    choice: Column | None = None
    position: Column | None = None
    """The choice as an index into the options, counted from 0."""
    stimulus: Column | None = None
    id: Column | None = None
    rt: Column | None = None
    valence: Column | None = None
    expected: Column | None = None
    rpe: Column | None = None
    block: Column | None = None
    """A new block starts wherever its value changes."""
    participant: Column | None = None
    """For `rewp fit`, whose table may hold several people."""
    where: Annotated[dict[Name, str | bool], Field(max_length=MAX_METADATA_COLUMNS)] = {}
    """Only rows with these values in these columns are feedbacks."""
