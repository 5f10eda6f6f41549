"""Messages to a session's thread, which alone may touch its engine."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class _Message:
    work: Callable[[], Any]
    ready: Callable[[], bool]
    posted: float
    answer: Future[Any]

    def carry_out(self) -> None:
        try:
            self.answer.set_result(self.work())
        except Exception as error:
            self.answer.set_exception(error)


class Mailbox:
    """Any thread may `post`. The session's thread calls `serve` between two pulls, and `close` when it ends."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._messages: list[_Message] = []
        self._served_until = -math.inf
        self._closed = False
        self._lock = threading.RLock()

    @property
    def has_new(self) -> bool:
        return any(message.posted >= self._served_until for message in self._messages[-1:])

    def post(self, work: Callable[[], T], ready: Callable[[], bool] = lambda: True) -> Future[T]:
        """Have `work` called once `ready` is true. After the session has ended, the caller does it at once."""
        with self._lock:
            message = _Message(work, ready, time.perf_counter(), Future())
            if self._closed:
                message.carry_out()
            else:
                self._messages.append(message)
        self._wake()
        return message.answer

    def serve(self, posted_before: float) -> None:
        """Give the time at which the last pull began, so that a message follows all that arrived before it."""
        self._served_until = posted_before
        for message in self._messages.copy():
            if message.posted < posted_before and message.ready():
                with self._lock:
                    self._messages.remove(message)
                message.carry_out()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._messages:
                self._messages.pop(0).carry_out()
