"""The layout of the data folder. Its paths are made of ids that the service drew, and never of a request's text."""

import hashlib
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
    def inputs(self) -> Path:
        return self.path / "inputs.jsonl"

    @property
    def last_model(self) -> Path:
        return self.path / "last.rewp"

    @property
    def knowledge(self) -> Path:
        """What the participant knew when the session ended."""
        return self.path / "knowledge.json"

    @property
    def remembered(self) -> Path:
        """What the participant knew after an earlier session, if this one started from that."""
        return self.path / "remembered.json"

    def keep_model(self, file: bytes) -> str:
        """Save a copy of a model that the session uses, and return its name."""
        path = self.path / f"model-{hashlib.sha256(file).hexdigest()[:12]}.rewp"
        if not path.exists() or path.stat().st_size != len(file):
            path.write_bytes(file)
        return path.name

    def model_file(self, name: str) -> Path:
        return self.path / Path(name).name

    def recording(self, run: int) -> Path:
        return self.path / f"run-{run:02}.xdf"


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
    def task_key(self) -> Path:
        return self.path / "task-key"

    @property
    def scratch(self) -> Path:
        return self.path / "rewp-scratch"

    def session(self, id: str) -> SessionFolder:
        return SessionFolder(self.path / "sessions" / id)

    def upload(self, id: str) -> Path:
        return self.path / "recordings" / id

    def output(self, kind: str, id: str) -> Path:
        """The folder of a report or an export."""
        return self.path / f"{kind}s" / id
