"""Amplifiers: what they publish, and how to read it."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from .base import Name, RequestModel, ResponseModel
from .limits import MAX_STREAM_CHANNELS
from .markers import Sign

ChannelKind = Literal["eeg", "eog", "trigger", "photodiode", "other"]
Names = Annotated[list[Name], Field(max_length=MAX_STREAM_CHANNELS)]
AnyCase = BeforeValidator(lambda given: given.strip().casefold() if isinstance(given, str) else given)


def _unit(given: object) -> object:
    prefixes = {"": "V", "m": "mV", "milli": "mV", "u": "uV", "μ": "uV", "micro": "uV", "n": "nV", "nano": "nV"}
    voltage = re.fullmatch(r"(.*?)v(olts?)?", str(given).strip().casefold())
    return prefixes.get(voltage[1], given) if voltage else given


class Rig(RequestModel):
    """Corrections to what a stream or a file says of itself."""

    preset: Name | None = None
    """A built-in rig to start from. By default it is recognised; `generic` turns that off."""
    channels: Names | None = None
    """Names, in the stream's order."""
    rename: Annotated[dict[Name, Name], Field(max_length=MAX_STREAM_CHANNELS)] = {}
    """New names for some of the channels. Those with no name go by their number, from 1."""
    kinds: Annotated[dict[Name, Annotated[ChannelKind, AnyCase]], Field(max_length=MAX_STREAM_CHANNELS)] = {}
    unit: Annotated[Literal["V", "mV", "uV", "nV"], BeforeValidator(_unit)] | None = None
    """By default, the declared unit, checked against the size of the signal."""
    scale: Annotated[float, Field(ge=1e-12, le=1e12)] | None = None
    """What each value is multiplied by to give `unit`, or microvolts. It is for a source that sends ADC counts."""
    polarity: Sign | None = None
    """-1 for EEG that is upside down, and 1 for EEG that is not. By default the blinks decide."""
    triggers: Names | None = None
    """The channels whose codes become markers. By default, every trigger channel."""
    marker_streams: Names | None = None
    """The streams of an XDF file that hold the task's markers, by name or number. By default, all marker streams."""
    trigger_mask: Annotated[int, Field(ge=1, lt=2**32)] | None = None
    """The bits that hold the code."""
    trigger_hold: Annotated[int, Field(ge=1, le=100)] | None = None
    """Samples for which a code must stand to count. By default one, if the port rests before and after it."""
    clock: Annotated[Literal["auto", "lsl", "unix"], AnyCase] = "auto"
    """The clock of an LSL stream's EEG stamps."""
    delay: Annotated[float, Field(ge=-2, le=2)] = 0
    """Seconds from a marker to the moment that the participant sees it."""


class LslQuery(RequestModel):
    """An LSL stream by name. The other fields tell apart streams that share it."""

    lsl: Name
    type: Name | None = None
    source_id: Name | None = None
    host: Name | None = None


class StreamSummary(ResponseModel):
    """An LSL stream in reach."""

    name: str
    type: str
    source_id: str
    host: str
    rate: float
    role: Literal["eeg", "markers", "other"]
    channels: list[str]
    kinds: list[ChannelKind] = []
    """Of an EEG stream's channels."""
    rig: str | None = None
    """The preset that it matches."""
    problems: list[str] = []
