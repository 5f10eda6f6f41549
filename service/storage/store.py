"""SQLite: events in order, and JSON documents by kind and id."""

import sqlite3
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from ...common.errors import InputError, NotFoundError

FORMAT_VERSION = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS documents (kind TEXT, id TEXT, body TEXT NOT NULL, PRIMARY KEY (kind, id));
CREATE TABLE IF NOT EXISTS events (session TEXT, seq INTEGER, type TEXT, body TEXT, PRIMARY KEY (session, seq));
CREATE TABLE IF NOT EXISTS model_files (id TEXT PRIMARY KEY, body BLOB NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
"""
Document = TypeVar("Document", bound=BaseModel)


class StoredEvent(NamedTuple):
    seq: int
    type: str
    body: str


class Store:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            ((version,),) = self._db.execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer rewp (format {version}). Upgrade to open it.")
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;")
            if version < FORMAT_VERSION:
                self._db.executescript(SCHEMA)
        except sqlite3.Error as error:
            raise InputError(f"Cannot open {path}: {error}. Check the disk, or give another data folder.") from None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def put(self, kind: str, id: str, document: BaseModel) -> None:
        self._run(
            "INSERT INTO documents VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
            (kind, id, document.model_dump_json()),
        )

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

    def put_model_file(self, id: str, body: bytes) -> None:
        self._run("INSERT INTO model_files VALUES (?, ?)", (id, body))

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
