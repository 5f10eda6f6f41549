"""FIF, through MNE."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ..source import Channel, Layout
from .annotations import add_annotations
from .grid import GridRecording
from .guards import check_channel_count, confine

_IN_VOLTS = ("eeg", "eog", "ecg", "emg")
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

    class Confined(Raw):
        # MNE has no public way to vet the next part of a split file before it opens it.
        def _read_raw_file(self, fname: Path, *args: Any, **options: Any) -> Any:
            return super()._read_raw_file(confine(Path(fname), within), *args, **options)

    if _NOT_RAW.search(path.name):
        raise InputError(f"{path.name} is not continuous EEG. Give the raw recording (_raw.fif) that it came from.")
    raw = Confined(path, allow_maxshield="yes", verbose="error")
    types = raw.get_channel_types()
    picks = [at for at, kind in enumerate(types) if kind not in ("mag", "grad", "ref_meg")]
    check_channel_count(len(picks))
    channels = tuple(Channel(raw.ch_names[at], types[at], "V" if types[at] in _IN_VOLTS else "") for at in picks)
    rate, count = float(raw.info["sfreq"]), int(raw.n_times)

    def blocks(length: int) -> Iterator[np.ndarray]:
        for start in range(0, count, 4 * length):
            yield np.transpose(raw.get_data(np.array(picks), start, start + 4 * length, verbose="error"))

    recording = GridRecording(path, Layout(rate, channels), count, blocks)
    notes = raw.annotations
    places = (notes.onset - raw.first_time) * rate
    # FIF keeps onsets as float32, which hours into a recording is coarser than a sample.
    add_annotations(recording, zip(places.round(), notes.duration * rate, map(str, notes.description), strict=True))
    return recording
