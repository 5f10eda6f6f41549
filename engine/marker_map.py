"""Looking labels up in a marker map, and counting the markers that came and those that were left out."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from ..common.errors import InputError
from ..schema.base import explain
from ..schema.limits import MAX_JSON_MARKER, MAX_LABEL, MAX_MAPPED_LABELS, MAX_NAME, MAX_RATE
from ..schema.markers import MarkerFields, MarkerMap
from .marker import CLOCK_CHECKED, RECORDER_TYPES, Marker, label_key

HELD_WITHIN = 0.05
"""Seconds. A label that follows itself this quickly is one held trigger, or one marker that came by two routes."""
REPEAT_WITHIN = 0.1
"""Up to here it is still taken for a repeat, unless the task has shown that it gives feedback so quickly."""
FEW_SAMPLES = 25
"""So many samples may share one stamp, where a connector stamps them in bursts."""
RESETS = ("0", "-1")
"""What connectors send when a trigger port goes back to rest. A task may also use them as labels."""
EYE_CUES = {f"eyes/{cue}": MarkerFields(event="ignore") for cue in ("blink", "left", "right", "up", "down")}

HELD = f"repeats of a marker within {1000 * HELD_WITHIN:.0f} ms"
TOO_CLOSE = f"repeats of a marker within {1000 * REPEAT_WITHIN:.0f} ms"
RESET = "resets of the trigger port"
UNREADABLE = "markers that could not be read"


class Notice(NamedTuple):
    """What to tell the experimenter about a marker, as the code and the message of a `status` event."""

    code: str
    message: str


Translation = tuple[MarkerFields | None, Notice | None]


def keyed(marker_map: MarkerMap) -> dict[str, MarkerFields]:
    """The map by `label_key`. It refuses a map that gives one label two meanings."""
    first_spelling: dict[str, str] = {}
    for label, fields in marker_map.items():
        twin = first_spelling.setdefault(label_key(label), label)
        if marker_map[twin] != fields:
            raise InputError(f"The marker map gives {twin!r} and {label!r}, one label, two meanings. Keep one.")
    return {key: marker_map[label] for key, label in first_spelling.items()}


def outcomes(marker_map: MarkerMap) -> list[float]:
    """The rewards that the map names."""
    return sorted({fields.reward for fields in marker_map.values() if fields.reward is not None})


@dataclass
class _Seen:
    """What a session's markers have shown so far. It outlasts a change of the map."""

    spellings: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    previous: dict[str | None, tuple[str, Marker]] = field(default_factory=dict)
    """The last marker of each kind of event, with its key. Markers of other kinds may come between its repeats."""
    feedback_is_rapid: bool = False
    port_is_reset: bool = False


