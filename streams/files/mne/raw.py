"""From an MNE `Raw` to a recording that is read piece by piece."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mne import Annotations
from mne.io import BaseRaw

from ...source import Channel, Layout
from ..annotations import add_annotations
from ..grid import GridRecording

_VOLTAGE_TYPES = ("eeg", "eog", "ecg", "emg")
_MEG_TYPES = ("mag", "grad", "ref_meg")
_RATE_ROUNDING = 2e-6
"""Headers give the sampling interval with few digits, so that 3333.33 µs stands for 300 Hz."""


class KeepsAnnotations:
    """A mixin for MNE's readers, which would otherwise drop the annotations that lie past the end of the data."""

    all_annotations = Annotations([], [], [])

    def set_annotations(self, annotations: Annotations | None, *args: Any, **options: Any) -> Any:
        if annotations is None:
            return super().set_annotations(None)  # pyright: ignore[reportAttributeAccessIssue]
        self.all_annotations = annotations


def from_raw(raw: BaseRaw, path: Path, unit: str = "V", omit: Sequence[str] = ()) -> GridRecording:
    """All channels but MEG and the types in `omit`, with voltages in `unit` (V or uV), and the annotations."""
    channels = {
        at: Channel(name, kind, unit if kind in _VOLTAGE_TYPES else "")
        for at, (name, kind) in enumerate(zip(raw.ch_names, raw.get_channel_types(), strict=True))
        if kind not in (*_MEG_TYPES, *omit)
    }
    gains = np.array([1e-6 if channel.unit == "uV" else 1.0 for channel in channels.values()])
    recording = samples_of(raw, path, channels, gains)
    add_annotations(recording, in_samples(getattr(raw, "all_annotations", raw.annotations), raw))
    return recording


def samples_of(
    raw: BaseRaw, path: Path, channels: dict[int, Channel], gains: np.ndarray, record: int = 5
) -> GridRecording:
    """The given channels, by their index in `raw`, as a recording with no markers yet.

    MNE multiplied each channel by its gain to get volts. That is undone, so that a rig's `unit` speaks of the file's
    own numbers. Reads cover whole records of `record` samples; the default is NEDF's, which MNE reads no other way.
    """
    rate, count, picks = float(raw.info["sfreq"]), int(raw.n_times), np.array(list(channels), int)
    if abs(rate - round(rate)) < _RATE_ROUNDING * rate:
        rate = float(round(rate))
    factors = 1 / gains

    def blocks(length: int) -> Iterator[np.ndarray]:
        step = -(-length // record) * record
        for start in range(0, count, step):
            volts = raw.get_data(picks, start, start + step, verbose="error")
            yield np.multiply(np.transpose(volts), factors, order="C")

    files = [path, *(Path(name) for name in raw.filenames if name and Path(name) != path.absolute())]
    layout = Layout(rate, tuple(channels.values()))
    return GridRecording(path, layout, count, blocks, files=files, started=raw.info["meas_date"])


def in_samples(annotations: Annotations, raw: BaseRaw) -> Iterator[tuple[float, float, str]]:
    """Each annotation's position and length in samples of `raw`, and its text."""
    rate = raw.info["sfreq"]
    places = (annotations.onset - raw.first_time) * rate
    # FIF keeps onsets as float32, which hours into a recording is coarser than a tenth of a sample.
    places = np.where(np.abs(places - places.round()) < 1.2e-7 * np.abs(places), places.round(), places)
    return zip(places.tolist(), (annotations.duration * rate).tolist(), map(str, annotations.description), strict=True)
