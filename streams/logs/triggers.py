"""The feedback triggers of a recording, and the recording with a log's fields on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...engine.marker import Marker
from ...engine.marker_map import Translator
from ...schema.events import StatusEvent
from ...schema.markers import MarkerMap
from ...schema.rigs import Rig
from ..conditioning.conditioner import Conditioner
from ..conditioning.rigs import resolve
from ..files.grid import GridRecording
from ..source import Batch, Recording
from .markers import bare_label, with_fields


@dataclass(frozen=True)
class Trigger:
    marker: Marker
    number: int | None
    """Its place among the recording's own markers. None if it was decoded from a trigger channel."""
    reward: float | None
    """As the marker map gives it."""

    @property
    def label(self) -> str:
        return bare_label(self.marker.label)


def feedback_triggers(recording: Recording, rig: str | Rig | None, marker_map: MarkerMap) -> list[Trigger]:
    """The markers that the engine will take for feedbacks, before the rig's delay moves them."""
    resolved = resolve(recording.layout, rig)
    own: list[Marker] = []
    decoded: list[Marker] = []
    if isinstance(recording, GridRecording) and not resolved.triggers:
        own = recording.markers()  # This spares a pass over the EEG.
    else:
        kinds = {name: "trigger" if kind == "trigger" else "other" for name, kind in resolved.kinds.items()}
        conditioner = Conditioner(
            recording.layout, resolved.model_copy(update={"delay": 0, "kinds": kinds}), check=False
        )
        for batch in recording.batches():
            own += batch.markers
            decoded += conditioner.convert(Batch(batch.samples, batch.stamps)).markers
    numbered = [*enumerate(own), *((None, marker) for marker in decoded)]
    translator, triggers = Translator(marker_map), []
    translator.check(marker.label for marker in own)
    for number, marker in sorted(numbered, key=lambda entry: entry[1].stamp):
        fields, _ = translator.translate(marker)
        if fields and fields.event == "feedback":
            label = marker.whole_port if marker.whole_port and translator.meaning(marker.whole_port) else marker.label
            triggers.append(Trigger(replace(marker, label=label, whole_port=None), number, fields.reward))
    return triggers


class AnnotatedRecording:
    """A recording whose feedback markers carry fields from a log. In all else it is the recording itself.

    A code on a trigger channel gets a marker of its own at the same sample, which the engine counts once with it.
    """

    def __init__(
        self, recording: Recording, rows: list[tuple[Trigger, dict[str, Any], bool]], notice: StatusEvent
    ) -> None:
        """`rows` has each trigger with its fields, and whether a block starts with it."""
        self.layout, self.sample_count, self.rig = recording.layout, recording.sample_count, recording.rig
        self._recording, self._notice = recording, notice
        self._by_number = {row[0].number: row for row in rows if row[0].number is not None}
        self._by_sample = {row[0].marker.sample or 0: row for row in rows if row[0].number is None}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._recording, name)

    def batches(self) -> Iterator[Batch]:
        numbers = samples = 0
        notices = [self._notice]
        for batch in self._recording.batches():
            markers: list[Marker] = []
            for sample in sorted(self._by_sample.keys() & range(samples, samples + len(batch.stamps))):
                row = self._by_sample[sample]
                markers += _annotated(replace(row[0].marker, stamp=float(batch.stamps[sample - samples])), *row[1:])
            for number, marker in enumerate(batch.markers, numbers):
                markers += _annotated(marker, *self._by_number[number][1:]) if number in self._by_number else [marker]
            yield replace(batch, markers=markers, notices=notices + batch.notices)
            numbers, samples, notices = numbers + len(batch.markers), samples + len(batch.stamps), []


def _annotated(marker: Marker, fields: dict[str, Any], starts_block: bool) -> list[Marker]:
    block = [replace(marker, label='{"event": "block"}')] if starts_block else []
    return [*block, replace(marker, label=with_fields(marker.label, fields))]
