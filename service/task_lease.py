"""Which browser page runs a session's task. A second page would otherwise show trials of its own to nobody."""

import threading
import time

from ..common.errors import ConflictError

LEASE = 5.0
"""A page holds the task for this many seconds after its last call. The built-in pages call twice a second."""


class TaskLeases:
    def __init__(self) -> None:
        self._holders: dict[str, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def hold(self, session: str, page: str, take_over: bool = False) -> None:
        """Take or renew the lease. It is refused while another page has it, unless this one takes over."""
        with self._lock:
            self._holders = {id: holder for id, holder in self._holders.items() if holder[1] > time.monotonic()}
            if session in self._holders and self._holders[session][0] != page and not take_over:
                raise ConflictError("Another window is running this task. Close that one, or take the task over.")
            self._holders[session] = (page, time.monotonic() + LEASE)

    def is_held(self, session: str) -> bool:
        return self._holders.get(session, ("", 0))[1] > time.monotonic()
