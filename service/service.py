"""The parts of a running service, which own one data folder."""

import tempfile
from collections import Counter
from pathlib import Path

import filelock

from ..common.errors import InputError
from .catalog.deletion import Deletion, clear_leftovers, refuse_lost_database
from .catalog.listing import Listing
from .catalog.participants import Participants
from .catalog.setups import Setups
from .jobs.inputs import Inputs
from .jobs.manager import Jobs
from .jobs.workers import WorkerPool
from .session.manager import Sessions
from .storage.folder import DataFolder
from .storage.library import Library
from .storage.migrations import migrate
from .storage.store import Store
from .storage.usage import Usage
from .task_lease import TaskLeases


class Service:
    """Opens a data folder for this process alone, and connects the parts that work on it."""

    def __init__(self, data: Path) -> None:
        self.folder = DataFolder(data.resolve())
        self.folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = filelock.FileLock(self.folder.lock, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another rewp is using {data}. Stop it, or give another folder with --data.") from None
        refuse_lost_database(self.folder)
        # Uploads are spooled beside the data, where they are private and there is room for them.
        self.folder.scratch.mkdir(exist_ok=True)
        tempfile.tempdir = str(self.folder.scratch)
        self.sockets: Counter[str] = Counter()
        """Open websockets, by session."""
        self.store = Store(self.folder.database)
        clear_leftovers(self.folder, self.store)
        migrate(self.store, self.folder)
        self.usage = Usage()
        self.workers = WorkerPool(self.folder.path, lambda: bool(self.sessions.live))
        self.library = Library(self.folder, self.store, self.workers)
        self.sessions = Sessions(self.folder, self.store, self.library)
        inputs = Inputs(self.folder, self.library, self.sessions)
        self.jobs = Jobs(self.folder, self.store, self.library, inputs, self.usage, self.workers)
        self.listing = Listing(self.store, self.sessions)
        self.participants = Participants(self.store, self.sessions, self.listing)
        self.task_leases = TaskLeases()
        self.setups = Setups(self.store)
        self.deletion = Deletion(self.sessions, self.library, self.jobs, self.usage)

    def close(self) -> None:
        """Raises an OSError that states each loss, if a session could not be saved."""
        losses = self.sessions.close()
        self.jobs.close()
        self.store.close()
        self._lock.release()
        if losses:
            raise OSError(" ".join(losses))
