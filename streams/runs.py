"""Recordings as the engine takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..common.errors import InputError
from ..schema.rigs import Rig
from .conditioning.channel_order import channel_order
from .conditioning.conditioner import Conditioner
from .files import open_recording
from .source import Batch, Recording


@dataclass(frozen=True)
class Run:
    """A recording, read through a rig."""

    path: Path
    recording: Recording
    rig: str | Rig | None
    channels: list[str]
    """The EEG channels, in the order of the batches' columns."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def rate(self) -> float:
        return self.recording.layout.rate

    @property
    def simulated(self) -> bool:
        return self.recording.layout.simulated

    @property
    def sample_count(self) -> int:
        return self.recording.sample_count

    def batches(self) -> Iterator[Batch]:
        """EEG in microvolts, with triggers among the markers. Each call starts from the beginning."""
        conditioner = Conditioner(self.recording.layout, self.rig)
        order = channel_order(self.channels, conditioner.channels, self.path.name)
        for raw in self.recording.batches():
            batch = conditioner.convert(raw)
            yield replace(batch, samples=batch.samples[:, order], commands=raw.commands)


def open_runs(paths: Sequence[Path | str], rig: str | Rig | None = None, *, within: Path | None = None) -> list[Run]:
    """Open consecutive runs of one person. All come with the first run's channels, in its order."""
    runs: list[Run] = []
    for path in map(Path, paths):
        if any(path.resolve() == run.path.resolve() for run in runs):
            raise InputError(f"{path.name} is given twice, which would count its trials twice. Give each run once.")
        recording = open_recording(path, within=within)
        try:
            channels = Conditioner(recording.layout, rig or recording.rig).channels
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        if runs:
            channel_order(runs[0].channels, channels, path.name)
        runs.append(Run(path, recording, rig or recording.rig, runs[0].channels if runs else channels))
    if not runs:
        raise InputError("There is no recording to read. Give at least one.")
    return runs
