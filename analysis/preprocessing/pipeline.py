"""Choosing the trials that can be analysed, and passing their EEG to one paper's preprocessing."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from ...common.progress import Progress
from ...streams.runs import Run
from ..conditions import column
from ..philiastides.sweep import END
from ..unsupported import Unsupported
from .continuous import Segment, read_segments
from .epochs import BASELINE


class Preprocessor(Protocol):
    settling: float
    """Seconds on either side of a sample that its filters look at."""

    def add(self, segment: Segment, onsets: np.ndarray, trials: slice) -> None: ...


def usable_rows(table: pd.DataFrame) -> np.ndarray:
    """The rows of the trial table that have a valence and whose EEG can be cut."""
    rows = np.flatnonzero((table["fault"] == "") & (table["group"] != ""))
    if len(rows):
        return rows
    faults = [fault for fault in table["fault"] if fault]
    if len(faults) == len(table):
        raise Unsupported(f"No trial has usable EEG. The commonest fault: {Counter(faults).most_common(1)[0][0]}.")
    raise Unsupported("The feedback markers do not give two different rewards, so there is nothing to compare.")


def feed(preprocessor: Preprocessor, runs: Sequence[Run], trials: pd.DataFrame, progress: Progress) -> np.ndarray:
    """Give the preprocessor the EEG of these trials. Returns (trials, channels): true where some was missing."""
    overlap = preprocessor.settling + END
    numbers, samples = column(trials, "run"), column(trials, "sample")
    missing = np.ones((len(trials), len(runs[0].channels)), bool)
    for number, run in enumerate(runs, 1):
        progress((number - 1) / len(runs), f"Filtering {run.name}")
        first, last = np.searchsorted(numbers, [number, number + 1]).tolist()
        for segment in read_segments(run, overlap) if first < last else ():
            onsets = samples[first:last] / run.rate
            onsets = onsets[: np.searchsorted(onsets, segment.hands_over_at)] - segment.start
            here, first = slice(first, first + len(onsets)), first + len(onsets)
            missing[here] = segment.missing_in(onsets, BASELINE, END)
            if len(onsets):
                preprocessor.add(segment, onsets, here)
    return missing
