"""A session's results as files to download."""

import io
import zipfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from ...common.tables import write_csv
from ...schema.events import (
    Event,
    KnowledgeEvent,
    StatusEvent,
    SteeringEvent,
    TrialEvent,
    metadata_columns,
    settled_trials,
)
from ...schema.learner import Steering
from .records import SessionRecord

PIECE = 1 << 20
FIELDS = (
    *("trial", "run", "block", "id", "onset", "stamp", "stimulus", "options", "choice", "rt", "reward"),
    *("status", "reason", "weak", "rewp_uv"),
)
ESTIMATES = {
    "valence": ("p_positive",),
    "magnitude": ("abs_rpe", "sd", "weak"),
    "components": ("early_valence", "late_valence", "late_magnitude"),
    "learner": ("expected", "rpe", "alpha", "beta"),
}
LATER_ESTIMATES = {"valence": ("evidence",), "labels": ("valence", "expected", "rpe")}
COLUMNS = [
    "participant",
    *FIELDS,
    *(f"{group}_{field}" for group, fields in ESTIMATES.items() for field in fields),
    "simulated",
    *(f"{group}_{field}" for group, fields in LATER_ESTIMATES.items() for field in fields),
    *("interpolated", "rewp_measure", "loop", "model", "p_guess", "eeg_weight"),
]
"""The columns that every table has. New ones go at the end, since programs may read them by position."""

Contents = Mapping[Path, tuple[int, bytes]]
"""For each recording, how many bytes of it its file holds, and the rest, which is still in memory."""


def trials_csv(record: SessionRecord, events: Sequence[Event]) -> str:
    """One row a trial, with the task's own columns last. `rewp fit` reads it as a table of choices."""
    trials = settled_trials(events)
    rows = {trial.trial: _row(record, trial) for trial in trials}
    for event in events:
        if isinstance(event, KnowledgeEvent) and event.trial in rows:
            rows[event.trial] |= {"p_guess": event.knowledge.p_guess, "eeg_weight": event.knowledge.eeg_weight}
        elif isinstance(event, SteeringEvent) and event.trial in rows:
            rows[event.trial] |= _steering_columns(event.steering)
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows.values() for name in row)]))
    own = metadata_columns((name for trial in trials for name in trial.metadata), columns)
    for trial in trials:
        rows[trial.trial] |= {own[name]: value for name, value in trial.metadata.items()}
    return _csv(rows.values(), [*columns, *own.values()])


def log_csv(events: Iterable[Event]) -> str:
    """One row for each status and note, with the number of the trial that it followed."""
    rows, trial = [], 0
    for event in events:
        if isinstance(event, TrialEvent):
            trial = event.trial
        elif isinstance(event, StatusEvent):
            rows.append(event.model_dump(mode="json") | {"trial": trial})
    return _csv(rows, ["time", "trial", "code", "level", "message"])


def _row(record: SessionRecord, trial: TrialEvent) -> dict[str, Any]:
    state = record.state
    row = {"participant": state.participant, **{field: getattr(trial, field) for field in FIELDS}}
    for group, fields in [*ESTIMATES.items(), *LATER_ESTIMATES.items()]:
        row |= {f"{group}_{field}": getattr(getattr(trial, group), field, None) for field in fields}
    for number, stage in enumerate(trial.stages or (), 1):
        row |= {f"stage{number}_{name}": value for name, value in stage}
    used = bisect_left(record.models, trial.trial, key=itemgetter(0))
    row |= {
        "simulated": state.simulated,
        "interpolated": trial.interpolated,
        "rewp_measure": state.decoder and state.decoder.rewp and state.decoder.rewp.description,
        "loop": state.request.loop,
        "model": record.models[used - 1][1] if used else None,
    }
    return {name: "|".join(value) if isinstance(value, list) else value for name, value in row.items()}


def _steering_columns(steering: Steering) -> dict[str, Any]:
    row: dict[str, Any] = {"loop_evidence": steering.evidence}
    if selection := steering.selection:
        decision = selection.decision
        row |= {"phase": selection.phase, "round": selection.round, "target": selection.target}
        row |= {f"posterior_{option}": p for option, p in selection.posterior.items()}
        row |= {
            "p_none": selection.p_none,
            "decision": decision and decision.option,
            "decision_p": decision and decision.p,
        }
    if policy := steering.policy:
        row |= {"best": policy.best, "best_approval": policy.approval[policy.best].value}
    return row


def _csv(rows: Iterable[Mapping[str, Any]], columns: list[str]) -> str:
    import pandas as pd

    text = io.StringIO()
    write_csv(pd.DataFrame([[row.get(name) for name in columns] for row in rows], columns=columns, dtype=object), text)
    return text.getvalue()


def pieces(path: Path, size: int, rest: bytes) -> Iterator[bytes]:
    """The first `size` bytes of a file, to which a live session may go on appending, and then `rest`."""
    with path.open("rb") as file:
        for left in range(size, 0, -PIECE):
            yield file.read(min(PIECE, left))
    for start in range(0, len(rest), PIECE):
        yield rest[start : start + PIECE]


class _Collector(io.RawIOBase):
    """A stream that cannot seek, and holds what was written to it until that is taken."""

    def __init__(self) -> None:
        self.held: list[bytes] = []

    def write(self, data: bytes) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.held.append(bytes(data))
        return len(data)


def zipped(contents: Contents) -> Iterator[bytes]:
    """A zip file that is made as it is sent, so that it takes neither memory nor disk."""
    collector = _Collector()
    with zipfile.ZipFile(collector, "w") as archive:
        for path, (size, rest) in contents.items():
            with archive.open(path.name, "w", force_zip64=True) as member:
                for piece in pieces(path, size, rest):
                    member.write(piece)
                    yield from collector.held
                    collector.held.clear()
    yield from collector.held
