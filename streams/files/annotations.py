"""Annotations as MNE, EEGLAB and BrainVision word them, some of which say that the EEG is not continuous."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from ...engine.timing import UNKNOWN_GAP
from .grid import GridRecording

_BREAK = re.compile(r"(.*/)?(boundary|bad boundary|edge boundary|new segment|dc correction)(/.*)?|-99", re.IGNORECASE)
"""-99 is ERPLAB's code for a boundary."""
_FILLING = re.compile(r"bad_(acq_skip|disconnection)(/.*)?", re.IGNORECASE)


def add_annotations(recording: GridRecording, annotations: Iterable[tuple[float, float, str]]) -> None:
    """Add markers, breaks and missing stretches from (position, length, text), with both numbers in samples."""
    skips: list[tuple[int, int]] = []
    for place, length, text in annotations:
        if not np.isfinite(place):
            continue
        label = _label(text)
        recording.marks.append((place, label))
        if _BREAK.fullmatch(label):
            # EEGLAB puts a boundary half-way between two samples, and gives the length of what was cut out.
            cut = length / recording.layout.rate if label.casefold() in ("boundary", "-99") else 0
            recording.gaps.setdefault(int(np.floor(place + 0.6)), float(np.fmax(cut, UNKNOWN_GAP)))
        elif _FILLING.fullmatch(label) and np.isfinite(length):
            skips.append((round(place), round(place + length)))
    if skips:
        _blank(recording, skips)


def _label(text: str) -> str:
    """Without the type that BrainVision puts even before JSON, or the decimals that MATLAB gives a code.

    >>> [_label(text) for text in ["Comment/{}", "New Segment/", "/S 31", "31.0", "win/0.0"]]
    ['{}', 'New Segment', 'S 31', '31', 'win/0.0']
    """
    bare = re.sub(r"^\w+/(?=\{)|^/(?=[^/]*$)|/$", "", text.strip())
    return re.sub(r"^(-?\d+)\.0$", r"\1", bare)


def _blank(recording: GridRecording, skips: list[tuple[int, int]]) -> None:
    """Make NaN of the filling that stands where nothing was recorded."""
    filled = recording.blocks

    def blocks(length: int) -> Iterator[np.ndarray]:
        start = 0
        for block in map(np.copy, filled(length)):
            for first, stop in skips:
                block[max(0, first - start) : max(0, stop - start)] = np.nan
            start += len(block)
            yield block

    recording.blocks = blocks
