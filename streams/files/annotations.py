"""Annotations as MNE, EEGLAB and BrainVision word them, some of which say that the EEG is not continuous."""

from collections.abc import Iterable, Iterator

import numpy as np

from .grid import SEAM, GridRecording

_SEAMS = ("boundary", "bad boundary", "edge boundary", "new segment")


def add_annotations(recording: GridRecording, annotations: Iterable[tuple[float, float, str]]) -> None:
    """Add markers from (position, length, label), both in samples."""
    skips: list[tuple[int, int]] = []
    for place, length, label in annotations:
        if not np.isfinite(place):
            continue
        recording.marks.append((place, label))
        name = label.casefold().strip("/ ")
        if name in _SEAMS:
            # EEGLAB puts a boundary half-way between two samples, and gives the length of what was cut out.
            cut = length / recording.layout.rate if name == "boundary" and np.isfinite(length) else 0
            recording.gaps.setdefault(int(np.floor(place + 0.6)), max(cut, SEAM))
        elif name == "bad_acq_skip" and np.isfinite(length):
            skips.append((round(place), round(place + length)))
    if skips:
        _blank(recording, skips)


def _blank(recording: GridRecording, skips: list[tuple[int, int]]) -> None:
    """Make NaN of the filling that stands where nothing was recorded."""
    filled = recording.blocks

    def blocks(length: int) -> Iterator[np.ndarray]:
        start = 0
        for block in filled(length):
            for first, stop in skips:
                block[max(0, first - start) : max(0, stop - start)] = np.nan
            start += len(block)
            yield block

    recording.blocks = blocks
