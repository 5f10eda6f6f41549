"""Keeps sessions and uploads from being deleted while they are read, and from being read while they are deleted."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ...common.errors import ConflictError


class Usage:
    """A readers-writer lock for each id, which refuses where another lock would wait."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers: Counter[str] = Counter()
        self._deleting: set[str] = set()

    @contextmanager
    def reading(self, ids: Iterable[str]) -> Iterator[None]:
        wanted = Counter(ids)
        with self._lock:
            self._refuse_if_deleting(wanted)
            self._readers += wanted
        try:
            yield
        finally:
            with self._lock:
                self._readers -= wanted

    @contextmanager
    def deleting(self, ids: Iterable[str]) -> Iterator[None]:
        wanted = set(ids)
        with self._lock:
            self._refuse_if_deleting(wanted)
            if wanted & self._readers.keys():
                raise ConflictError("A calibration, a report or an export is reading it. Wait until that is done.")
            self._deleting |= wanted
        try:
            yield
        finally:
            with self._lock:
                self._deleting -= wanted

    def _refuse_if_deleting(self, ids: Iterable[str]) -> None:
        if taken := self._deleting.intersection(ids):
            raise ConflictError(f"{taken.pop()} is being deleted, so it cannot be used.")
