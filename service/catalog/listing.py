"""Lists of sessions and other documents, made so that their length does not delay a live trial.

Filters read only an index, and documents go out as the JSON that is stored, a few at a time.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ...schema.sessions import SameEeg, SessionState
from ..session.manager import Sessions
from ..storage.store import SessionEntry, Store

LONG_FIELDS = {
    "session": ("request.marker_map", "request.task.items", "labels", "unmapped"),
    "model": ("quality.scalp", "quality.curve"),
}
"""What a brief listing leaves out."""
DOCUMENTS_AT_ONCE = 50


class Listing:
    def __init__(self, store: Store, sessions: Sessions) -> None:
        self._store = store
        self._sessions = sessions

    def entries(
        self,
        *,
        participant: str | None = None,
        origin: str | None = None,
        search: str = "",
        statuses: Collection[str] = (),
    ) -> Iterator[SessionEntry]:
        """The live and stored sessions that pass every given filter, newest first.

        `search` is a part of the participant's code, in any case.
        """
        live = {id: _entry(state) for id, state in self.live_states().items()}
        stored = (entry for entry in self._store.session_entries(participant, origin) if entry.id not in live)
        search = search.casefold()
        return (
            entry
            for entry in heapq.merge(sorted(live.values(), reverse=True), stored, reverse=True)
            if participant in (None, entry.participant)
            and origin in (None, entry.origin)
            and search in entry.participant.casefold()
            and (not statuses or entry.status in statuses)
        )

    def live_states(self) -> dict[str, SessionState]:
        """The sessions whose stored state is out of date, or missing because the disk is full."""
        unrecovered = {id: record.state for id, record in self._sessions.unrecovered.copy().items()}
        return unrecovered | {id: session.state() for id, session in list(self._sessions.live.items())}

    def states(self, entries: Iterable[SessionEntry], brief: bool = False) -> Iterator[bytes]:
        """The JSON of each session's state. One that was deleted meanwhile is skipped."""
        without = LONG_FIELDS["session"] if brief else ()
        live = self.live_states()
        for entry in entries:
            if state := live.get(entry.id):
                yield state.model_dump_json(exclude=_nested(without)).encode()
            elif body := self._store.as_json("session", entry.id, "$.state", _paths(without)):
                yield body

    def with_same_eeg(self, state: SessionState) -> SessionState:
        """The state, with the other sessions and the upload that hold its EEG."""
        origin = state.origin or state.id
        sessions = [entry.id for entry in self.entries(origin=origin) if entry.id != state.id]
        recordings = [origin] if self._store.as_json("recording", origin, "$.id") else []
        return state.model_copy(update={"same_eeg": SameEeg(sessions=sessions, recordings=recordings)})

    def documents(self, kind: str, ids: Iterable[str], brief: bool = False) -> Iterator[bytes]:
        """The JSON of each model or upload. One that was deleted meanwhile is skipped."""
        without = _paths(LONG_FIELDS[kind] if brief else ())
        return filter(None, (self._store.as_json(kind, id, without=without) for id in ids))


def json_array(items: Iterable[bytes]) -> Iterator[bytes]:
    """Join JSON values into an array, in pieces that can be sent as they are made."""
    items, separator = iter(items), b"["
    while some := list(islice(items, DOCUMENTS_AT_ONCE)):
        yield separator + b",".join(some)
        separator = b","
    yield b"]" if separator == b"," else b"[]"


def _entry(state: SessionState) -> SessionEntry:
    return SessionEntry(state.created, state.id, state.participant, state.status, state.origin or state.id)


def _paths(fields: Sequence[str]) -> list[str]:
    return [f"$.{field}" for field in fields]


def _nested(fields: Sequence[str]) -> dict[str, Any]:
    """Dotted names as pydantic's `exclude` takes them.

    >>> _nested(["request.task.items", "labels"])
    {'request': {'task': {'items': True}}, 'labels': True}
    """
    tree: dict[str, Any] = {}
    for field in fields:
        *parents, name = field.split(".")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = True
    return tree
