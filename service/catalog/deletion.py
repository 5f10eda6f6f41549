"""Deleting sessions, uploads and participants, and clearing what a crash or a failed deletion left behind.

Files go before their entry in the database. So a deletion that fails stays listed, and a full disk gets its room back
before anything must be written to it.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...common.errors import ConflictError, InputError
from ..jobs.manager import Jobs
from ..session.manager import Sessions
from ..storage.folder import DataFolder
from ..storage.library import Library
from ..storage.removal import remove
from ..storage.store import Store
from ..storage.usage import Usage
from .participants import Belongings

KINDS_WITH_FILES = ("session", "recording", "report", "export")

log = logging.getLogger("rewp")


class Deletion:
    def __init__(self, sessions: Sessions, library: Library, jobs: Jobs, usage: Usage) -> None:
        self._sessions = sessions
        self._library = library
        self._jobs = jobs
        self._usage = usage

    def session(self, id: str) -> None:
        with self._with_outputs([id]):
            self._sessions.delete(id)

    def upload(self, id: str) -> None:
        with self._with_outputs([self._library.upload(id).id]):
            self._library.delete_upload(id)

    def participant(self, belongings: Belongings) -> None:
        """Sessions go last, because the rest is found through them if this fails and is asked for again."""
        sessions = [entry.id for entry in belongings.sessions]
        sources = [*sessions, *belongings.recordings]
        with self._with_outputs(sources):
            for id in belongings.models:
                self._library.delete_model(id)
            for id in belongings.recordings:
                self._library.delete_upload(id)
            for id in sessions:
                self._sessions.delete(id)
            self._jobs.forget_calibrations(sources)

    @contextmanager
    def _with_outputs(self, sources: Sequence[str]) -> Iterator[None]:
        """Refuse if any source is in use. Otherwise delete their reports and exports too, which show their data."""
        with self._usage.deleting(sources):
            for id in sources:
                if (session := self._sessions.live.get(id)) and session.state().status in ("running", "paused"):
                    raise ConflictError(f"Session {id} is running. Stop it first.")
                self._sessions.refuse_if_replaying(id)
            with self._jobs.deleting_outputs(sources):
                yield


def refuse_lost_database(folder: DataFolder) -> None:
    """Without its database every recording in a data folder would look like a leftover, and be cleared."""
    database = folder.database
    if not (database.exists() and database.stat().st_size) and (found := next(_own_folders(folder, "session"), None)):
        raise InputError(
            f"{database} is missing, though {found.parent} holds sessions. "
            "Put the database back, or move that folder elsewhere to start afresh."
        )


def clear_leftovers(folder: DataFolder, store: Store) -> None:
    """Remove the files that belong to nothing listed, such as an upload that a crash cut short. Call it at start."""
    leftovers = list(folder.scratch.iterdir())
    for kind in KINDS_WITH_FILES:
        listed = set(store.ids(kind))
        leftovers += [path for path in _own_folders(folder, kind) if path.name not in listed]
    for path in leftovers:
        # A session is unlisted only after its files are gone. So one that still has a journal was never deleted:
        # the disk was full, or the database has been replaced by an older one.
        session = folder.session(path.name)
        if session.journal.exists() or session.inputs.exists() or any(path.glob("disk-full-*")):
            log.warning("%s holds a session that the database lacks. It is kept for you to rescue or remove.", path)
            continue
        try:
            remove(path)
        except OSError as error:
            log.error("%s", error)


def _own_folders(folder: DataFolder, kind: str) -> Iterator[Path]:
    """Only names that the service gives, in case the user keeps files of their own there."""
    return (path for path in (folder.path / f"{kind}s").glob("*") if re.fullmatch("[0-9a-f]{12}", path.name))
