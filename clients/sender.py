"""Sends EEG and markers to a session over its ingest websocket, and reconnects when that fails."""

import asyncio
import json
import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from websockets.asyncio.client import ClientConnection

from ..schema.markers import MarkerFields, SentMarker
from ..schema.sessions import Ingested, SessionState
from .clock import ClockOffset
from .errors import BacklogError, ServiceError, UnreachableError
from .outbox import Outbox
from .transport import CONFLICT, RETRY_SECONDS, Transport

log = logging.getLogger(__name__)

FIRST_PINGS = 8
"""Round trips made on connecting, so that the first stamps already have a good clock offset."""
PING_SECONDS = 0.5
"""The time between later round trips, each of which also acknowledges the messages before it."""
MESSAGE_VALUES = 1 << 18
"""The most values in one EEG message (1 MiB), which keeps it well below the service's limit."""


def marker_json(marker: str | MarkerFields | None, fields: dict[str, Any]) -> dict[str, Any]:
    """Validate a marker and give it a unique key, so that it counts once however often it is sent."""
    if (marker is None) == (not fields):
        raise ValueError('give either a label, or fields such as event="feedback"')
    sent = SentMarker(marker=MarkerFields(**fields) if marker is None else marker, key=uuid.uuid4().hex)
    return sent.model_dump(exclude_none=True)


class AsyncSender:
    """Delivers in order and exactly once, through outages. `push` and `mark` never wait, and suit any thread."""

    def __init__(self, transport: Transport, session: SessionState, clock: Callable[[], float], limit: int) -> None:
        self._transport = transport
        self._session = session
        self._clock = clock
        self._limit = limit
        self._outbox = Outbox()
        self._lock = threading.Lock()
        self._loop = asyncio.get_running_loop()
        self._queued, self._ping_now, self._opened = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._refusal: str | None = None
        self.problem: ServiceError | None = None
        """Why nothing is being delivered now. None while all is well."""
        self._task = asyncio.create_task(self._stay_connected())

    @property
    def clock(self) -> ClockOffset:
        """The `offset` to the service's clock, and its `uncertainty`, in seconds."""
        return self._outbox.clock

    def push(self, samples: ArrayLike, stamps: ArrayLike | None = None) -> None:
        """Send microvolts, shaped (samples, channels).

        `stamps` are on the sender's clock: one for each sample, or the last sample's alone. By default that is now.
        """
        times = np.array(self._clock() if stamps is None else stamps, dtype=np.float64)
        if not isinstance(eeg := self._session.request.eeg, Ingested):
            raise ValueError('this session takes no pushed EEG: open it with eeg={"ingest": {"rate", "channels"}}')
        values, channels = np.array(samples, dtype="<f4"), len(eeg.ingest.channels)
        if not values.size:
            return
        if values.ndim != 2 or values.shape[1] != channels:
            raise ValueError(f"expected samples shaped (n, {channels}), one row a sample, but got {values.shape}")
        if times.ndim == 0:
            times = times - np.arange(len(values))[::-1] / eeg.ingest.rate
        if times.shape != (len(values),):
            raise ValueError(f"expected {len(values)} stamps, one for each sample, but got {times.shape}")
        rows = MESSAGE_VALUES // channels
        self._add([(times[at : at + rows], values[at : at + rows]) for at in range(0, len(values), rows)])

    def mark(self, marker: str | MarkerFields | None = None, /, *, stamp: float | None = None, **fields: Any) -> None:
        """Send a label, or fields such as `event="feedback", reward=1`. By default it happened now."""
        stamps = np.array([self._clock() if stamp is None else stamp], dtype=np.float64)
        self._add([(stamps, marker_json(marker, fields))])

    async def flush(self, timeout: float = 10) -> None:
        """Wait until the service has acknowledged everything."""
        deadline = time.monotonic() + timeout
        while self._outbox.size and not self._task.done() and time.monotonic() < deadline:
            self._ping_now.set()
            await asyncio.sleep(0.005)
        if self._outbox.size:
            with self._lock:
                undelivered = self._outbox.undelivered()
            cause = self.problem or ServiceError(f"no acknowledgement within {timeout:g} s")
            raise type(cause)(f"{undelivered} were not delivered: {cause}", cause.status)
        self._raise_refusal()

    async def close(self, timeout: float = 10) -> None:
        """Deliver what is left, then close the connection."""
        try:
            await self.flush(timeout)
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with suppress(*([ServiceError] if kind else [])):  # The caller's own error comes first.
            await self.close(2 if kind else 10)

    async def opened(self) -> Self:
        """Wait for the first connection and the first estimate of the clock offset."""
        await self._opened.wait()
        self._raise_if_ended()
        return self

    def _add(self, messages: list[tuple[NDArray[np.float64], NDArray[np.float32] | dict[str, Any]]]) -> None:
        self._raise_if_ended()
        if not all(np.isfinite(stamps).all() for stamps, _ in messages):
            raise ValueError("stamps must be finite numbers of seconds")
        with self._lock:
            if self._outbox.size > self._limit:
                cause = self.problem or "the service cannot keep up; call flush() between pushes"
                raise BacklogError(f"{self._outbox.undelivered()} are waiting, and no more can be kept: {cause}")
            for stamps, content in messages:
                self._outbox.add(stamps, content)
        self._loop.call_soon_threadsafe(self._queued.set)
        self._raise_refusal()

    def _raise_if_ended(self) -> None:
        if self._task.done():
            raise self.problem or ServiceError("the sender is closed")

    def _raise_refusal(self) -> None:
        refusal, self._refusal = self._refusal, None
        if refusal:
            raise ServiceError(f"the service refused an earlier message: {refusal}")

    async def _stay_connected(self) -> None:
        try:
            while True:
                try:
                    async with self._transport.socket(f"/sessions/{self._session.id}/ingest") as socket:
                        await self._exchange(socket)
                except ServiceError as error:
                    previous, self.problem = self.problem, error
                    temporary = isinstance(error, UnreachableError) or error.status == CONFLICT
                    if not (temporary and self._opened.is_set()):
                        return
                    if previous is None or previous.status != error.status:
                        log.warning("Keeping EEG and markers to send later: %s", error)
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._opened.set()

    async def _exchange(self, socket: ClientConnection) -> None:
        held = json.loads(await socket.recv())["samples"]
        with self._lock:
            self._outbox.rewind(held)
        for _ in range(FIRST_PINGS):
            await self._ping(socket)
        if self.problem:
            log.warning("The session is back, and gets what was kept")
        self.problem = None
        self._opened.set()
        writer = asyncio.create_task(self._write(socket))
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(PING_SECONDS):  # `wait_for` can swallow a cancellation.
                        await self._ping_now.wait()
                self._ping_now.clear()
                await self._ping(socket)
        finally:
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)  # If it failed, so did the ping.

    async def _write(self, socket: ClientConnection) -> None:
        while True:
            self._queued.clear()
            with self._lock:
                message = self._outbox.take()
            await (self._queued.wait() if message is None else socket.send(message))

    async def _ping(self, socket: ClientConnection) -> None:
        """Make one round trip, which measures the clock offset and acknowledges every message sent before it."""
        in_flight, sent = self._outbox.in_flight, self._clock()
        await socket.send(json.dumps({"type": "ping", "sent": sent}))
        while (answer := json.loads(await socket.recv()))["type"] != "pong":
            self._refusal = answer.get("detail")
        with self._lock:
            self._outbox.clock.add(sent, answer["now"], self._clock())
            self._outbox.acknowledge(in_flight, time.monotonic())
