"""What a report or an export was made from, so that it can be checked and made again."""

import hashlib
import platform
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_jsonable_python

from ..streams.runs import Run
from ..streams.study import Dataset
from .statistics import Numbers

LIBRARIES = ("rewp", "numpy", "scipy", "pandas", "scikit-learn", "mne")
"""Those whose versions can change a result."""


def provenance(dataset: Dataset) -> Numbers:
    """The inputs' hashes, the settings and the libraries' versions. It names files, but not where they are kept."""
    runs = [*dataset.runs, *filter(None, [dataset.eyes])]
    files = dict.fromkeys(path for run in runs for path in run.files)
    inputs = [*map(_hash_file, files), *(_hash_samples(run) for run in runs if not run.files)]
    settings = {field.name: getattr(dataset.setup, field.name) for field in fields(dataset.setup)}
    return {"inputs": inputs, "settings": to_jsonable_python(settings, exclude_none=True), "versions": versions()}


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def _hash_file(path: Path) -> Numbers:
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest(), "bytes": file.tell()}


def _hash_samples(run: Run) -> Numbers:
    """For EEG that came from memory, the hash of its samples in microvolts."""
    digest, size = hashlib.sha256(), 0
    for batch in run.batches():
        digest.update(batch.samples.tobytes())
        size += batch.samples.nbytes
    return {"name": run.name, "sha256": digest.hexdigest(), "bytes": size}
