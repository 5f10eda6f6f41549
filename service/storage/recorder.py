"""A live session's recordings. Its thread only queues batches, and the storage threads write them."""

from pathlib import Path

from ...streams.conditioning.conditioner import Conditioner
from ...streams.files.xdf.writer import XdfWriter
from ...streams.source import Batch
from .folder import SessionFolder
from .journal import InputJournal


class Recorder:
    """`flush`, `sync` and `close` may be tried again after an OSError."""

    def __init__(self, folder: SessionFolder) -> None:
        self.journal = InputJournal(folder.inputs)
        self.storing = True
        """False while the disk refuses writes."""
        self._folder = folder
        self._writers: dict[int, XdfWriter] = {}

    @property
    def lost_seconds(self) -> float:
        """How much EEG was dropped because the disk refused it for too long."""
        return sum(writer.lost_samples / writer.layout.rate for writer in self._all())

    @property
    def unsaved_seconds(self) -> float:
        """How much EEG was not in the files at the last flush, whether it was dropped or waits in memory."""
        return sum(writer.unsaved_samples / writer.layout.rate for writer in self._all())

    def sizes(self) -> dict[int, int]:
        """For each run's number, how many bytes of its file are safely on disk."""
        return {run: writer.synced_size for run, writer in self._writers.copy().items()}

    def contents(self) -> dict[Path, tuple[int, bytes]]:
        """For each run's file, how many bytes of the recording it holds, and the rest, which is still in memory."""
        return {writer.path: writer.contents() for writer in self._all()}

    def start_run(self, run: int, conditioner: Conditioner) -> None:
        path = self._folder.recording(run)
        if path.exists():  # A crash came before this run was on record. Its first moments are kept all the same.
            path.replace(path.with_suffix(".unfinished.xdf"))
        self._writers[run] = XdfWriter(path, conditioner.layout, conditioner.rig)
        self.journal.run = run

    def add(self, batch: Batch) -> None:
        if len(batch.stamps) or batch.markers or batch.commands:
            self._writers[self.journal.run].write(batch)

    def flush(self) -> None:
        for writer in self._all():
            writer.flush()

    def sync(self) -> None:
        for writer in self._all():
            writer.sync()

    def close(self) -> None:
        self.journal.close()
        for writer in self._all():
            writer.close()

    def _all(self) -> list[XdfWriter]:
        return list(self._writers.values())
