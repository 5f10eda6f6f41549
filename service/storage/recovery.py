"""Putting a session in order after the service ended without saving it."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...common.errors import InputError
from ...engine.marker import Marker
from ...schema.events import StatusEvent, TrialEvent
from ...schema.sessions import SessionState
from ...streams.commands import MapChange
from ...streams.files.xdf.writer import append
from ...streams.record import commands_of
from ...streams.source import Batch
from ..session.event_log import EventLog
from .folder import SessionFolder
from .journal import UNKNOWN_TAIL, InputJournal, salvage
from .recording_set import open_session_recordings, read_session_file
from .records import SessionRecord
from .store import Store

_NOTE = re.compile(r"disk-full-after-(\d+)-trials-and-(\d+)-seconds")


def note_full_disk(folder: SessionFolder, state: SessionState | None) -> None:
    """Keep how far a session has come in the name of an empty file, which needs no room. None removes the note."""
    with suppress(OSError):
        notes = _notes(folder)
        if state:
            note = folder.path / f"disk-full-after-{state.trials}-trials-and-{state.health.seconds:.0f}-seconds"
            if notes:
                notes.pop().replace(note)
            else:
                note.touch()
        for stale in notes:
            stale.unlink()


@contextmanager
def recover(store: Store, folder: SessionFolder, record: SessionRecord) -> Iterator[tuple[StatusEvent, int]]:
    """Move what the journals hold into the database and the recording, and bring `record` up to date.

    Gives the status that tells of it, and how many `seq` to skip before that. The journal is removed only once the
    caller has saved both, so that this can be tried again on a full disk.
    """
    state = record.state
    events, complete = salvage(folder.journal)
    store.add_events(state.id, events)
    trials = [event for event in EventLog(store, state.id).parsed("trial") if isinstance(event, TrialEvent)]
    state.trials = len(trials)
    state.rejected = sum(trial.status == "rejected" for trial in trials)
    with suppress(InputError):  # A damaged or missing recording is named to whoever asks for it.
        _complete_recording(folder, record)
    message = "The service stopped without warning. What was recorded is kept, and the session can be continued."
    if notes := _notes(folder):
        message = _full_disk_message(notes[0], state)
    yield StatusEvent(code="interrupted", level="error", message=message), 0 if complete else UNKNOWN_TAIL
    folder.journal.unlink(missing_ok=True)
    note_full_disk(folder, None)


def _complete_recording(folder: SessionFolder, record: SessionRecord) -> None:
    """Append the markers and commands that were journalled, but had not reached the last run's file."""
    state, path = record.state, folder.recording(len(record.runs))
    recordings = open_session_recordings(folder, record)
    record.next_sample = sum(recording.sample_count for recording in recordings)
    state.health.seconds = record.next_sample / (state.rate or 1)
    if not path.exists() or not path.stat().st_size:
        return
    last = read_session_file(path)
    recorded = Counter(_identity(marker) for batch in last.batches() for marker in batch.markers)
    commands = len(commands_of(last))
    missing: list[Batch] = []
    for entry in InputJournal(folder.inputs).entries(len(record.runs)):
        if isinstance(entry, Marker):
            recorded[_identity(entry)] -= 1
            if recorded[_identity(entry)] < 0:
                missing.append(Batch.of(markers=[entry]))
            continue
        if isinstance(entry, MapChange):
            state.request.marker_map = entry.marker_map
        commands -= 1
        if commands < 0:
            missing.append(Batch.of(entry))
    append(path, missing)
    record.runs[-1].size = path.stat().st_size


def _identity(marker: Marker) -> tuple[bytes, str]:
    return marker.label.encode(errors="replace"), repr(float(marker.stamp))


def _notes(folder: SessionFolder) -> list[Path]:
    return [path for path in folder.path.glob("disk-full-*") if _NOTE.fullmatch(path.name)]


def _full_disk_message(note: Path, state: SessionState) -> str:
    trials, seconds = map(int, re.findall(r"\d+", note.name))
    lost_seconds = max(0.0, seconds - state.health.seconds)
    state.health.lost_seconds += lost_seconds
    return (
        f"The service ended while the disk was full. {max(0, trials - state.trials)} of {trials} trials and "
        f"{lost_seconds:.0f} of {seconds} s of EEG were not saved, and are lost. The session can be continued."
    )
