"""Joining the markers of a trial into one record of what was offered, chosen and paid."""

from dataclasses import dataclass, field
from typing import Any

from ..schema.events import Labels, MetadataValue, Stage
from ..schema.limits import MAX_STAGES
from ..schema.markers import MarkerFields

LONGEST_RESPONSE = 1e6
"""Seconds. Markers further apart than this are on different clocks, and give no response time."""
NO_FEEDBACK = "choices that no feedback followed"
TOO_MANY_STAGES = f"choices before the last {MAX_STAGES} of a trial"
NOT_OFFERED = "choices that were not among the options"


@dataclass
class _OpenStage:
    """One choice of a trial, as far as its markers have come."""

    began: float | None = None
    options: list[str] = field(default_factory=list)
    stimulus: str | None = None
    choice: str | None = None
    position: int | None = None
    rt: float | None = None
    chosen_at: float | None = None
    inherited: bool = False
    """Whether its options are only those of the stage before."""

    @property
    def has_choice(self) -> bool:
        return self.choice is not None or self.position is not None

    def name_of(self, choice: str | None, position: int | None) -> str | None:
        if choice is None and position is not None and position < len(self.options):
            return self.options[position]
        return choice


class TrialAssembler:
    """Takes markers in the order of their stamps. Choices that come to nothing are appended to `lost`."""

    def __init__(self) -> None:
        self.paused = False
        self.lost: list[tuple[str, str]] = []
        """For each lost choice, the reason by which it is counted and a message."""
        self._block = 1
        self._block_used = False
        self._block_metadata: dict[str, MetadataValue] = {}
        self.abandon()

    def abandon(self) -> None:
        """Forget the trial that has begun."""
        self._stages = [_OpenStage()]
        self._fields: dict[str, Any] = {}
        self._metadata: dict[str, MetadataValue] = {}

    def add(self, marker: MarkerFields, stamp: float) -> dict[str, Any] | None:
        """Returns the behaviour of the trial that this marker completes, as fields of a `TrialEvent` and `reject`."""
        match marker.event:
            case "pause" | "resume":
                self.paused = marker.event == "pause"
            case "cancel":
                self.abandon()
            case "block":
                self._block += self._block_used
                self._block_used = False
                self._block_metadata = marker.metadata or {}
            case "trial" | "stage" | "choice" | "feedback":
                self._start_trial_or_stage(marker, stamp)
                self._fill_in(marker, stamp)
                if marker.event == "feedback":
                    return self._complete()
        return None

    def _start_trial_or_stage(self, marker: MarkerFields, stamp: float) -> None:
        open_id = self._fields.get("id")
        has_ids = marker.id is not None and open_id is not None
        same_id = has_ids and str(marker.id) == str(open_id)
        stage = self._stages[-1]
        if (has_ids and not same_id) or (marker.event == "trial" and not (same_id and stage.has_choice)):
            if any(each.has_choice for each in self._stages):
                self.lost.append((NO_FEEDBACK, _NO_FEEDBACK))
            self.abandon()
        elif stage.has_choice and marker.event in ("trial", "stage"):
            self._stages.append(_OpenStage())
        elif stage.has_choice and (marker.choice is not None or marker.position is not None):
            differs = stage.name_of(marker.choice, marker.position) != stage.name_of(stage.choice, stage.position)
            if differs or (marker.event == "choice" and stage.chosen_at is not None):
                self._stages.append(_OpenStage(stage.began, stage.options, stage.stimulus, inherited=True))
        if len(self._stages) > MAX_STAGES:
            del self._stages[0]
            self.lost.append((TOO_MANY_STAGES, f"A trial keeps its last {MAX_STAGES} choices, and this one has more."))

    def _fill_in(self, marker: MarkerFields, stamp: float) -> None:
        stage = self._stages[-1]
        if marker.event in ("trial", "stage"):
            stage.began = stamp
        elif marker.event == "choice":
            stage.chosen_at = stamp
        stage.inherited &= marker.options is None
        for name in ("options", "stimulus", "choice", "position", "rt"):
            if (value := getattr(marker, name)) is not None:
                setattr(stage, name, value)
        self._fields |= marker.model_dump(include={"id", "reward", "reject", *Labels.model_fields}, exclude_none=True)
        self._metadata |= marker.metadata or {}

    def _complete(self) -> dict[str, Any]:
        stages = [self._closed(stage) for stage in self._stages]
        labels = {name: self._fields.pop(name) for name in Labels.model_fields if name in self._fields}
        behaviour = dict(stages[-1]) | self._fields
        behaviour["block"] = self._block
        behaviour["stages"] = stages if len(stages) > 1 else None
        behaviour["labels"] = Labels(**labels) if labels else None
        behaviour["metadata"] = self._block_metadata | self._metadata
        self.abandon()
        self._block_used = True
        return behaviour

    def _closed(self, stage: _OpenStage) -> Stage:
        options = list(dict.fromkeys(stage.options))
        choice = stage.name_of(stage.choice, stage.position)
        if choice is None and stage.position is not None:
            self._lose_choice(f"its position, {stage.position}, is not among the {len(stage.options)} options")
        elif choice is not None and options and choice not in options:
            if stage.inherited:
                options = []
            else:
                self._lose_choice(f"{choice!r} is not among the options")
                choice = None
        rt = stage.rt
        if rt is None and stage.began is not None and stage.chosen_at is not None:
            elapsed = stage.chosen_at - stage.began
            rt = round(elapsed, 6) if 0 <= elapsed < LONGEST_RESPONSE else None
        return Stage(stimulus=stage.stimulus, options=options or None, choice=choice, rt=rt)

    def _lose_choice(self, fault: str) -> None:
        self.lost.append((NOT_OFFERED, f"A choice was ignored: {fault} given for that trial. Check the markers."))


_NO_FEEDBACK = (
    "A trial began before the last one's choice had any feedback, so that choice is left out. "
    'If it was an earlier stage of the same trial, mark the later stages with the event "stage".'
)
