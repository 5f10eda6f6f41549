"""The SQLite database: each session's events in order, JSON documents by kind and id, and the models' files."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from ...common.errors import InputError, NotFoundError

FORMAT_VERSION = 2
"""Raise it in a release whose documents gain a field, since listings send them as they are. See migrations.py."""
FORMAT_1 = """
CREATE TABLE IF NOT EXISTS documents (kind TEXT, id TEXT, body TEXT NOT NULL, PRIMARY KEY (kind, id));
CREATE TABLE IF NOT EXISTS events (session TEXT, seq INTEGER, type TEXT, body TEXT, PRIMARY KEY (session, seq));
CREATE TABLE IF NOT EXISTS model_files (id TEXT PRIMARY KEY, body BLOB NOT NULL);
PRAGMA user_version = 1;
"""
CREATED = "json_extract(body, '$.state.created')"
PARTICIPANT = "json_extract(body, '$.state.participant')"
ORIGIN = "coalesce(json_extract(body, '$.state.origin'), id)"
ENTRY = f"{CREATED}, id, {PARTICIPANT}, json_extract(body, '$.state.status'), {ORIGIN}"
SESSION_INDEX = f"CREATE INDEX IF NOT EXISTS session_entries ON documents (kind, {ENTRY}) WHERE kind = 'session'"
"""It holds every field of a `SessionEntry`, so that sessions are found without parsing their documents."""
ENTRIES_AT_ONCE = 200

Document = TypeVar("Document", bound=BaseModel)


class StoredEvent(NamedTuple):
    seq: int
    type: str
    body: str


class SessionEntry(NamedTuple):
    """The fields by which sessions are listed and found. Entries sort by date."""

    created: datetime
    id: str
    participant: str
    status: str
    origin: str
    """The id of the upload or session that its EEG first came from, which may be its own."""


class Store:
    """One connection, which any thread may use. Each write is one transaction."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            try:
                self._open(path, "NORMAL")
            except sqlite3.OperationalError:
                # On a full disk SQLite cannot make its shared-memory file. It needs none if no one else may connect.
                self._open(path, "EXCLUSIVE")
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {path}: {error}. Check the disk, or give another data folder.") from None

    def _open(self, path: Path, locking: str) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.execute(f"PRAGMA locking_mode = {locking}")
            ((self.version,),) = self._db.execute("PRAGMA user_version")
            if self.version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer rewp (format {self.version}). Upgrade to open it.")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;")
            if not self.version:
                self._db.executescript(FORMAT_1)
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def upgrade(self, documents: Iterable[tuple[str, str, BaseModel]]) -> None:
        """Move to the present format, all or nothing. `documents` gives the kind, id and new content of each."""
        rows = [(document.model_dump_json(), kind, id) for kind, id, document in documents]
        with self._lock, self._db:
            self._db.execute("BEGIN")
            self._db.executemany("UPDATE documents SET body = ? WHERE kind = ? AND id = ?", rows)
            self._db.execute(SESSION_INDEX)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.version = FORMAT_VERSION

    def put(self, kind: str, id: str, document: BaseModel, model_file: bytes | None = None) -> None:
        row = kind, id, document.model_dump_json()
        with self._lock, self._db:
            self._db.execute(
                "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body", row
            )
            if model_file is not None:
                self._db.execute("INSERT INTO model_files VALUES (?, ?)", (id, model_file))

    def find(self, kind: str, id: str, shape: type[Document]) -> Document | None:
        rows = self._run("SELECT body FROM documents WHERE kind = ? AND id = ?", (kind, id))
        return shape.model_validate_json(rows[0][0]) if rows else None

    def get(self, kind: str, id: str, shape: type[Document]) -> Document:
        if (document := self.find(kind, id, shape)) is None:
            raise NotFoundError(f"There is no {kind} {id[:80]!r}. GET /v1/{kind}s lists them.")
        return document

    def newest_first(self, kind: str, shape: type[Document]) -> list[Document]:
        rows = self._run("SELECT body FROM documents WHERE kind = ? ORDER BY rowid DESC", (kind,))
        return [shape.model_validate_json(body) for (body,) in rows]

    def ids(self, kind: str, **having: str | None) -> list[str]:
        """The ids of a kind's documents, newest first, whose named fields equal or contain the given values.

        A value of None does not filter.
        """
        wanted = [(f"$.{field}", value) for field, value in having.items() if value is not None]
        conditions = " AND EXISTS (SELECT 1 FROM json_each(body, ?) WHERE value = ?)" * len(wanted)
        query = f"SELECT id FROM documents WHERE kind = ?{conditions} ORDER BY rowid DESC"
        return [id for (id,) in self._run(query, (kind, *(part for pair in wanted for part in pair)))]

    def fields(self, kind: str, *names: str) -> list[tuple[Any, ...]]:
        """The values of some top-level fields, for each document of a kind, newest first."""
        columns = ", ".join("json_extract(body, ?)" for _ in names)
        query = f"SELECT {columns} FROM documents WHERE kind = ? ORDER BY rowid DESC"
        return self._run(query, (*(f"$.{name}" for name in names), kind))

    def as_json(self, kind: str, id: str, part: str = "$", without: Sequence[str] = ()) -> bytes | None:
        """A document, or a `part` of it, `without` some fields. Both are JSON paths, such as `$.state`.

        SQLite does this work without Python's global lock, so a long listing does not delay a live trial.
        """
        text = f"json_remove(json_extract(body, ?){', ?' * len(without)})" if without else "json_extract(body, ?)"
        query = f"SELECT CAST({text} AS BLOB) FROM documents WHERE kind = ? AND id = ?"
        return next((body for (body,) in self._run(query, (part, *without, kind, id))), None)

    def session_entries(self, participant: str | None = None, origin: str | None = None) -> Iterator[SessionEntry]:
        """The stored sessions, newest first, or those of one participant or origin. They are read as they are used."""
        query = f"""
            SELECT {ENTRY} FROM documents
            WHERE kind = 'session' AND {CREATED} <= ? AND ({CREATED}, id) < (?, ?)
                AND {PARTICIPANT} = coalesce(?, {PARTICIPANT}) AND {ORIGIN} = coalesce(?, {ORIGIN})
            ORDER BY {CREATED} DESC, id DESC LIMIT {ENTRIES_AT_ONCE}
        """
        last_created, last_id = "9999-12-31", ""
        while rows := self._run(query, (last_created, last_created, last_id, participant, origin)):
            yield from (SessionEntry(datetime.fromisoformat(created), *rest) for created, *rest in rows)
            last_created, last_id = rows[-1][:2]

    def model_file(self, id: str) -> bytes:
        if not (rows := self._run("SELECT body FROM model_files WHERE id = ?", (id,))):
            raise NotFoundError(f"There is no model {id[:80]!r}. Upload its file to POST /v1/models.")
        return rows[0][0]

    def add_events(self, session: str, events: Iterable[StoredEvent]) -> None:
        with self._lock, self._db:
            self._db.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", [(session, *e) for e in events])

    def events_after(self, session: str, seq: int, limit: int) -> list[StoredEvent]:
        query = "SELECT seq, type, body FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?"
        return [StoredEvent(*row) for row in self._run(query, (session, seq, limit))]

    def latest_event(self, session: str, type: str) -> str | None:
        query = "SELECT body FROM events WHERE session = ? AND type = ? ORDER BY seq DESC LIMIT 1"
        return next((body for (body,) in self._run(query, (session, type))), None)

    def last_seq(self, session: str) -> int:
        return self._run("SELECT coalesce(max(seq), 0) FROM events WHERE session = ?", (session,))[0][0]

    def erase(self, id: str) -> None:
        """Remove all that is kept under an id, from the write-ahead log too."""
        with self._lock:
            with self._db:
                for table, column in (("documents", "id"), ("events", "session"), ("model_files", "id")):
                    self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (id,))
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _run(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        with self._lock, self._db:
            return self._db.execute(statement, values).fetchall()
