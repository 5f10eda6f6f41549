"""A fitted decoder as data: a zip of JSON and plain arrays."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..common.errors import InputError
from ..schema.neural import Quality


@dataclass(frozen=True)
class Model:
    quality: Quality
    arrays: dict[str, np.ndarray]

    @property
    def horizon(self) -> float:
        return self.quality.horizon

    def to_bytes(self) -> bytes:
        data = io.BytesIO()
        np.savez(data, allow_pickle=False, quality=np.array(self.quality.model_dump_json()), **self.arrays)
        return data.getvalue()

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            arrays = dict(np.load(io.BytesIO(data)))
            return cls(Quality.model_validate_json(str(arrays.pop("quality"))), arrays)
        except (ValueError, KeyError, OSError, EOFError, zipfile.BadZipFile):
            raise InputError("This is not a rewp model. Make one with `rewp calibrate`.") from None

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        if not Path(path).is_file():
            raise InputError(f"There is no model at {path}. Make one with `rewp calibrate`.")
        return cls.from_bytes(Path(path).read_bytes())
