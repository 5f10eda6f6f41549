"""Keeping the processor's caches warm during the last milliseconds before a trial is due.

A core that has idled for a few milliseconds has lost its caches, and takes half as long again over a trial's last
chunk: the median latency was 1.56 ms without this and 1.06 ms with it. So in the last stretch the session's thread
only naps, and between naps does a dry run of that step on the samples so far.
"""

import math
from collections.abc import Callable, Sized
from typing import NamedTuple

from ...engine.engine import Engine
from ...schema.events import Event

POLL = 0.05
"""The longest wait for a source, in seconds. A new marker is noticed this soon, well before its first step is due."""
LAST_STRETCH = 0.01
"""The samples up to this many seconds before a step are filtered in advance, which leaves little for the last chunk."""
NAP = 0.001
MOST_NAPS = 15
"""If the last chunk has not come by then, it is late, and the thread goes back to sleep."""
MOST_SESSIONS = 4
"""More sessions keep the core warm by themselves, and their dry runs would hold each other up."""


class Wait(NamedTuple):
    """The arguments of the next `Feed.pull`."""

    samples: int | None = None
    timeout: float = POLL

    @property
    def trial_is_imminent(self) -> bool:
        return self.timeout == NAP


class WarmUp:
    def __init__(self, sessions: Sized, warm_sending: Callable[[Event], None]) -> None:
        self._sessions = sessions
        self._warm_sending = warm_sending
        self._naps = 0

    def next_wait(self, engine: Engine, behind: bool) -> Wait:
        """How long to wait for the source. A session that is `behind` works through a backlog, and needs no warming."""
        wanted = engine.wanted()
        last_stretch = math.ceil(LAST_STRETCH * engine.signal.rate)
        if not wanted or wanted > last_stretch:
            self._naps = 0
            return Wait(wanted and wanted - last_stretch)
        worthwhile = self._naps < MOST_NAPS and not behind and len(self._sessions) <= MOST_SESSIONS
        if worthwhile and (event := engine.dry_run()):
            self._warm_sending(event)
            self._naps += 1
            return Wait(wanted, NAP)
        return Wait(wanted)
