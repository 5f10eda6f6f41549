"""The amplifier makers' formats that MNE reads as they are: EGI, Neuroscan, ANT, Curry, GDF and NEDF."""

from importlib.util import find_spec
from pathlib import Path

import mne
import numpy as np

from ....common.errors import InputError
from ..grid import GridRecording
from ..guards import check_no_crash, confine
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
_CNT_HEADER, _CNT_CHANNEL = 900, 75
"""Bytes of a Neuroscan file's general header, and of each channel's."""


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
    if reader == "ant":
        check_no_crash(path, "from mne.io import read_raw_ant as read")
    raw = _neuroscan(path) if reader == "cnt" else getattr(mne.io, f"read_raw_{reader}")(path, verbose="error")
    if not isinstance(raw, mne.io.BaseRaw):
        raise InputError(f"{path.name} holds epochs or averages, not continuous EEG. Export the raw data.")
    # MNE gives each of EGI's event codes both as annotations and as a channel of its own.
    recording = from_raw(raw, path, "uV", omit=["stim"] if reader == "egi" else [])
    recording.files = sorted(filter(Path.is_file, files))
    return recording


def _neuroscan(path: Path) -> mne.io.BaseRaw:
    """Whether samples have 16 or 32 bits follows from the header's count of them, but that is often wrong."""
    try:
        return mne.io.read_raw_cnt(path, verbose="error")
    except RuntimeError:
        with path.open("rb") as file:
            count = int.from_bytes(file.read(_CNT_HEADER)[370:372], "little")
            file.seek(_CNT_HEADER + _CNT_CHANNEL * count)
            values = np.fromfile(file, "<i4", 1 << 14)
        # Read as 32 bits, a pair of 16-bit samples moves by 2**16 for each count that the second of them moves.
        steps = np.abs(values[count:].astype(float) - values[:-count])
        form = "int32" if np.median(steps) < 2**15 else "int16"
        return mne.io.read_raw_cnt(path, data_format=form, recompute_n_samples=True, verbose="error")


def _is_riff(path: Path) -> bool:
    """ANT and Neuroscan share the suffix .cnt, but only ANT's files are RIFF containers."""
    with path.open("rb") as file:
        return file.read(4) in (b"RIFF", b"RF64")
