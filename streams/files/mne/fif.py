"""FIF, MNE's own format, whose long recordings are split over several files."""

import re
from pathlib import Path
from typing import Any

from ....common.errors import InputError
from ..grid import GridRecording
from ..guards import confine

_NOT_RAW = re.compile(
    r"[-_](epo|ave|cov|fwd|inv|ica|eve|annot|trans|src|bem|sol|proj|fiducials|dig)\.fif", re.IGNORECASE
)


def is_recording(path: Path) -> bool:
    """False for MNE's other files, and for the later parts of a split recording."""
    if _NOT_RAW.search(path.name):
        return False
    first = re.sub(r"-\d+(?=\.fif)", "", re.sub(r"(?<=_split-)\d+", "01", path.name))
    return first == path.name or not path.with_name(first).exists()


def read(path: Path, within: Path | None) -> GridRecording:
    from mne.io import Raw

    from .raw import from_raw

    class Confined(Raw):
        # MNE has no public way to vet the next part of a split file before it opens it.
        def _read_raw_file(self, fname: Path, *args: Any, **options: Any) -> Any:
            return super()._read_raw_file(confine(Path(fname), within), *args, **options)

    if _NOT_RAW.search(path.name):
        raise InputError(f"{path.name} is not continuous EEG. Give the raw recording (_raw.fif) that it came from.")
    return from_raw(Confined(path, allow_maxshield="yes", verbose="error"), path)
