"""Write-ahead files, from which a restart recovers what a crash kept from the database and the recording.

An append costs microseconds, where a commit to SQLite or a write of the EEG would cost a large part of the latency.
"""

import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ...engine.marker import Marker
from ...streams.commands import COMMAND, Command
from ...streams.source import Batch
from .store import StoredEvent

UNKNOWN_TAIL = 1_000_000
"""How many `seq` to skip when the journal cannot say which were sent."""


class Journal:
    """Each event goes here just before it is sent, so that a crash cannot lose one that somebody has seen."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = None
        with suppress(OSError):
            self._file = path.open("wb", buffering=0)

    def append(self, line: bytes) -> None:
        try:
            if self._file and self._file.write(line) < len(line):
                self.discard()
        except OSError:
            self.discard()

    def discard(self) -> None:
        """Remove the file, once all events are stored. A refused write does so too, since a hole would mislead."""
        file, self._file = self._file, None
        with suppress(OSError):
            if file:
                file.close()
            self._path.unlink()


def salvage(path: Path) -> tuple[list[StoredEvent], bool]:
    """The events in a crashed session's journal, and whether they are surely all that were sent."""
    if not path.exists():
        return [], False
    events = [StoredEvent(event["seq"], event["type"], line) for line, event in _lines(path)]
    survived_in_cache = path.stat().st_mtime > psutil.boot_time()
    return events, survived_in_cache


class InputJournal:
    """Each marker and command goes here before it is acknowledged or decoded. Any thread may add to it."""

    def __init__(self, path: Path) -> None:
        self.run = 0
        self._path = path
        self._file = None
        self._lock = threading.Lock()

    def add(self, batch: Batch) -> None:
        for command in batch.commands:
            self._append(command.model_dump(mode="json", exclude_none=True))
        for marker in batch.markers:
            self.add_marker(marker)

    def add_marker(self, marker: Marker, key: str | None = None) -> None:
        self._append({"label": marker.label, "stamp": marker.stamp, "sample": marker.sample, "key": key})

    def recent_keys(self, count: int) -> list[str]:
        """The keys of the latest markers, so that a sender's repeats count once across a restart too."""
        return list(deque((entry["key"] for _, entry in _lines(self._path) if entry.get("key")), count))

    def entries(self, run: int) -> Iterator[Marker | Command]:
        for _, entry in _lines(self._path):
            if entry["run"] == run and "command" in entry:
                yield COMMAND.validate_python(entry)
            elif entry["run"] == run:
                yield Marker(entry["label"], entry["stamp"], entry["sample"])

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
                self._file = None

    def _append(self, entry: dict[str, Any]) -> None:
        # The line break comes first, so that a line which a full disk cut short cannot spoil the next.
        line = f"\n{json.dumps(entry | {'run': self.run})}".encode()
        with self._lock, suppress(OSError):
            self._file = self._file or self._path.open("ab", buffering=0)
            self._file.write(line)


def _lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each whole line of a journal, as text and parsed."""
    with suppress(FileNotFoundError), path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError):
                yield line.decode().rstrip("\n"), json.loads(line)
