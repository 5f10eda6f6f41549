"""The protocols that every source of EEG follows, whether it is live or a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..common.errors import ConflictError, InputError
from ..engine.marker import Marker
from ..schema.events import StatusEvent
from ..schema.markers import MarkerFields
from ..schema.rigs import LslQuery, Rig
from .commands import Command


@dataclass(frozen=True)
class Channel:
    """A channel as the source describes it. Any of the fields may be empty or wrong; a rig corrects them."""

    name: str
    type: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Layout:
    rate: float
    channels: tuple[Channel, ...]
    name: str = ""
    """The LSL stream's name, by which a rig is recognised."""
    type: str = ""
    simulated: bool = False


@dataclass
class Batch:
    """What arrived together. Any part may be empty."""

    samples: np.ndarray
    """(samples, channels)."""
    stamps: np.ndarray
    """Seconds, one for each sample, on the same clock as the markers."""
    markers: list[Marker] = field(default_factory=list)
    notices: list[StatusEvent] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    """They take effect before the markers and the samples."""

    @classmethod
    def of(cls, *commands: Command, markers: Iterable[Marker] = ()) -> "Batch":
        """A batch without EEG."""
        return cls(np.empty((0, 0), np.float32), np.empty(0), list(markers), [], list(commands))

    def copy(self) -> "Batch":
        """The batch without its notices, safe from a source that uses its buffers again."""
        return Batch(self.samples.copy(), self.stamps.copy(), self.markers.copy(), [], self.commands)


class Recording(Protocol):
    """A file, as it was saved."""

    layout: Layout
    sample_count: int
    rig: Rig | None
    """The rig that the file was recorded with, if it says."""

    def batches(self) -> Iterator[Batch]:
        """Pieces of a few seconds, from the start. A marker comes no later than the sample that it marks."""
        ...


class Feed(Protocol):
    """A live source. The session's thread calls its methods, but for `wake`, `place`, `now`, `push` and `has_room`.

    A source subclasses this protocol, implements `pull`, and overrides what applies to it.
    """

    layout: Layout
    patience: float = 3.0
    """Seconds for which a marker waits for its EEG once the stream has stalled. It is infinite if it never stalls."""
    identity: str | None = None
    """What tells this stream from others, if several sessions can open it."""
    received: int = 0
    """For a source that takes `push`, the index of the next sample that it needs."""

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        """Return all that has arrived, as soon as `wanted` samples have or `timeout` has passed. None at the end.

        With `wanted` None, nothing is due, so the feed may sleep through the whole timeout.
        """
        ...

    def wake(self) -> None:
        """End the present `pull` early if possible, since the session has other work."""
        return

    def place(self, stamp: float | None, service_time: float) -> float:
        """The time on the EEG's clock of a marker that is sent to the service now, with this stamp or with none."""
        return self.now(service_time) if stamp is None else stamp

    def now(self, service_time: float) -> float:
        """The present time on the clock of the source's stamps, given that on the service's clock."""
        return service_time

    def hold(self, held: bool) -> bool:
        """Stand still or go on, if the source can. Returns False if it cannot, as with an amplifier."""
        return False

    def push(self, message: bytes) -> None:
        """Take a binary message of EEG."""
        raise InputError('This session takes no EEG here. Open one with "eeg": {"ingest": {...}}.')

    def has_room(self) -> bool:
        """False while a sender should wait before it pushes more."""
        return True

    def listen_to(self, markers: LslQuery) -> None:
        """Open a marker stream, in place of the present one. Any thread may call this."""
        raise ConflictError("Only a session on LSL can be given a marker stream. Send the markers to it instead.")

    def react(self, stamp: float, feedback: MarkerFields) -> None:
        """Learn of a feedback that a task has shown. A simulated participant responds to it."""
        return

    def close(self) -> None:
        return