class Translator:
    """Gives markers their meanings. Call `translate` in the order of their stamps."""

    def __init__(self, marker_map: MarkerMap) -> None:
        self._seen = _Seen()
        self._use(marker_map)

    @property
    def left_out(self) -> Counter[str]:
        """How many markers with a meaning, or with broken JSON, came to nothing, by reason."""
        return self._seen.left_out

    def with_map(self, marker_map: MarkerMap) -> "Translator":
        """A translator with another map that shares this one's counts. This one still reads the earlier markers."""
        translator = copy(self)
        translator._use(marker_map)
        return translator

    def labels(self) -> dict[str, int]:
        """How often each label has come, spelt as in the map if it is there."""
        return {self._seen.spellings[key]: count for key, count in self._seen.counts.items()}

    def unmapped(self) -> list[str]:
        """The labels that have come and mean nothing."""
        return [self._seen.spellings[key] for key in self._seen.counts if self._look_up(key) not in self._meanings]

    def no_feedback(self) -> str:
        """The message for a recording in which no marker was a feedback."""
        found = ", ".join(map(repr, list(self.labels())[:12])) or "none"
        return f"No marker is a feedback. The labels found: {found}."

    def check(self, labels: Iterable[str]) -> None:
        """Refuse a recording before it is read, if one entry of the map fits several of its labels."""
        for label in dict.fromkeys(self._split(text)[0] for text in labels):
            if label and (notice := self._ambiguity(label, self._look_up(label_key(label)))):
                raise InputError(notice.message)

    def meaning(self, text: str) -> MarkerFields | None:
        """Look a marker up without counting it."""
        label, given, _ = self._split(text)
        return _overlaid(self._meanings.get(self._look_up(label_key(label))), given)[0]

    def feedback_code(self, label: str) -> int | None:
        """The number in a trigger's label such as `S 31`, if the map makes that label a feedback."""
        key = self._look_up(label_key(label)) if len(label) <= MAX_NAME else ""
        code = re.fullmatch(r"(?:.*/)?[a-z]?(\d{1,9})", key)
        return int(code[1]) if code and key in self._meanings and self._meanings[key].event == "feedback" else None

    def translate(self, marker: Marker) -> Translation:
        """The marker's meaning, if it has one and is no repeat, and a notice if something is wrong with it."""
        label, given, notice = self._split(marker.label)
        if marker.whole_port in self._meanings:
            label = marker.whole_port
        if label == CLOCK_CHECKED:
            return None, None
        key = self._look_up(label_key(label))
        fields, fault = _overlaid(self._meanings.get(key), given)
        notice = notice or fault
        if not key:
            self.left_out.update([UNREADABLE] if notice and not fields else [])
            return fields, notice

        _, before = self._seen.previous.get("feedback", (None, None))
        if reason := self._repeat_or_reset(key, fields, marker):
            # A log's fields come on a twin of the trigger, at its very sample, so no marker is lost there.
            is_twin = before is not None and marker.sample is not None and before.sample == marker.sample
            if not fields or fields.event == "ignore" or is_twin:
                return None, None
            self.left_out[reason] += 1
            return None, Notice("repeated_marker", _REPEATED) if reason == TOO_CLOSE else None
        seen = self._seen
        if fields or key in seen.counts or len(seen.counts) < MAX_MAPPED_LABELS:
            seen.spellings.setdefault(key, label.strip()[:MAX_NAME])
            seen.counts[key] += 1
        if fields is None:
            label = seen.spellings.get(key, label[:MAX_NAME])
            message = f"The marker {label!r} is ignored. If it matters, add it to the marker map."
            return None, Notice("unknown_marker", message)
        return fields, self._ambiguity(label, key) or notice

    def _use(self, marker_map: MarkerMap) -> None:
        self._meanings = EYE_CUES | keyed(marker_map)
        self._seen.spellings |= {label_key(label): label for label in marker_map}
        typed = [key.partition("/") for key in self._meanings if key.partition("/")[0] in RECORDER_TYPES]
        codes = Counter(code for _, _, code in typed)
        self._typed_keys = {code: f"{kind}/{code}" for kind, _, code in typed if codes[code] == 1}
        """The map's `stimulus/1` also fits a bare `1`, unless the map has a `response/1` as well."""
        self._sources: dict[str, dict[str, str]] = {}
        """For each key of the map, the labels that it has fitted, by their first parts."""

    def _split(self, text: str) -> tuple[str, dict[str, Any], Notice | None]:
        """A marker's label and the fields that it carries itself. JSON may have both, as a joined log gives."""
        is_json = text.lstrip().startswith("{") and not (len(text) <= MAX_NAME and label_key(text) in self._meanings)
        if len(text) > (limit := MAX_JSON_MARKER if is_json else MAX_LABEL):
            return "", {}, Notice("bad_marker", f"A marker of over {limit} characters was ignored. Send a shorter one.")
        if not is_json:
            return text, {}, None
        try:
            given = from_json(text)
            if not given.keys() & {"event", "label"}:
                raise ValueError("it has no `event`")
        except ValueError as error:
            return "", {}, Notice("bad_marker", f"The JSON marker {text[:80]!r} was ignored: {error}.")
        return str(given.pop("label", ""))[:MAX_LABEL], given, None

    def _look_up(self, key: str) -> str:
        """A label such as `feedback/31` that the map lacks goes by the part that the map has, the last one first."""
        head, _, tail = key.rpartition("/")
        kind, _, rest = key.partition("/")
        untyped = rest if kind in RECORDER_TYPES else key
        candidates = (key, f"*/{tail}", untyped, tail, head) if head else (key, self._typed_keys.get(key, key))
        return next((candidate for candidate in candidates if candidate in self._meanings), key)

    def _ambiguity(self, label: str, key: str) -> Notice | None:
        """Whether `key`, which the map has, also fits another label, as `1` fits `stimulus/1` and `response/1`."""
        whole = label_key(label)
        if not f"/{whole}".endswith(f"/{key}") or key not in self._meanings or self._meanings[key].event == "ignore":
            return None
        head = whole.removesuffix(key).removesuffix("/")
        if head.isdigit():  # Of two numbers, one is usually a counter.
            if self._meanings.get(head, self._meanings[key]) == self._meanings[key]:
                return None
            message = f"Both parts of the marker {label!r} are in the marker map. Send the code alone, or map it whole."
            return Notice("ambiguous_marker", message)
        sources = self._sources.setdefault(key, {})
        if len(sources) < len(RECORDER_TYPES):
            sources.setdefault(head, label[:MAX_NAME])
        kinds = sources.keys() - {""}
        # A recorder's type, as in `Stimulus/31`, does not set a label apart from the bare code.
        if len(sources) < 2 or (len(kinds) == 1 and kinds <= set(RECORDER_TYPES) - {"response"}):
            return None
        spelling = self._seen.spellings[key]
        message = (
            f"The marker map's {spelling!r} fits different markers: {', '.join(map(repr, sources.values()))}. "
            f"Name the one that you mean in full, or write '*/{spelling}' for them all."
        )
        return Notice("ambiguous_marker", message)

    def _repeat_or_reset(self, key: str, fields: MarkerFields | None, marker: Marker) -> str | None:
        """Why a marker is no event of its own, if it is not."""
        seen = self._seen
        event = fields.event if fields else None
        apart = {kind: _seconds_apart(last, marker) for kind, (_, last) in seen.previous.items()}
        if key in RESETS and seen.previous.get("feedback", (key,))[0] != key:
            seen.port_is_reset |= apart["feedback"] < HELD_WITHIN
        if key in RESETS and seen.port_is_reset and min(apart.values()) < REPEAT_WITHIN:
            return RESET
        since = apart.get(event, math.inf)
        same = event in seen.previous and seen.previous[event][0] == key
        seen.previous[event] = key, marker
        seen.feedback_is_rapid |= event == "feedback" and not same and HELD_WITHIN < since < REPEAT_WITHIN
        if same and since < HELD_WITHIN:
            return HELD
        # A trigger channel has gone through another value in between, so its code was not held.
        in_doubt = marker.sample is None and not seen.feedback_is_rapid
        return TOO_CLOSE if same and since < REPEAT_WITHIN and in_doubt else None


