"""Which files are recordings, and which reader opens each."""

import re
from importlib import import_module
from pathlib import Path

from ...common.errors import InputError, NotFoundError
from ..source import Recording
from .bids import with_sidecars
from .grid import GridRecording
from .guards import check_layout, confine, reading

_READERS = {
    ".xdf": "xdf.reader",
    ".xdfz": "xdf.reader",
    ".xdf.gz": "xdf.reader",
    ".vhdr": "brainvision",
    ".edf": "edf",
    ".bdf": "edf",
    ".set": "eeglab",
    ".fif": "fif",
    ".fif.gz": "fif",
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
}
_MAIN_FILE = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".vhdr", ".fdt": ".set"}
_KNOWN = "XDF, BrainVision (.vhdr), EDF, BDF, EEGLAB (.set), FIF, muse-lsl CSV and OpenBCI text"


def open_recording(path: Path | str, *, within: Path | None = None) -> Recording:
    """Open a recording, to be read piece by piece. With `within`, no file outside that folder is opened.

    `run.xdf#NAME` chooses one of several EEG streams.
    """
    path, options = Path(path), {}
    if not path.exists() and (parts := re.fullmatch(r"(.*\.xdf(?:z|\.gz)?)#(.+)", str(path), re.IGNORECASE)):
        path, options = Path(parts[1]), {"choice": parts[2]}
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the recordings in it.")
    if not confine(path, within).is_file():
        raise NotFoundError(f"There is no file {path}. Check the path.")
    if main := _MAIN_FILE.get(path.suffix.lower()):
        raise InputError(f"{path.name} is only a part of a recording. Give the {main} file that belongs with it.")
    if (reader := _reader(path)) is None:
        raise InputError(f"{path.name} is not a recording of a known kind. rewp reads {_KNOWN}.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Copy it again from where it was recorded.")
    with reading(path):
        recording = import_module(f".{reader}", __package__).read(path, within, **options)
        check_layout(path, recording.layout)
        return with_sidecars(recording, within) if isinstance(recording, GridRecording) else recording


def find_recordings(folder: Path) -> list[Path]:
    """The main file of each recording in a folder and below it, in natural order: run-2 before run-10."""
    found = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and is_main_file(path)
    ]
    return sorted(found, key=_natural)


def _reader(path: Path) -> str | None:
    return next((reader for suffix, reader in _READERS.items() if path.name.lower().endswith(suffix)), None)


def is_main_file(path: Path) -> bool:
    reader = _reader(path)
    if reader in ("text", "fif"):
        return import_module(f".{reader}", __package__).is_recording(path)
    return reader is not None


def _natural(path: Path) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.as_posix().casefold()))]
