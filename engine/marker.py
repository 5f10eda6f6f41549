"""A marker as it arrives, and the spellings that count as one label."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

CLOCK_CHECKED = "clock/checked"
"""The label by which a live source says that the EEG's stamps are right, although they have just stepped back."""
RECORDER_TYPES = (
    "stimulus",
    "response",
    "comment",
    "event",
    "marker",
    "trigger",
    "toggle",
    "optic",
    "syncstatus",
    "stim",
)
"""The words that BrainVision Recorder and converters put before a label."""

_COUNTER_OR_COMMENT = re.compile(r"^(mk\d+=|comment[/,])+")
_TYPE_AND_COMMA = re.compile(rf"^({'|'.join(RECORDER_TYPES)}),")
_TYPE_THAT_REPEATS = re.compile(r"^(?:stim(?:ulus)?/(?=s\d+$)|response/(?=r\d+$)|toggle/(?=t\d+$)|optic/(?=o\d+$))")
_WHOLE_NUMBER = re.compile(r"^\+?(-?)0*(\d+)(\.0*)?$")


@dataclass(frozen=True)
class Marker:
    """Something that happened in the task, at one moment."""

    label: str
    """A name for the marker map, or the marker's fields as a JSON object."""
    stamp: float
    """Seconds, on the same clock as the EEG's stamps."""
    sample: int | None = None
    """For a trigger inside the EEG stream, its exact sample, counted from the run's first."""
    whole_port: str | None = None
    """For a trigger that shared its port with other inputs, the value of the whole port. A map may name either."""


@lru_cache(maxsize=1024)
def label_key(label: str) -> str:
    """The key under which spellings of one label meet. A type stays part of it, unless the code's letter repeats it.

    >>> {label_key(label) for label in ["S 31", "S  31", "Stimulus/S 31", "mk7=S 31", "s31"]}
    {'s31'}
    >>> label_key("31.0"), label_key("Response/01")
    ('31', 'response/1')
    """
    bare = "".join(unicodedata.normalize("NFKC", label).split()).casefold()
    bare = _TYPE_THAT_REPEATS.sub("", _TYPE_AND_COMMA.sub(r"\1/", _COUNTER_OR_COMMENT.sub("", bare)))
    return "/".join(_WHOLE_NUMBER.sub(r"\1\2", part) for part in bare.split("/"))
