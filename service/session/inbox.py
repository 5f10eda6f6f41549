"""Markers that reach a session over REST or a websocket, until its thread takes them."""

import threading
from collections.abc import Callable

from ...common.errors import BusyError, ConflictError
from ...engine.marker import Marker
from ...schema.limits import MAX_MARKERS_PER_SECOND
from ...schema.markers import SentMarker
from ..storage.journal import InputJournal

REMEMBERED_KEYS = 10_000
"""A marker that is sent again counts once if fewer than this many others came in between."""
ENDED = "The session has ended. Continue it, or open another."


class MarkerInbox:
    def __init__(self, journal: InputJournal) -> None:
        self._journal = journal
        self._keys = dict.fromkeys(journal.recent_keys(REMEMBERED_KEYS))
        self._waiting: list[Marker] = []
        self._lock = threading.Lock()
        self.closed = False

    @property
    def full(self) -> bool:
        return len(self._waiting) >= MAX_MARKERS_PER_SECOND

    def put(self, markers: list[SentMarker], place: Callable[[float | None], float]) -> None:
        """Once this returns, the markers are journalled and will be decoded. `place` gives each its stamp."""
        with self._lock:
            if self.closed:
                raise ConflictError(ENDED)
            if len(self._waiting) + len(markers) > MAX_MARKERS_PER_SECOND:
                raise BusyError(f"A session takes {MAX_MARKERS_PER_SECOND} markers at a time. Send these again.")
            for sent in markers:
                if sent.key is None or self._is_new(sent.key):
                    marker = Marker(_label(sent), place(sent.stamp))
                    self._journal.add_marker(marker, sent.key)
                    self._waiting.append(marker)

    def take(self) -> list[Marker]:
        if not self._waiting:
            return []
        with self._lock:
            waiting, self._waiting = self._waiting, []
        return waiting

    def close(self) -> None:
        with self._lock:
            self.closed = True

    def _is_new(self, key: str) -> bool:
        if key in self._keys:
            return False
        self._keys[key] = None
        if len(self._keys) > REMEMBERED_KEYS:
            del self._keys[next(iter(self._keys))]
        return True


def _label(sent: SentMarker) -> str:
    return sent.marker if isinstance(sent.marker, str) else sent.marker.model_dump_json(exclude_none=True)
