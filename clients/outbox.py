"""What a sender still owes the service. No I/O."""

import json
import struct
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .clock import ClockOffset

KEEP_SECONDS = 5.0
"""How long acknowledged data is kept, since a service that crashes forgets its last second."""


@dataclass(frozen=True, slots=True)
class Parcel:
    """A chunk of EEG, or one marker, stamped on the sender's clock."""

    first: int
    """How many samples the sender had been given before this."""
    stamps: NDArray[np.float64]
    content: NDArray[np.float32] | dict[str, Any]

    @property
    def samples(self) -> int:
        return 0 if isinstance(self.content, dict) else len(self.stamps)

    @property
    def size(self) -> int:
        """Roughly the memory that it holds."""
        return 500 + (0 if isinstance(self.content, dict) else self.content.nbytes + self.stamps.nbytes)


class Outbox:
    """Parcels go from waiting to sent to acknowledged, and back to waiting when a connection opens."""

    def __init__(self) -> None:
        self.clock = ClockOffset()
        self.size = 0
        """Bytes that are not yet acknowledged."""
        self._given = 0
        self._base: int | None = None
        """The session's index of the sender's first sample."""
        self._waiting: deque[Parcel] = deque()
        self._sent: deque[Parcel] = deque()
        self._acknowledged: deque[tuple[float, Parcel]] = deque()

    @property
    def in_flight(self) -> int:
        return len(self._sent)

    def owed(self) -> str:
        parcels = [*self._sent, *self._waiting]
        return f"{sum(p.samples for p in parcels)} samples and {sum(not p.samples for p in parcels)} markers"

    def add(self, stamps: NDArray[np.float64], content: NDArray[np.float32] | dict[str, Any]) -> None:
        parcel = Parcel(self._given, stamps, content)
        self._given += parcel.samples
        self.size += parcel.size
        self._waiting.append(parcel)

    def rewind(self, held: int) -> None:
        """A connection has opened to a session that holds `held` samples. It skips what it has seen."""
        unsent = self._waiting[0].first if self._waiting else self._given
        kept = [parcel for _, parcel in self._acknowledged]
        self.size += sum(parcel.size for parcel in kept)
        self._waiting = deque([*kept, *self._sent, *self._waiting])
        self._sent.clear()
        self._acknowledged.clear()
        oldest = self._waiting[0].first if self._waiting else self._given
        if self._base is None or held > self._base + unsent:
            self._base = held - unsent  # The session holds another sender's samples, which ours follow.
        elif held < self._base + oldest:
            self._base = held - oldest  # It lost more than was kept. The stamps show it the gap.

    def take(self) -> bytes | str | None:
        """The next message to send, if there is one."""
        if not self._waiting or self._base is None:
            return None
        parcel = self._waiting.popleft()
        self._sent.append(parcel)
        if isinstance(parcel.content, dict):
            return json.dumps({"type": "marker", "stamp": self.clock.convert(parcel.stamps)[0], **parcel.content})
        stamps = self.clock.advance(parcel.stamps).astype("<f8")
        return struct.pack("<Q", self._base + parcel.first) + stamps.tobytes() + parcel.content.tobytes()

    def acknowledge(self, count: int, now: float) -> None:
        """The service has the oldest `count` parcels in flight."""
        for _ in range(count):
            parcel = self._sent.popleft()
            self.size -= parcel.size
            self._acknowledged.append((now, parcel))
        while self._acknowledged and self._acknowledged[0][0] < now - KEEP_SECONDS:
            self._acknowledged.popleft()
