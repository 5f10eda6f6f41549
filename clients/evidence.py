"""Finds the decoded evidence for a trial by the id that its feedback marker carried."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from ..schema.events import Event, SteeringEvent
from .errors import ServiceError

UNCLAIMED = 10_000
"""How many trials' evidence is kept for later questions."""


class EvidenceReader:
    """Reads one session's `steering` events, each once, and keeps those that nobody has asked for yet."""

    def __init__(self, events: Callable[[int], AsyncGenerator[Event]]) -> None:
        """`events` yields the session's events after a given `seq`."""
        self._events = events
        self._seq = 0
        self._unclaimed: dict[str, float] = {}
        self._lock = asyncio.Lock()

    async def take(self, id: int | str, timeout: float) -> float:
        try:
            async with asyncio.timeout(timeout), self._lock:
                if str(id) not in self._unclaimed:
                    await self._read_until(str(id))
                return self._unclaimed.pop(str(id))
        except TimeoutError:
            raise ServiceError(
                f"No evidence came for trial {id!r} within {timeout:g} s. Send its feedback with this id and without "
                "a reward, and check that the EEG is arriving."
            ) from None

    async def _read_until(self, id: str) -> None:
        async with aclosing(self._events(self._seq)) as events:
            async for event in events:
                self._seq = event.seq
                if isinstance(event, SteeringEvent) and event.id is not None:
                    self._unclaimed[str(event.id)] = event.steering.evidence or 0.0
                    if len(self._unclaimed) > UNCLAIMED:
                        del self._unclaimed[next(iter(self._unclaimed))]
                    if id in self._unclaimed:
                        return
        raise ServiceError(f"The session ended without evidence for trial {id!r}.")
