"""The parts of a running service, which own one data folder."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

import filelock

from ..common.errors import InputError
from .jobs.manager import Jobs
from .jobs.workers import Workers
from .session.manager import Sessions
from .storage.folder import DataFolder
from .storage.library import Library
from .storage.store import Store


class Service:
    def __init__(self, data: Path) -> None:
        self.folder = DataFolder(data.resolve())
        self.folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = filelock.FileLock(self.folder.lock, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another rewp is using {data}. Stop it, or give another folder with --data.") from None
        # Uploads are spooled beside the data, where they are private and there is room for them.
        shutil.rmtree(self.folder.scratch, ignore_errors=True)
        self.folder.scratch.mkdir(exist_ok=True)
        tempfile.tempdir = str(self.folder.scratch)
        self.sockets: Counter[str] = Counter()
        """Open websockets, by session."""
        self.store = Store(self.folder.database)
        self.workers = Workers(self.folder.path, lambda: bool(self.sessions.live))
        self.library = Library(self.folder, self.store, self.workers)
        self.sessions = Sessions(self.folder, self.store, self.library)
        self.jobs = Jobs(self.folder, self.store, self.library, self.sessions, self.workers)

    def close(self) -> None:
        self.sessions.close()
        self.jobs.close()
        self.store.close()
        self._lock.release()
