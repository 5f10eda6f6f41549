"""Takes a session's raw data to disk, away from the thread that decodes it."""

import json
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from ...schema.rigs import Rig
from ...streams.files.xdf.writer import XdfWriter
from ...streams.source import Batch, Layout
from ..storage.folder import SessionFolder

REMEMBERED_KEYS = 10_000


class Recorder:
    """`add` queues. `flush` does the writing, and may be tried again after an OSError."""

    def __init__(self, folder: SessionFolder) -> None:
        self._folder = folder
        self._writers: list[XdfWriter] = []
        self._keys: list[str] = []
        self._flushing = threading.Lock()

    @property
    def lost_samples(self) -> int:
        return sum(writer.lost_samples for writer in self._writers)

    def start_run(self, run: int, layout: Layout, rig: Rig | None) -> None:
        path = self._folder.recording(run)
        if path.exists():  # A crash came before this run was on record. Its first moments are kept all the same.
            path.replace(path.with_suffix(".unfinished.xdf"))
        self._writers.append(XdfWriter(path, layout, rig))

    def add(self, batch: Batch, marker_keys: list[str]) -> None:
        self._writers[-1].write(batch)
        self._keys += marker_keys
        if batch.markers:
            # Before any event comes of them, or a crash would take a trial from the learner, or let a repeat count.
            with suppress(OSError):
                self.flush()

    def flush(self) -> None:
        with self._flushing:
            keys = self._keys[:]
            for writer in self._writers[:]:
                writer.flush()
            if keys:
                with self._folder.marker_keys.open("a", encoding="utf-8") as file:
                    file.write("".join(f"{key_line(key)}\n" for key in keys))
                del self._keys[: len(keys)]

    def sync(self) -> None:
        for writer in self._writers[:]:
            writer.sync()

    def close(self) -> None:
        self.flush()
        for writer in self._writers:
            writer.close()


def key_line(key: str) -> str:
    return json.dumps(key)


def recorded_keys(folder: SessionFolder) -> Iterable[str]:
    """The `key_line` of each recent marker, so that a sender's repeats count once across a restart too."""
    if not folder.marker_keys.exists():
        return []
    with folder.marker_keys.open(encoding="utf-8") as lines:
        return [line.rstrip("\n") for line in deque(lines, REMEMBERED_KEYS)]
