"""Saved set-ups: named session requests, so that the next session on a rig needs only a participant's code."""

import threading
from datetime import UTC, datetime
from typing import Any

from ...common.errors import ConflictError
from ...engine.marker_map import keyed
from ...learning.models import LEARNERS
from ...learning.tasks import own_settings
from ...schema.catalog import SavedSetup, SetupRequest
from ...schema.sessions import SessionRequest
from ..storage.folder import new_id
from ..storage.store import Store


class Setups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()

    def save(self, given: SetupRequest, id: str | None = None) -> SavedSetup:
        """Store a new set-up, or replace the one with this `id`."""
        _check(given.request)
        request = given.request.model_dump(mode="json", exclude_unset=True, exclude={"participant"})
        with self._lock:
            created = self.get(id).created if id else datetime.now(UTC)
            for other, name in self._store.fields("setup", "id", "name"):
                if other != id and name.casefold() == given.name.casefold():
                    raise ConflictError(f"There is a set-up named {name!r} already. Replace it, or use another name.")
            setup = SavedSetup(id=id or new_id(), name=given.name, created=created, request=request)
            self._store.put("setup", setup.id, setup)
        return setup

    def get(self, id: str) -> SavedSetup:
        return self._store.get("setup", id, SavedSetup)

    def delete(self, id: str) -> None:
        with self._lock:
            self._store.erase(self.get(id).id)

    def request(self, id: str, changes: dict[str, Any]) -> SessionRequest:
        """The set-up's request, in which each field of `changes` replaces the set-up's own."""
        return SessionRequest.model_validate(self.get(id).request | changes)


def _check(request: SessionRequest) -> None:
    """Refuse now what would be refused when a participant is waiting."""
    keyed(request.marker_map)
    LEARNERS.entry(request.learner)
    if request.task:
        own_settings(request.task)
