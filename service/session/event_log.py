"""A session's events, from its thread to any number of subscribers.

Subscribers keep only a `seq`, so a slow one holds no queue and delays no one.
"""

import asyncio
import bisect
import threading
from collections.abc import Iterator
from datetime import UTC, datetime

from ...schema.events import EVENT, Event, StatusEvent, TrialEvent, settled_trials
from ..storage.journal import Journal
from ..storage.store import Store, StoredEvent

KEPT_AFTER_SAVING = 256
PAGE = 200
CROWD = 8
HEAD_START = 0.002
"""Among more than `CROWD` subscribers, the first gets each event this many seconds sooner than the rest.

Otherwise its process would wait for a core while the others are served."""


class EventLog:
    def __init__(self, store: Store, session: str) -> None:
        """It is the log of a session that has ended, until `open` is called."""
        self._store, self._session = store, session
        self.seq = self._saved = self._forgotten = store.last_seq(session)
        self._recent: list[StoredEvent] = []
        self._lock = threading.Lock()
        self._journal: Journal | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiters: dict[asyncio.Future[None], float] = {}
        self.ended = True

    def open(self, journal: Journal) -> None:
        self._journal, self.ended = journal, False

    def append(self, event: Event) -> str:
        """Number the event, journal it, and only then wake the subscribers. Returns its JSON."""
        event.seq = self.seq + 1
        if isinstance(event, StatusEvent) and not event.time:
            event.time = datetime.now(UTC)
        body = event.model_dump_json()
        if self._journal:
            self._journal.append(f"{body}\n".encode())
        with self._lock:
            self._recent.append(StoredEvent(event.seq, event.type, body))
            self.seq = event.seq
        self._wake()
        return body

    def warm_up(self, event: Event) -> None:
        """Do a dry run of `append` that sends nothing."""
        event.model_dump_json()
        if self._waiters and self._loop:
            self._loop.call_soon_threadsafe(lambda: None)

    def end(self) -> None:
        self.ended = True
        self._wake()

    def save(self) -> None:
        """Commit what is new. If the disk refuses, it stays in memory for the next try."""
        with self._lock:
            unsaved = self._recent_after(self._saved)
        if unsaved:
            self._store.add_events(self._session, unsaved)
            self._saved = unsaved[-1].seq
        with self._lock:
            surplus = len(self._recent) - len(self._recent_after(self._saved)) - KEPT_AFTER_SAVING
            if surplus > 0:
                self._forgotten = self._recent[surplus - 1].seq
                del self._recent[:surplus]

    def unsaved(self, type: str) -> int:
        """How many events of a type are not in the database yet."""
        with self._lock:
            return sum(event.type == type for event in self._recent_after(self._saved))

    def discard_journal(self) -> None:
        """Remove the journal, once the session has ended and all its events are saved."""
        if self._journal:
            self._journal.discard()

    def in_memory_after(self, seq: int) -> list[StoredEvent] | None:
        """The events after `seq`, or None if the next ones must come from the disk."""
        with self._lock:
            return self._recent_after(seq) if seq >= self._forgotten else None

    def page_after(self, seq: int) -> list[StoredEvent]:
        events = self.in_memory_after(seq)
        return self._store.events_after(self._session, seq, PAGE) if events is None else events

    def bodies(self, *types: str) -> Iterator[str]:
        """The JSON of every event of these types, in order."""
        seq = 0
        while page := self.page_after(seq):
            yield from (event.body for event in page if event.type in types)
            seq = page[-1].seq

    def parsed(self, *types: str) -> Iterator[Event]:
        return map(EVENT.validate_json, self.bodies(*types))

    def trials(self) -> list[TrialEvent]:
        """The trials in the order of their numbers, each with its outcome if that came later."""
        return settled_trials(self.parsed("trial", "outcome"))

    def latest(self, type: str) -> str | None:
        with self._lock:
            body = next((event.body for event in reversed(self._recent) if event.type == type), None)
        return body or self._store.latest_event(self._session, type)

    async def changed(self, seq: int, joined: float) -> None:
        """Return once there is an event after `seq`, or the session has ended. Those who `joined` first come first."""
        self._loop = asyncio.get_running_loop()
        self._waiters[waiter := self._loop.create_future()] = joined
        if self.seq > seq or self.ended:
            self._release()
        await waiter

    def _recent_after(self, seq: int) -> list[StoredEvent]:
        return self._recent[bisect.bisect(self._recent, (seq + 1,)) :]

    def _wake(self) -> None:
        if self._waiters and self._loop:
            self._loop.call_soon_threadsafe(self._release)

    def _release(self) -> None:
        waiters, self._waiters = sorted(self._waiters, key=self._waiters.__getitem__), {}
        if len(waiters) > CROWD and self._loop:
            self._loop.call_later(HEAD_START, _finish, waiters[1:])
            waiters = waiters[:1]
        _finish(waiters)


def _finish(waiters: list[asyncio.Future[None]]) -> None:
    for waiter in waiters:
        if not waiter.done():
            waiter.set_result(None)
