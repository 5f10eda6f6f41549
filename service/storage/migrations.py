"""Brings the database of an earlier release to the present format.

Format 2 indexes the sessions. It also stores each session's verdict and where its EEG came from, whose data each model
was fitted to, and each report's name and files. Every listed document is written again with the present fields.
"""

import logging
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import BaseModel

from ...schema.jobs import Output, StoredModel, Upload
from ...schema.sessions import UNNAMED, Replayed, SessionState
from ..session.verdict import judge
from .folder import DataFolder
from .records import SessionRecord
from .store import FORMAT_VERSION, Store


def migrate(store: Store, folder: DataFolder) -> None:
    """On a full disk the database stays as it is. It can be used all the same, so that room can be made."""
    if store.version < FORMAT_VERSION:
        try:
            store.upgrade(_from_format_1(store, folder))
        except sqlite3.OperationalError as error:
            logging.getLogger("rewp").error("The database cannot be upgraded (%s). Make room, and restart.", error)


def _from_format_1(store: Store, folder: DataFolder) -> Iterator[tuple[str, str, BaseModel]]:
    origins: dict[str, str | None] = {}
    participants: dict[str, str] = {}
    for id in reversed(store.ids("session")):
        record = store.get("session", id, SessionRecord)
        record.state.origin = origins[id] = record.state.origin or _origin(record.state, origins)
        record.state.verdict = judge(record.state)
        record.state.verdict = judge(record.state)
        participants[id] = record.state.participant
        yield "session", id, record

    def named(sources: list[str]) -> list[str]:
        return sorted({participants.get(id, UNNAMED) for id in sources} - {UNNAMED})

    for model in store.newest_first("model", StoredModel):
        if len(names := named(model.sources)) == 1:
            model.participant = names[0]
        yield "model", model.id, model
    for upload in store.newest_first("recording", Upload):
        yield "recording", upload.id, upload
    for report in store.newest_first("report", Output):
        if (page := folder.output("report", report.id) / "report.html").exists():
            report.created = datetime.fromtimestamp(page.stat().st_mtime, UTC)
            report.participants = named(report.sources)
            report.name = f"{', '.join(report.participants)} {report.created:%Y-%m-%d}".strip()
            report.files = [page.name, *sorted(path.name for path in page.parent.iterdir() if path != page)]
        yield "report", report.id, report


def _origin(state: SessionState, earlier: dict[str, str | None]) -> str | None:
    if isinstance(state.request.eeg, Replayed):
        return state.request.eeg.recording
    return state.parent and (earlier.get(state.parent) or state.parent)
