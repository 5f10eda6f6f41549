"""What the database keeps of a session besides its events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, model_validator

from ...decoders.model_file import Model
from ...engine.engine import EEG_ENDED
from ...learning.knowledge.snapshot import KnowledgeSnapshot
from ...learning.trial import Neural
from ...schema.sessions import Averages, Replayed, SessionState
from ...streams.commands import Command, Expiry, MapChange, ModelChange, RunStart
from .folder import SessionFolder
from .store import Store

RUN_START = -1e300
RUN_END = 1e300
"""Stamps before and after all others. JSON cannot hold an infinity."""


@dataclass(frozen=True)
class SessionResults:
    """What a session ended with. It could be rebuilt from the record, and is saved only to spare that time."""

    averages: Averages
    model: Model | None
    knowledge: KnowledgeSnapshot | None

    def save(self, store: Store, folder: SessionFolder) -> None:
        store.put("averages", folder.path.name, self.averages)
        if self.model:
            self.model.save(folder.last_model)
        if self.knowledge:
            folder.knowledge.write_text(self.knowledge.model_dump_json(), encoding="utf-8")


class RunRecord(BaseModel):
    size: int = 0
    """How many bytes its recording is known to have. A shorter file has been damaged."""
    commands: list[tuple[float, Command]] = []
    """For a recording of format 1, which holds no commands, each one with the stamp from which it holds."""


class SessionRecord(BaseModel):
    state: SessionState
    runs: list[RunRecord] = []
    yoked: list[Neural | None] = []
    models: list[tuple[int, str | None]] = []
    """The id of each model that was used, with the number of the trial after which it was."""
    next_sample: int = 0
    """The index of the next sample that a sender should push. It counts on over all runs."""
    last_running: datetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Format 1 kept each run's maps and model in the database. They become the commands that they stood for."""
        runs = stored.get("runs") if isinstance(stored, dict) else None
        if not runs or not isinstance(runs[0], dict) or "marker_map" not in runs[0]:
            return stored
        state = SessionState.model_validate(stored["state"])
        if not state.parent and not isinstance(state.request.eeg, Replayed):
            state.recorded = state.created
        migrated = [RunRecord(commands=_format_1_commands(run, state)) for run in runs]
        if state.status == "stopped":
            for run in migrated:
                run.size = 1
        last_map = next(c.marker_map for _, c in reversed(migrated[-1].commands) if isinstance(c, RunStart | MapChange))
        if last_map != state.request.marker_map:
            # A map that was set after the end held for the whole session.
            migrated[-1].commands.append((RUN_END, MapChange(marker_map=state.request.marker_map, correction=True)))
        next_sample = round(state.health.seconds * (state.rate or 0))
        return stored | {
            "state": state,
            "runs": migrated,
            "next_sample": next_sample,
            "models": [(0, state.request.model)],
        }


def _format_1_commands(run: dict[str, Any], state: SessionState) -> list[tuple[float, Command]]:
    commands: list[tuple[float, Command]] = []
    if run["model"]:
        commands.append((RUN_START, ModelChange(file=run["model"], id=state.request.model, adapt=run["adapt"])))
    commands.append((RUN_START, RunStart(rate=0, marker_map=run["marker_map"], session=state.id)))
    commands += [(stamp, MapChange(marker_map=marker_map)) for stamp, marker_map in run["remaps"]]
    return [*commands, (RUN_END, Expiry(reason=EEG_ENDED))]
