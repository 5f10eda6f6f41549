"""The threads that put live sessions on disk. A full disk never stops decoding: they tell the user and try again."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .. import metrics
from ..session.live import LiveSession
from .recovery import note_full_disk
from .store import Store

WRITE_EVERY = 0.25
"""Seconds between appends to the recordings, and so the most EEG that a crash loses."""
COMMIT_EVERY = 1.0
"""Seconds between commits and calls of `fsync`, and so about the most that a power cut loses."""
RECORD_EVERY = 5.0
"""Seconds between saves of a session's state, unless a command has changed it."""

log = logging.getLogger("rewp")


@dataclass
class _Progress:
    failing: dict[str, Exception] = field(default_factory=dict)
    """The parts of a session that the disk refused at the last try."""
    recorded_at: float = -math.inf
    told_lost: float = 0


class StorageWriter:
    """One thread appends and another commits, so that a slow `fsync` cannot hold back the EEG."""

    def __init__(self, store: Store, live: dict[str, LiveSession]) -> None:
        self._store = store
        self._live = live
        self._progress: dict[str, _Progress] = {}
        self._committing = threading.Lock()
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="storage", daemon=True)
            for job in ((self._write, WRITE_EVERY), (self.commit, COMMIT_EVERY))
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> list[str]:
        """Stop the threads. Returns a sentence for each session that is still not on disk."""
        self._closing.set()
        for thread in self._threads:
            thread.join()
        return [_describe_loss(session) for session in self._live.values()]

    def commit(self, session: LiveSession) -> None:
        """Save what is new. A session that has ended stays among the live ones until all of it is on disk."""
        with self._committing:
            if self._live.get(session.id) is not session:
                return
            ended = session.events.ended
            if ended:
                self._attempt(session, "recording", session.recorder.close)
                self._attempt(session, "results", lambda: session.results().save(self._store, session.folder))
            self._attempt(session, "sync", session.recorder.sync)
            self._attempt(session, "events", lambda: self._save_events(session, ended))
            if self._report(session) and ended:
                self._attempt(session, "events", lambda: self._save_events(session, ended))
            if ended and not self._progress[session.id].failing:
                session.events.discard_journal()
                del self._live[session.id], self._progress[session.id]
                log.info("Session %s is stored", session.id)

    def _write(self, session: LiveSession) -> None:
        if not session.events.ended:
            self._attempt(session, "recording", session.recorder.flush)
        if session.must_be_saved.is_set():
            self.commit(session)

    def _repeat(self, job: Callable[[LiveSession], None], period: float) -> None:
        while not self._closing.wait(period):
            for session in list(self._live.values()):
                try:
                    job(session)
                except Exception:
                    log.exception("Storing session %s failed", session.id)

    def _save_events(self, session: LiveSession, ended: bool) -> None:
        progress = self._progress[session.id]
        session.events.save()
        overdue = time.monotonic() - progress.recorded_at >= RECORD_EVERY
        if not (ended or overdue or session.must_be_saved.is_set() or progress.failing):
            return
        session.must_be_saved.clear()
        record, sizes = session.record, session.recorder.sizes()
        state = record.state
        if state.status not in ("running", "paused") and not (ended and progress.failing.keys() <= {"events"}):
            # It is stored as ended only once it is whole, so that a restart before then recovers it.
            state = state.model_copy(update={"status": "running"})
        runs = [run.model_copy(update={"size": sizes.get(n, run.size)}) for n, run in enumerate(record.runs, 1)]
        self._store.put("session", session.id, record.model_copy(update={"state": state, "runs": runs}))
        progress.recorded_at = time.monotonic()

    def _attempt(self, session: LiveSession, part: str, write: Callable[[], None]) -> None:
        failing = self._progress.setdefault(session.id, _Progress()).failing
        try:
            write()
        except (OSError, sqlite3.Error) as error:
            metrics.STORAGE_ERRORS.inc()
            failing[part] = error
        else:
            failing.pop(part, None)

    def _report(self, session: LiveSession) -> bool:
        """Tell the session's users when the disk begins or ceases to refuse it. Returns whether they were told."""
        progress, recorder = self._progress[session.id], session.recorder
        errors = list(progress.failing.values())
        changed = recorder.storing == bool(errors)
        recorder.storing = not errors
        if errors or changed:
            note_full_disk(session.folder, session.state() if errors else None)
        if changed and errors:
            message = f"NOT BEING SAVED: the disk refuses writes ({errors[0]}). Free some space now."
            session.tell("disk_full", message, "error")
        elif changed:
            lost, progress.told_lost = recorder.lost_seconds - progress.told_lost, recorder.lost_seconds
            damage = f"{lost:.0f} s of EEG did not fit in memory and are missing." if lost else "Nothing was lost."
            session.tell("disk_back", f"The disk takes writes again. {damage}", "error" if lost else "info")
        return changed


def _describe_loss(session: LiveSession) -> str:
    state, recorder = session.state(), session.recorder
    return (
        f"Session {session.id} could not be saved, because the disk is full: "
        f"{session.events.unsaved('trial')} of its {state.trials} trials and "
        f"{recorder.unsaved_seconds:.0f} of its {state.health.seconds:.0f} s of EEG are lost."
    )
