"""A session's results as files to download."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...common.tables import write_csv
from ...schema.sessions import SessionState

PIECE = 1 << 20
BEHAVIOUR = ("trial", "run", "block", "id", "onset", "stamp", "stimulus", "options", "choice", "rt", "reward")
ESTIMATES = {
    "valence": ("p_positive",),
    "magnitude": ("abs_rpe", "sd", "weak"),
    "components": ("early_valence", "late_valence", "late_magnitude"),
    "learner": ("expected", "rpe", "alpha", "beta"),
}
VERDICT = ("status", "reason", "weak", "rewp_uv")


def trials_csv(session: SessionState, trials: Iterable[str]) -> str:
    """One row a trial. `rewp fit` reads it as a table of choices."""
    import pandas as pd

    nested = [(group, field) for group, fields in ESTIMATES.items() for field in fields]
    rows = []
    for trial in map(json.loads, trials):
        trial["options"] = "|".join(trial["options"] or ())
        estimates = [(trial[group] or {}).get(field) for group, field in nested]
        rows.append(
            [session.participant, *(trial[field] for field in BEHAVIOUR + VERDICT), *estimates, session.simulated]
        )
    columns = ["participant", *BEHAVIOUR, *VERDICT, *map("_".join, nested), "simulated"]
    write_csv(pd.DataFrame(rows, columns=columns, dtype=object), text := io.StringIO())
    return text.getvalue()


def pieces(path: Path) -> Iterator[bytes]:
    """The file as it stands now, though a live session goes on appending."""
    with path.open("rb") as file:
        for left in range(path.stat().st_size, 0, -PIECE):
            yield file.read(min(PIECE, left))


class _Spout(io.RawIOBase):
    def __init__(self) -> None:
        self.held: list[bytes] = []

    def write(self, data: bytes) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.held.append(bytes(data))
        return len(data)


def zipped(paths: list[Path]) -> Iterator[bytes]:
    """Made as it is sent, so that it takes neither memory nor disk."""
    spout = _Spout()
    with zipfile.ZipFile(spout, "w") as archive:
        for path in paths:
            with archive.open(path.name, "w", force_zip64=True) as member:
                for piece in pieces(path):
                    member.write(piece)
                    yield from spout.held
                    spout.held.clear()
    yield from spout.held