_REPEATED = (
    f"A label that follows itself within {1000 * REPEAT_WITHIN:.0f} ms is taken for a held trigger, and counts once. "
    "If these are separate events, send them as JSON markers."
)


def _seconds_apart(one: Marker, other: Marker) -> float:
    """By their stamps, unless both are triggers with more samples between them than the stamps allow for."""
    seconds = abs(other.stamp - one.stamp)
    if one.sample is None or other.sample is None:
        return seconds
    return math.inf if abs(other.sample - one.sample) > seconds * MAX_RATE + FEW_SAMPLES else seconds


def _overlaid(mapped: MarkerFields | None, given: dict[str, Any]) -> Translation:
    """A label's meaning with the marker's own fields laid over it. A faulty field or column costs only itself."""
    if not given or not (mapped or "event" in given):
        return mapped, None
    base = mapped.model_dump(exclude_none=True) if mapped else {}
    if isinstance(given.get("metadata"), dict):
        given = given | {"metadata": base.get("metadata", {}) | given["metadata"]}
    try:
        return MarkerFields.model_validate(base | given), None
    except ValidationError as error:
        places = {fault["loc"][: 2 if fault["loc"][0] == "metadata" else 1] for fault in error.errors()}
        if ("event",) in places:
            return None, Notice("bad_marker", f"A JSON marker was ignored: {explain(error)}.")
        sound = {name: value for name, value in given.items() if (name,) not in places}
        if isinstance(columns := sound.get("metadata"), dict):
            sound["metadata"] = {name: value for name, value in columns.items() if ("metadata", name) not in places}
        if sound == given:  # The fault is in no single column.
            del sound["metadata"]
        notice = Notice("bad_marker", f"Part of a JSON marker was ignored: {explain(error)}.")
        return _overlaid(mapped, sound)[0], notice
