"""A marker as it arrives."""

import re
import unicodedata
from dataclasses import dataclass

_PREFIX = re.compile(
    r"^(mk\d+=|(stimulus|response|comment|event|marker|trigger|toggle|optic|syncstatus|stim)\s*[/,])+", re.IGNORECASE
)
_WHOLE_NUMBER = re.compile(r"^\+?(-?)0*(\d+)(\.0*)?$")


@dataclass(frozen=True)
class Marker:
    label: str
    """A name for the marker map, or the marker's fields as a JSON object."""
    stamp: float
    """On the same clock as the EEG's stamps."""
    sample: int | None = None
    """For a trigger inside the EEG stream, its exact sample, counted from the run's first."""
    whole_port: str | None = None
    """For a trigger that shared its port with other inputs, the value of the whole port. A map may name either."""


def label_key(label: str) -> str:
    """The key under which spellings of one label meet.

    >>> {label_key(label) for label in ["S 31", "S  31", "Stimulus/S 31", "mk7=S 31", "s31"]}
    {'s31'}
    >>> label_key("31.0")
    '31'
    """
    bare = "".join(_PREFIX.sub("", unicodedata.normalize("NFKC", label).strip()).split()).casefold()
    return _WHOLE_NUMBER.sub(r"\1\2", bare)
