"""What every source of EEG, live or on disk, looks like."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..engine.marker import Marker
from ..schema.events import StatusEvent
from ..schema.rigs import Rig


@dataclass(frozen=True)
class Channel:
    """As the source describes it. Any of these may be empty or wrong; a rig corrects them."""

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
    """A live source. One thread uses it."""

    layout: Layout

    def pull(self, wanted: int | None, timeout: float) -> Batch | None:
        """Return all that has arrived, as soon as `wanted` samples have or `timeout` has passed. None at the end.

        With `wanted` None, nothing is due, so the feed may sleep through the whole timeout.
        """
        ...

    def close(self) -> None: ...
