"""Finds all that is stored under a participant's code. Nothing else is stored about a participant."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from ...common.errors import NotFoundError
from ...schema.catalog import KnowledgeAtEnd, ParticipantData, ParticipantSummary
from ...schema.events import KnowledgeEvent
from ...schema.jobs import StoredModel, Upload
from ...schema.sessions import SessionState
from ..session.manager import Sessions
from ..storage.store import SessionEntry, Store
from .listing import Listing


class Belongings(NamedTuple):
    """What is stored of one participant, newest first."""

    sessions: list[SessionEntry]
    models: list[str]
    recordings: list[str]


class Participants:
    def __init__(self, store: Store, sessions: Sessions, listing: Listing) -> None:
        self._store = store
        self._sessions = sessions
        self._listing = listing

    def summaries(self, search: str = "") -> Iterator[ParticipantSummary]:
        """Those whose code holds `search` in any case, the most recently seen first."""
        things = [("sessions", entry.participant, entry.created) for entry in self._listing.entries(search=search)]
        things += [
            (f"{kind}s", name, datetime.fromisoformat(created))
            for kind in ("model", "recording")
            for name, created in self._store.fields(kind, "participant", "created")
            if name and search.casefold() in name.casefold()
        ]
        counts: dict[str, Counter[str]] = {}
        last: dict[str, datetime] = {}
        for kind, name, created in sorted(things, key=lambda thing: thing[2], reverse=True):
            counts.setdefault(name, Counter())[kind] += 1
            last.setdefault(name, created)
        return (ParticipantSummary(name=name, last=last[name], **counts[name]) for name in last)

    def belongings(self, name: str) -> Belongings:
        """An upload without a code is theirs if they replayed it, and so is a model without one made from that."""
        sessions = list(self._listing.entries(participant=name))
        replayed = {entry.origin for entry in sessions}
        uploads = [
            id
            for id, owner in self._store.fields("recording", "id", "participant")
            if owner == name or (owner is None and id in replayed)
        ]
        from_uploads = {model for upload in uploads for model in self._store.ids("model", sources=upload)}
        models = [
            id
            for id, owner in self._store.fields("model", "id", "participant")
            if owner == name or (owner is None and id in from_uploads)
        ]
        if not (sessions or models or uploads):
            raise NotFoundError(f"Nothing is stored of a participant {name[:80]!r}. GET /v1/participants lists them.")
        return Belongings(sessions, models, uploads)

    def data(self, name: str) -> ParticipantData:
        found = self.belongings(name)
        states = list(map(SessionState.model_validate_json, self._listing.states(found.sessions, brief=True)))
        return ParticipantData(
            name=name,
            sessions=states,
            models=[self._store.get("model", id, StoredModel) for id in found.models],
            recordings=[self._store.get("recording", id, Upload) for id in found.recordings],
            knowledge=[
                KnowledgeAtEnd(session=state.id, created=state.created, knowledge=event.knowledge)
                for state in reversed(states)
                if not state.parent and (event := self._last_knowledge(state.id))
            ],
        )

    def _last_knowledge(self, session: str) -> KnowledgeEvent | None:
        body = self._sessions.events(session).latest("knowledge")
        return KnowledgeEvent.model_validate_json(body) if body else None
