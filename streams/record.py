"""Playing a record into the engine. Live sessions, decoding, calibration, reports and exports all do it here.

A record is a sequence of batches of commands, markers and EEG, in the order in which they arrived.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

import numpy as np

from ..schema.events import Event
from ..schema.markers import MarkerMap
from .commands import Command, Expiry, MapChange, RunStart
from .map_history import in_hindsight
from .source import Batch, Recording

if TYPE_CHECKING:
    from ..engine.engine import Engine
    from .runs import Run


def play_batch(engine: "Engine", batch: Batch, arrived: float = 0) -> None:
    """Give the engine a batch's commands, and then its markers and its EEG, which must be in microvolts."""
    for command in batch.commands:
        match command:
            case RunStart():
                engine.start_run(command.rate, continues=command.continues)
                engine.use_map(command.marker_map)
            case MapChange():
                engine.use_map(command.marker_map)
            case Expiry():
                engine.expire(command.reason, command.stamps)
    engine.receive(batch.samples, batch.stamps, batch.markers, batch.notices, arrived)


def play(engine: "Engine", runs: Sequence["Run"]) -> Iterator[Event]:
    """The events that a live session would have sent for these runs.

    Give all runs in one call, since a correction of the marker map in a later run holds for the earlier ones too.
    """
    for run in runs:
        engine.translator.check(label for _, label in getattr(run.recording, "marks", ()))
    recordings = with_maps([run.recording for run in runs], engine.given_map)
    for run, recording in zip(runs, recordings, strict=True):
        for batch in replace(run, recording=recording).batches():
            play_batch(engine, batch)
            yield from engine.events()
    engine.end_run()
    yield from engine.events()


def with_maps(recordings: Sequence[Recording], marker_map: MarkerMap) -> list[Recording]:
    """The recordings, with the map that holds at each point: `marker_map`, or the maps of the session that made it."""
    resolved: list[Recording] = []
    for session, group in groupby(recordings, key=_session_of):
        if session is None:
            for recording in group:
                start = RunStart(rate=recording.layout.rate, marker_map=marker_map)
                resolved.append(with_inserted(recording, [(-math.inf, start)]))
        else:
            resolved += with_edited(list(group), partial(in_hindsight, given=marker_map))
    return resolved


def commands_of(recording: Recording) -> list[Command]:
    """All commands in a recording. Only one that a session made has any."""
    return getattr(recording, "commands", [])


def first_map(recordings: Sequence[Recording]) -> MarkerMap | None:
    """The map with which a record begins."""
    commands = (command for recording in recordings for command in commands_of(recording))
    return next((command.marker_map for command in commands if isinstance(command, RunStart)), None)


def with_edited(
    recordings: Sequence[Recording], edit: Callable[[list[Command]], Sequence[Command | None]]
) -> list[Recording]:
    """The recordings with their commands, taken together, replaced one for one. None takes a command out."""
    replacements = iter(edit([command for recording in recordings for command in commands_of(recording)]))
    edited: list[Recording] = []
    for recording in recordings:
        own = list(islice(replacements, len(commands_of(recording))))
        edited.append(_AmendedRecording(recording, list(filter(None, own)), partial(_replace_commands, own)))
    return edited


def with_inserted(recording: Recording, timed: Sequence[tuple[float, Command]]) -> Recording:
    """The recording with further commands ahead of its own, each placed where the EEG or a marker reaches its stamp."""
    commands = [command for _, command in timed] + commands_of(recording)
    return _AmendedRecording(recording, commands, partial(_insert_commands, timed))


class _AmendedRecording:
    def __init__(
        self, recording: Recording, commands: list[Command], amend: Callable[[Iterable[Batch]], Iterator[Batch]]
    ) -> None:
        self.layout = recording.layout
        self.sample_count = recording.sample_count
        self.rig = recording.rig
        self.commands = commands
        self._recording = recording
        self._amend = amend

    def batches(self) -> Iterator[Batch]:
        return self._amend(self._recording.batches())


def _session_of(recording: Recording) -> str | None:
    return next((command.session for command in commands_of(recording) if isinstance(command, RunStart)), None)


def _replace_commands(replacements: Sequence[Command | None], batches: Iterable[Batch]) -> Iterator[Batch]:
    remaining = iter(replacements)
    for batch in batches:
        if batch.commands:
            batch = replace(batch, commands=list(filter(None, islice(remaining, len(batch.commands)))))
        yield batch


def _insert_commands(timed: Sequence[tuple[float, Command]], batches: Iterable[Batch]) -> Iterator[Batch]:
    waiting = deque(timed)
    for batch in batches:
        while waiting:
            stamp, command = waiting[0]
            reached = np.flatnonzero(batch.stamps >= stamp)
            later = [marker for marker in batch.markers if marker.stamp >= stamp]
            if not (len(reached) or later or batch.commands or stamp == -math.inf):
                break
            cut = int(reached[0]) if len(reached) else 0
            earlier = [marker for marker in batch.markers if not marker.stamp >= stamp]
            if stamp > -math.inf:
                yield Batch(batch.samples[:cut], batch.stamps[:cut], earlier)
                batch = replace(batch, samples=batch.samples[cut:], stamps=batch.stamps[cut:], markers=later)
            yield Batch.of(command)
            waiting.popleft()
        yield batch
    yield from (Batch.of(command) for _, command in waiting)
