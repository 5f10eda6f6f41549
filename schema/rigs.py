"""Amplifiers: what they publish, and how to read it."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Given, Name, Sent
from .limits import MAX_STREAM_CHANNELS

ChannelKind = Literal["eeg", "eog", "trigger", "photodiode", "other"]


class Rig(Given):
    """Corrections to what a stream or a file says of itself."""

    preset: Name | None = None
    """A built-in rig to start from."""
    channels: Annotated[list[Name], Field(max_length=MAX_STREAM_CHANNELS)] | None = None
    """Names, in the stream's order."""
    kinds: dict[Name, ChannelKind] = {}
    unit: Literal["V", "mV", "uV", "nV"] | None = None
    trigger_mask: Annotated[int, Field(ge=1, lt=2**32)] | None = None
    delay: Annotated[float, Field(ge=-2, le=2)] = 0
    """Seconds from a marker to the moment that the participant sees it."""


class LslQuery(Given):
    """An LSL stream by name. The other fields tell apart streams that share it."""

    lsl: Name
    type: Name | None = None
    source_id: Name | None = None
    host: Name | None = None


class StreamSummary(Sent):
    """An LSL stream in reach."""

    name: str
    type: str
    source_id: str
    host: str
    rate: float
    role: Literal["eeg", "markers", "other"]
    channels: list[str]
    rig: str | None = None
    """The preset that it matches."""
    problems: list[str] = []
