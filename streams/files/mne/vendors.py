"""The amplifier makers' formats that MNE reads as they are: EGI, Neuroscan, ANT, Curry, GDF and NEDF."""

from importlib.util import find_spec
from pathlib import Path

import mne

from ....common.errors import InputError
from ..grid import GridRecording
from ..guards import confine
from .raw import from_raw

_READERS = {
    ".raw": "egi",
    ".mff": "egi",
    ".cnt": "cnt",
    ".cdt": "curry",
    ".dap": "curry",
    ".gdf": "gdf",
    ".nedf": "nedf",
}
"""By suffix, the NAME of `mne.io.read_raw_NAME`."""
_PACKAGES = {"egi": "mffpy", "ant": "antio", "curry": "curryreader", "nedf": "defusedxml"}
"""What MNE needs for a reader. rewp has an extra of the reader's name that installs it."""


def read(path: Path, within: Path | None) -> GridRecording:
    suffix = path.suffix.lower()
    reader = "ant" if suffix == ".cnt" and _is_riff(path) else _READERS[suffix]
    if suffix != ".raw" and (package := _PACKAGES.get(reader)) and not find_spec(package):
        raise InputError(
            f"{path.name} can only be read with the package {package}. "
            f"Run `pip install {package}`, or install rewp with its extra [{reader}]."
        )
    # These readers open only files inside the .mff folder, or files that are named like the main one.
    parts = path.rglob("*") if path.is_dir() else path.parent.iterdir()
    files = [confine(part, within) for part in parts if path.is_dir() or part.name.startswith(f"{path.stem}.")]
    raw = getattr(mne.io, f"read_raw_{reader}")(path, verbose="error")
    if not isinstance(raw, mne.io.BaseRaw):
        raise InputError(f"{path.name} holds epochs or averages, not continuous EEG. Export the raw data.")
    # MNE gives each of EGI's event codes both as annotations and as a channel of its own.
    recording = from_raw(raw, path, "uV", omit=["stim"] if reader == "egi" else [])
    recording.files = sorted(filter(Path.is_file, files))
    return recording


def _is_riff(path: Path) -> bool:
    """ANT and Neuroscan share the suffix .cnt, but only ANT's files are RIFF containers."""
    with path.open("rb") as file:
        return file.read(4) in (b"RIFF", b"RF64")
