"""Sends on a websocket, and notices when the other side leaves or stops reading."""

import asyncio
import math
import time
from collections.abc import Coroutine

from fastapi import WebSocket, WebSocketDisconnect

STALLED_AFTER = 10.0
"""Seconds for which one send may block before the reader counts as stalled."""


class OutgoingSocket:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self.opened = time.monotonic()
        self._sending_since = math.inf

    async def send(self, text: str) -> None:
        self._sending_since = time.monotonic()
        await self._socket.send({"type": "websocket.send", "text": text})
        self._sending_since = math.inf

    async def run(self, sending: Coroutine[None, None, None]) -> None:
        """Run `sending`. Raises WebSocketDisconnect if the other side leaves, or TimeoutError if it stops reading."""
        tasks = [asyncio.create_task(work) for work in (sending, self._listen(), self._watch())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise WebSocketDisconnect if isinstance(outcome, RuntimeError) else outcome

    async def _listen(self) -> None:
        while (await self._socket.receive())["type"] != "websocket.disconnect":
            pass
        raise WebSocketDisconnect

    async def _watch(self) -> None:
        """Raise once a send has blocked for too long. This is a task of its own, as a timer would delay each send."""
        while (patience := self._sending_since + STALLED_AFTER - time.monotonic()) > 0:
            await asyncio.sleep(min(patience, STALLED_AFTER))
        raise TimeoutError
