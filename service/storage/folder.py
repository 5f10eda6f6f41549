"""Where things lie in the data folder. Every name in it is the service's own, never a request's."""

import secrets
from dataclasses import dataclass
from pathlib import Path


def new_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class SessionFolder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / "journal.jsonl"

    @property
    def marker_keys(self) -> Path:
        return self.path / "marker-keys.jsonl"

    @property
    def last_model(self) -> Path:
        return self.path / "last.rewp"

    def keep_model(self, run: int, file: bytes) -> str:
        """Returns its name."""
        (path := self.path / f"run-{run:02}.rewp").write_bytes(file)
        return path.name

    def model_file(self, name: str | None) -> bytes | None:
        return (self.path / name).read_bytes() if name else None

    def recording(self, run: int) -> Path:
        return self.path / f"run-{run:02}.xdf"

    def recordings(self, runs: int) -> list[Path]:
        """Those that exist: a crash or a full disk may have come before a run's first write."""
        return [path for run in range(1, runs + 1) if (path := self.recording(run)).exists() and path.stat().st_size]


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "rewp.sqlite"

    @property
    def lock(self) -> Path:
        return self.path / "rewp.lock"

    @property
    def token(self) -> Path:
        return self.path / "token"

    @property
    def scratch(self) -> Path:
        return self.path / "rewp-scratch"

    def session(self, id: str) -> SessionFolder:
        return SessionFolder(self.path / "sessions" / id)

    def upload(self, id: str) -> Path:
        return self.path / "recordings" / id

    def report(self, id: str) -> Path:
        return self.path / "reports" / id / "report.html"
