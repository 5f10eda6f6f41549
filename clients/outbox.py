"""The queue of a sender's messages, which keeps each one until the service has acknowledged it. It does no I/O."""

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
OVERHEAD_BYTES = 500
"""An allowance for the Python objects around each message's data."""


@dataclass(frozen=True, slots=True)
class QueuedMessage:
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
        """Roughly how many bytes of memory the message takes."""
        return OVERHEAD_BYTES + (0 if isinstance(self.content, dict) else self.content.nbytes + self.stamps.nbytes)


class Outbox:
    """Messages go from waiting to sent to acknowledged, and back to waiting when a connection opens."""

    def __init__(self) -> None:
        self.clock = ClockOffset()
        self.size = 0
        """Bytes that are not yet acknowledged."""
        self._given = 0
        self._base: int | None = None
        """The session's index of the sender's first sample."""
        self._waiting: deque[QueuedMessage] = deque()
        self._sent: deque[QueuedMessage] = deque()
        self._acknowledged: deque[tuple[float, QueuedMessage]] = deque()

    @property
    def in_flight(self) -> int:
        return len(self._sent)

    def undelivered(self) -> str:
        """Say, for an error message, how much has not been acknowledged."""
        messages = [*self._sent, *self._waiting]
        return f"{sum(m.samples for m in messages)} samples and {sum(not m.samples for m in messages)} markers"

    def add(self, stamps: NDArray[np.float64], content: NDArray[np.float32] | dict[str, Any]) -> None:
        message = QueuedMessage(self._given, stamps, content)
        self._given += message.samples
        self.size += message.size
        self._waiting.append(message)

    def rewind(self, held: int) -> None:
        """Queue all kept messages again, for a new connection to a session that already holds `held` samples.

        Sending a message twice is harmless, because the service skips the samples and marker keys that it has.
        """
        unsent = self._waiting[0].first if self._waiting else self._given
        kept = [message for _, message in self._acknowledged]
        self.size += sum(message.size for message in kept)
        self._waiting = deque([*kept, *self._sent, *self._waiting])
        self._sent.clear()
        self._acknowledged.clear()
        oldest = self._waiting[0].first if self._waiting else self._given
        if self._base is None or held > self._base + unsent:
            self._base = held - unsent  # The session holds another sender's samples, which ours follow.
        elif held < self._base + oldest:
            self._base = held - oldest  # The service lost more than we kept. It will see the gap in the stamps.

    def take(self) -> bytes | str | None:
        """The next message to send, if there is one."""
        if not self._waiting or self._base is None:
            return None
        message = self._waiting.popleft()
        self._sent.append(message)
        if isinstance(message.content, dict):
            return json.dumps({"type": "marker", "stamp": self.clock.convert(message.stamps)[0], **message.content})
        stamps = self.clock.advance(message.stamps).astype("<f8")
        return struct.pack("<Q", self._base + message.first) + stamps.tobytes() + message.content.tobytes()

    def acknowledge(self, count: int, now: float) -> None:
        """Record that the service has received the oldest `count` of the messages in flight."""
        for _ in range(count):
            message = self._sent.popleft()
            self.size -= message.size
            self._acknowledged.append((now, message))
        while self._acknowledged and self._acknowledged[0][0] < now - KEEP_SECONDS:
            self._acknowledged.popleft()
