"""EEGLAB: a MATLAB file (.set) that holds the samples, or names a file of them (.fdt)."""

from pathlib import Path

from mne.io.eeglab.eeglab import RawEEGLAB

from ....common.errors import InputError
from ..grid import GridRecording
from ..guards import check_matlab, companion
from .raw import KeepsAnnotations, from_raw


class _Eeglab(KeepsAnnotations, RawEEGLAB):
    pass


def read(path: Path, within: Path | None) -> GridRecording:
    check_matlab(path)
    try:
        raw = _Eeglab(path, verbose="error")
    except TypeError as error:
        if "epochs" not in str(error):
            raise
        raise InputError(
            f"{path.name} holds epochs, not continuous EEG. Give the dataset from before it was epoched."
        ) from error
    if not (named := Path(raw.filenames[0] or path)).samefile(path):
        data = companion(path, named.name, within)
        raw.filenames = [data]
        size, expected = data.stat().st_size, 4 * len(raw.ch_names) * raw.n_times
        if size != expected:
            raise InputError(
                f"{data.name} has {size} bytes, where its dataset needs {expected}. "
                "It is cut short, or of another dataset. Copy it again."
            )
    return from_raw(raw, path, "uV")
