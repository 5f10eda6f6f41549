"""The threads that put live sessions on disk. A full disk never stops decoding: they tell the user and try again."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable

from ...common.errors import InputError
from .. import metrics
from ..session.live import LiveSession
from .store import Store

WRITE_EVERY = 0.25
COMMIT_EVERY = 1.0
RECORD_EVERY = 5.0

log = logging.getLogger("rewp")


class StorageWriter:
    """Appending is apart from committing, so that a slow fsync cannot hold back the EEG."""

    def __init__(self, store: Store, live: dict[str, LiveSession]) -> None:
        self._store, self._live = store, live
        self._failing: dict[str, set[str]] = {}
        self._recorded_at: dict[str, float] = {}
        self._committing = threading.Lock()
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="keeper", daemon=True)
            for job in ((self._write, WRITE_EVERY), (self.commit, COMMIT_EVERY))
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def commit(self, session: LiveSession) -> None:
        """A session that has ended stays among the live ones until all of it is on disk."""
        with self._committing:
            if self._live.get(session.id) is not session:
                return
            ended = session.events.ended
            if ended:
                self._attempt(session, "recording", session.recorder.close)
                self._attempt(session, "results", lambda: self._save_results(session))
            self._attempt(session, "events", lambda: self._save_events(session, ended))
            self._attempt(session, "sync", session.recorder.sync)
            if ended and session.storing:
                del self._live[session.id], self._failing[session.id], self._recorded_at[session.id]
                log.info("Session %s is stored", session.id)

    def _write(self, session: LiveSession) -> None:
        if not session.events.ended:
            self._attempt(session, "recording", session.recorder.flush)
        if session.changed.is_set():
            self.commit(session)

    def _repeat(self, job: Callable[[LiveSession], None], period: float) -> None:
        while not self._closing.wait(period):
            for session in list(self._live.values()):
                try:
                    job(session)
                except Exception:
                    log.exception("Storing session %s failed", session.id)

    def _save_events(self, session: LiveSession, ended: bool) -> None:
        session.events.save()
        overdue = time.monotonic() - self._recorded_at.get(session.id, -RECORD_EVERY) >= RECORD_EVERY
        if ended or overdue or session.changed.is_set() or not session.storing:
            session.changed.clear()
            with session.turn:
                record = session.record.model_copy(update={"state": session.state()})
            record.state.health.storing = self._failing.get(session.id, set()) <= {"events"}
            if ended or record.state.status in ("running", "paused"):
                self._store.put("session", session.id, record)
                self._recorded_at[session.id] = time.monotonic()
        if ended:
            session.events.settle()

    def _save_results(self, session: LiveSession) -> None:
        self._store.put("averages", session.id, session.core.averages_with_scalp())
        if decoder := session.core.engine.readers.decoder:
            try:
                decoder.to_model().save(session.folder.last_model)
            except InputError:  # It has learned nothing yet.
                session.folder.last_model.unlink(missing_ok=True)

    def _attempt(self, session: LiveSession, part: str, write: Callable[[], None]) -> None:
        failing = self._failing.setdefault(session.id, set())
        try:
            write()
        except (OSError, sqlite3.Error) as error:
            metrics.STORAGE_ERRORS.inc()
            failing.add(part)
            if session.storing:
                session.storing = False
                message = f"NOT BEING SAVED: the disk refuses writes ({error}). Decoding goes on. Free some space now."
                session.tell("disk_full", message, "error")
        else:
            failing.discard(part)
            if not failing and not session.storing:
                session.storing = True
                session.tell("disk_back", f"The disk takes writes again. {_damage(session)}")


def _damage(session: LiveSession) -> str:
    lost = session.recorder.lost_samples / session.core.engine.signal.rate
    return f"{lost:.0f} s of EEG did not fit in memory and are missing." if lost else "Nothing was lost."
