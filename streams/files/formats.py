"""Which files are recordings, and which reader opens each."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ...common.errors import InputError, NotFoundError
from ...schema.logs import LogColumns
from ...schema.rigs import Rig
from .bids import add_extras, with_sidecars
from .grid import GridRecording
from .guards import check_layout, confine, reading

if TYPE_CHECKING:
    from mne.io import BaseRaw

    from .xdf.reader import XdfRecording

RecordingSource: TypeAlias = "Path | str | BaseRaw"
FileRecording: TypeAlias = "GridRecording | XdfRecording"

_READERS = {
    "xdf.reader": (".xdf", ".xdfz", ".xdf.gz"),
    "mne.brainvision": (".vhdr", ".ahdr"),
    "mne.edf": (".edf", ".bdf"),
    "mne.eeglab": (".set",),
    "mne.fif": (".fif", ".fif.gz"),
    "mne.vendors": (".raw", ".mff", ".cnt", ".cdt", ".dap", ".gdf", ".nedf"),
    "text.reader": (".csv", ".tsv", ".txt"),
}
"""The suffixes that each module reads. Each is imported on demand, since importing MNE takes a while."""
_MAIN_FILE = {
    ".vhdr": (".eeg", ".vmrk"),
    ".ahdr": (".amrk",),
    ".vhdr or .dap": (".dat",),
    ".set": (".fdt",),
    ".cdt or .dap": (".dpa", ".dpo", ".cef", ".ceo", ".rs3"),
}
"""For each main file, the other parts of its recording."""


def open_recording(
    source: RecordingSource,
    *,
    within: Path | None = None,
    columns: LogColumns | None = None,
    rig: str | Rig | None = None,
) -> "FileRecording":
    """Open a file or an MNE `Raw`, to be read piece by piece. With `within`, no file outside that folder is opened.

    `run.xdf#EEG#MARKERS` or the rig's `marker_streams` choose among the streams of an XDF file, by name or number.
    `columns` says what the columns of a BIDS events.tsv hold.
    """
    if not isinstance(source, Path | str):
        return _open_raw(source, columns)
    path, choices = Path(source), list(rig.marker_streams or ()) if isinstance(rig, Rig) else []
    if not path.exists() and (parts := re.fullmatch(r"(.*\.xdf(?:z|\.gz)?)#(.+)", str(path), re.IGNORECASE)):
        path, choices = Path(parts[1]), choices + parts[2].split("#")
    if not confine(path, within).exists():
        raise NotFoundError(f"There is no file {path}. Check the path.")
    if not _is_one_item(path):
        raise InputError(f"{path} is a folder. Name the recordings in it.")
    if path.suffix == ".dat" and path.with_suffix(".dap").exists():
        path = path.with_suffix(".dap")  # Curry 7's own programs open a recording by its samples.
    if main := _entry(_MAIN_FILE, path):
        raise InputError(f"{path.name} is only a part of a recording. Give the {main} file that belongs with it.")
    if (reader := _entry(_READERS, path)) is None:
        known = ", ".join(suffix for suffixes in _READERS.values() for suffix in suffixes)
        raise InputError(f"{path.name} is not a recording of a known kind. rewp reads {known}.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Copy it again from where it was recorded.")
    with reading(path):
        options = {"choices": choices} if reader == "xdf.reader" else {}
        recording = import_module(f".{reader}", __package__).read(path, within, **options)
        check_layout(path, recording.layout)
        return with_sidecars(recording, within, columns) if isinstance(recording, GridRecording) else recording


def find_recordings(folder: Path) -> list[Path]:
    """The main file of each recording in a folder and below it, in natural order: run-2 before run-10."""
    return list(filter(is_main_file, visible_files(folder)))


def visible_files(folder: Path) -> list[Path]:
    """All that is in a folder and below it, in natural order, but for hidden files."""
    found = [
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=natural_key)


def is_main_file(path: Path) -> bool:
    """Whether this is what a user names to open a recording."""
    reader = _entry(_READERS, path) if _is_one_item(path) else None
    if reader in ("text.reader", "mne.fif"):
        return import_module(f".{reader}", __package__).is_recording(path)
    return reader is not None


def _open_raw(raw: "BaseRaw", columns: LogColumns | None) -> "FileRecording":
    from .mne.raw import BaseRaw, from_raw

    if not isinstance(raw, BaseRaw):
        raise InputError(f"A run must be a file's path or an MNE Raw of continuous EEG, not {type(raw).__name__}.")
    recording = from_raw(raw, Path(next(filter(None, raw.filenames), "Raw")))
    recording.files = []  # It may have been changed since it was read.
    check_layout(recording.path, recording.layout)
    if any(raw.annotations.extras):
        with reading(recording.path):
            add_extras(recording, raw.annotations.extras, columns)
    return recording


def _is_one_item(path: Path) -> bool:
    """EGI's .mff is a folder that stands for one recording."""
    return path.is_file() or (path.suffix.lower() == ".mff" and path.is_dir())


def _entry(table: dict[str, tuple[str, ...]], path: Path) -> str | None:
    return next((key for key, suffixes in table.items() if path.name.lower().endswith(suffixes)), None)


def natural_key(path: Path) -> list[str | int]:
    """A key that sorts the numbers in a path by their value."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.as_posix().casefold()))]
