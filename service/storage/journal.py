"""Each event goes here just before it is sent, so that a crash cannot lose one that somebody has seen.

An append costs microseconds where a commit to SQLite costs a large part of the whole latency.
"""

import contextlib
import json
from pathlib import Path

import psutil

from .store import StoredEvent

UNKNOWN_TAIL = 1_000_000
"""How many `seq` to skip when the journal cannot say which were sent."""


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._file = path, None
        with contextlib.suppress(OSError):
            self._file = path.open("wb", buffering=0)

    def append(self, line: bytes) -> None:
        try:
            if self._file and self._file.write(line) < len(line):
                self.discard()
        except OSError:
            self.discard()

    def discard(self) -> None:
        """Once all events are stored, or when it has a hole: no journal is better than one that misleads."""
        file, self._file = self._file, None
        with contextlib.suppress(OSError):
            if file:
                file.close()
            self._path.unlink()


def salvage(path: Path) -> tuple[list[StoredEvent], bool]:
    """The events in a crashed session's journal, and whether they are surely all that were sent."""
    if not path.exists():
        return [], False
    events = []
    with path.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):  # The last may be cut short, and was then never sent.
                event = json.loads(line)
                events.append(StoredEvent(event["seq"], event["type"], line.decode().rstrip("\n")))
    survived_in_cache = path.stat().st_mtime > psutil.boot_time()
    return events, survived_in_cache
