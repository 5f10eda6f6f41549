"""Stored sessions and uploads, as runs for calibration and reports."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...schema.markers import MarkerMap
from ...schema.rigs import Rig
from ...streams.runs import Run, open_runs
from .folder import DataFolder
from .records import SessionRecord
from .store import Store


@dataclass(frozen=True)
class RecordingSet:
    """Names the runs without opening them, so that it can go to another process."""

    paths: list[Path]
    marker_map: MarkerMap
    rig: str | Rig | None
    name: str

    def runs(self) -> list[Run]:
        return open_runs(self.paths, self.rig)


def session_material(folder: DataFolder, record: SessionRecord) -> RecordingSet:
    state = record.state
    if not (paths := folder.session(state.id).recordings(len(record.runs))):
        raise InputError(f"Session {state.id} has recorded nothing. Give one that has.")
    return RecordingSet(paths, state.request.marker_map, None, state.participant)


def joined(parts: list[RecordingSet], marker_map: MarkerMap | None, rig: str | Rig | None) -> RecordingSet:
    """Consecutive runs of one person."""
    if marker_map is None:
        marker_map = {}
        for label, fields in (entry for part in parts for entry in part.marker_map.items()):
            if marker_map.setdefault(label, fields) != fields:
                raise InputError(f"These sessions give {label!r} different meanings. Send a `marker_map` for all.")
    if rig is None and any(part.rig != parts[0].rig for part in parts):
        raise InputError("These recordings have different rigs. Send a `rig` for all, or use them apart.")
    paths = list(dict.fromkeys(path for part in parts for path in part.paths))
    return RecordingSet(paths, marker_map, rig or parts[0].rig, parts[0].name)


def stored_session(data: Path, session_id: str) -> tuple[list[Run], MarkerMap, str]:
    """A session's runs, marker map and participant. The service may be running meanwhile."""
    folder = DataFolder(data)
    if not folder.database.exists():
        raise InputError(f"{data} is not a data folder of rewp. Give the one that `rewp serve` uses, with --data.")
    with closing(Store(folder.database)) as store:
        material = session_material(folder, store.get("session", session_id, SessionRecord))
    return material.runs(), material.marker_map, material.name
