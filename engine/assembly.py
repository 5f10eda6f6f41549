"""From a trial's markers to one record of behaviour."""

from dataclasses import dataclass
from typing import Any

from ..learning.trial import Trial
from ..schema.markers import MarkerFields


@dataclass(frozen=True)
class Feedback:
    trial: Trial
    id: int | str | None
    fault: str | None
    """Why the choice was left out."""


class Assembler:
    """Reads markers in the order of their stamps."""

    def __init__(self) -> None:
        self.block = 1
        self.paused = False
        self._block_used = False
        self.abandon()

    def abandon(self) -> None:
        self._fields: dict[str, Any] = {}
        self._stamps: dict[str, float] = {}

    def add(self, marker: MarkerFields, stamp: float) -> Feedback | None:
        """Returns the trial that this marker completes."""
        match marker.event:
            case "pause" | "resume":
                self.paused = marker.event == "pause"
            case "cancel":
                self.abandon()
            case "block":
                self.block += self._block_used
                self._block_used = False
            case "trial" | "choice" | "feedback":
                of_another_trial = marker.id is not None and str(self._fields.get("id", marker.id)) != str(marker.id)
                if marker.event == "trial" or of_another_trial:
                    self.abandon()
                self._fields |= {name: value for name, value in marker if value is not None}
                self._stamps[marker.event] = stamp
                if marker.event == "feedback":
                    return self._complete()
        return None

    def _complete(self) -> Feedback:
        fields, stamps = self._fields, self._stamps
        self.abandon()
        self._block_used = True
        options, choice, position, fault = fields.get("options", []), fields.get("choice"), fields.get("position"), None
        if choice is None and position is not None:
            if position < len(options):
                choice = options[position]
            else:
                fault = f"its position, {position}, is not among the {len(options)} options given for that trial"
        elif choice is not None and options and choice not in options:
            choice, fault = None, f"{choice!r} is not among the options given for that trial"
        rt = fields.get("rt")
        if rt is None and "trial" in stamps and "choice" in stamps and 0 <= stamps["choice"] - stamps["trial"] < 1e6:
            rt = round(stamps["choice"] - stamps["trial"], 6)
        trial = Trial(
            tuple(dict.fromkeys(options)), choice, fields.get("reward"), fields.get("stimulus"), rt, self.block
        )
        return Feedback(trial, fields.get("id"), fault)
