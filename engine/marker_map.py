"""From labels to what they mean."""

from collections import Counter
from copy import copy

from pydantic import ValidationError
from pydantic_core import from_json

from ..common.errors import InputError
from ..schema.base import explain
from ..schema.limits import MAX_LABEL, MAX_MAPPED_LABELS, MAX_NAME
from ..schema.markers import MarkerFields, MarkerMap
from .marker import Marker, label_key

REPEAT_WITHIN = 0.1
"""A label that follows itself this quickly is one held trigger, or one marker that came by two routes."""
IDLE_KEYS = {"", "0", "-1"}
EYE_CUES = {f"eyes/{cue}": MarkerFields(event="ignore") for cue in ("blink", "left", "right", "up", "down")}


def keyed(marker_map: MarkerMap) -> dict[str, MarkerFields]:
    """The map by `label_key`."""
    first_spelling: dict[str, str] = {}
    for label, fields in marker_map.items():
        twin = first_spelling.setdefault(label_key(label), label)
        if marker_map[twin] != fields:
            raise InputError(f"The marker map gives {twin!r} and {label!r}, one label, two meanings. Keep one.")
    return {key: marker_map[label] for key, label in first_spelling.items()}


def outcomes(marker_map: MarkerMap) -> list[float]:
    """The rewards that the map names."""
    return sorted({fields.reward for fields in marker_map.values() if fields.reward is not None})


class Translator:
    """Reads markers in the order of their stamps, and counts their labels."""

    def __init__(self, marker_map: MarkerMap) -> None:
        self._spellings: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._previous = ("", 0.0)
        self._use(marker_map)

    def with_map(self, marker_map: MarkerMap) -> "Translator":
        """A translator with another map that shares this one's counts. This one still reads the earlier markers."""
        translator = copy(self)
        translator._use(marker_map)
        return translator

    def _use(self, marker_map: MarkerMap) -> None:
        self._meanings = EYE_CUES | keyed(marker_map)
        self._spellings |= {label_key(label): label for label in marker_map}

    def labels(self) -> dict[str, int]:
        """How often each label has come, spelt as in the map if it is there."""
        return {self._spellings[key]: count for key, count in self._counts.items()}

    def no_feedback(self) -> str:
        """What to say when no marker has been one."""
        found = ", ".join(map(repr, list(self.labels())[:12])) or "none"
        return f"No marker is a feedback. The labels found: {found}."

    def unmapped(self) -> list[str]:
        return [self._spellings[key] for key in self._counts if key not in self._meanings]

    def meaning(self, label: str) -> MarkerFields | None:
        """Looks a label up without counting it."""
        return self._meanings.get(self._key(label)) or _parsed(label)[0]

    def translate(self, marker: Marker) -> tuple[MarkerFields | None, tuple[str, str] | None]:
        """The marker's meaning, if it has one, and a complaint with its code, if it deserves one."""
        if len(marker.label) > MAX_LABEL:
            return None, ("bad_marker", f"A marker of over {MAX_LABEL} characters was ignored. Send a shorter one.")
        key = self._key(marker.label)
        fields = self._meanings.get(key)
        if fields is None and key in IDLE_KEYS:
            return None, None
        (previous_key, previous_stamp), self._previous = self._previous, (key, marker.stamp)
        if fields is None and key.startswith("{"):
            return _parsed(marker.label)
        if key == previous_key and abs(marker.stamp - previous_stamp) < REPEAT_WITHIN:
            return None, None
        if key in self._counts or len(self._counts) < MAX_MAPPED_LABELS:
            self._spellings.setdefault(key, marker.label.strip()[:MAX_NAME])
            self._counts[key] += 1
        if fields is None:
            label = self._spellings.get(key, marker.label[:MAX_NAME])
            return None, (
                "unknown_marker",
                f"The marker {label!r} is ignored. If it matters, add it to the marker map.",
            )
        return fields, None

    def _key(self, label: str) -> str:
        """A label such as `feedback/31` that the map lacks goes by the part that the map has, the last one first."""
        whole, (head, _, tail) = label_key(label), label.rpartition("/")
        if whole in self._meanings or not head or whole.startswith("{"):
            return whole
        return next((key for key in map(label_key, (tail, head)) if key in self._meanings), whole)


def _parsed(text: str) -> tuple[MarkerFields | None, tuple[str, str] | None]:
    """A faulty field costs only itself, so that the feedback is still decoded."""
    try:
        return MarkerFields.model_validate_json(text), None
    except ValidationError as error:
        faulty = {fault["loc"][0] if fault["loc"] else "event" for fault in error.errors()}
        if "event" in faulty:
            return None, ("bad_marker", f"The JSON marker {text[:80]!r} was ignored: {explain(error)}.")
        sound = {name: value for name, value in from_json(text).items() if name not in faulty}
        return MarkerFields(**sound), ("bad_marker", f"Part of a JSON marker was ignored: {explain(error)}.")
