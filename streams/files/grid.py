"""A recording whose samples lie on a regular grid, with markers placed by sample. Most formats come down to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from ...common.errors import InputError
from ...engine.marker import Marker
from ...schema.events import StatusEvent
from ...schema.rigs import Rig
from ..source import Batch, Layout
from .guards import reading

READ_AS_FAR = "It is read as far as it is whole. If it is a copy, copy it again."
SIMULATED = "Simulated by rewp: no person was recorded."
"""A header that holds this line is of simulated EEG."""

Blocks = Callable[[int], Iterator[np.ndarray]]
"""Yields all samples as (samples, channels), in blocks of about the given length or longer."""


def batch_length(layout: Layout) -> int:
    """Samples in a batch: four seconds, or fewer where those would be over a million values."""
    return max(1, min(round(4 * layout.rate), 2**20 // max(1, len(layout.channels))))


@dataclass
class GridRecording:
    """Its stamps are seconds from the first sample, and count the gaps."""

    path: Path
    layout: Layout
    sample_count: int
    blocks: Blocks
    marks: list[tuple[float, str]] = field(default_factory=list)
    """Each marker's position in samples, and its label."""
    gaps: dict[int, float] = field(default_factory=dict)
    """The seconds that are missing before a sample."""
    warnings: list[str] = field(default_factory=list)
    rig: Rig | None = None
    files: list[Path] = field(default_factory=list)
    """Every file that it is read from."""
    started: datetime | None = None
    has_log_columns: bool = False
    """Whether the columns that [log] names were found in its events.tsv."""
    shared_labels: dict[str, str] = field(default_factory=dict)
    """Only a file with several marker streams has any."""

    is_session = False

    def __post_init__(self) -> None:
        if self.sample_count <= 0:
            raise InputError(f"{self.path.name} holds no EEG: it has no samples. Check that the recording was started.")

    def markers(self) -> list[Marker]:
        """All markers, in the order in which the batches give them."""
        labels = [label for _, label in sorted(self.marks, key=lambda mark: mark[0])]
        return list(map(Marker, labels, self._clock()(self._places()).tolist()))

    def batches(self) -> Iterator[Batch]:
        markers, places, stamp = self.markers(), self._places(), self._clock()
        length, start, given = batch_length(self.layout), 0, 0
        warnings = self.warnings[:]
        if late := np.count_nonzero(places > self.sample_count):
            warnings.append(f"{late} markers lie past the end of the EEG. If the file was cut short, copy it again.")
        notices = [StatusEvent(code="file", message=f"{self.path.name}: {warning}") for warning in warnings]
        with reading(self.path):
            for block in self.blocks(length):
                # Readers give one channel after another, and the engine is about 7% faster on one sample after another.
                for samples in map(np.ascontiguousarray, np.array_split(block, max(1, len(block) // length))):
                    stop = start + len(samples)
                    due = len(markers) if stop >= self.sample_count else int(np.searchsorted(places, stop))
                    yield Batch(samples, stamp(np.arange(start, stop)), markers[given:due], notices)
                    start, given, notices = stop, due, []
        if start != self.sample_count:
            raise InputError(f"{self.path.name} changed while it was being read. Try again once it is complete.")

    def _places(self) -> np.ndarray:
        places = np.sort(np.array([place for place, _ in self.marks], float))
        # Formats that count in seconds round them, which moves a marker a little off its sample.
        return np.where(np.abs(places - places.round()) < 0.1, places.round(), places)

    def _clock(self) -> Callable[[np.ndarray], np.ndarray]:
        """The function from positions in samples to stamps."""
        starts = np.array(sorted(at for at in self.gaps if 0 < at < self.sample_count), int)
        missing = np.cumsum([0.0, *(self.gaps[at] for at in starts.tolist())])
        return lambda places: places / self.layout.rate + missing[np.searchsorted(starts, places, "right")]
