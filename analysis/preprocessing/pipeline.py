"""Both papers' preprocessing, from one reading of each run."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...common.errors import InputError
from ...common.progress import Progress
from ...streams.runs import Run
from ..conditions import column
from ..philiastides.sweep import END
from ..unsupported import Unsupported
from . import philiastides as philiastides_eeg
from . import williams as williams_eeg
from .continuous import read_continuous, working_rate
from .epochs import BASELINE, Cleaned, Epochs
from .screening import bad_channels


def preprocess(runs: Sequence[Run], trials: pd.DataFrame, eyes: Run | None, progress: Progress) -> dict[str, Cleaned]:
    """By paper. Their `reasons` follow `usable_rows`."""
    names, rate, rows = list(runs[0].channels), min(working_rate(run.rate) for run in runs), usable_rows(trials)
    if eyes and eyes.channels != names:
        raise InputError(f"The eye run {eyes.name} has other channels than {runs[0].name}. Give one with the same.")
    if not len(rows):
        faults = [fault for fault in trials["fault"] if fault]
        if len(faults) == len(trials):
            raise Unsupported(f"No trial has usable EEG. The commonest fault: {Counter(faults).most_common(1)[0][0]}.")
        raise Unsupported("The feedback markers do not give two different rewards, so there is nothing to compare.")
    onsets, numbers = column(trials, "onset")[rows], column(trials, "run")[rows]
    times = philiastides_eeg.epoch_times(rate)
    long = np.empty((len(rows), len(names), len(times)), np.float32)
    missing, short, samples = np.empty(long.shape[:2], bool), [], []
    for number, run in enumerate(runs, 1):
        progress((number - 1) / (len(runs) + 1), f"Filtering {run.name}")
        here = slice(*np.searchsorted(numbers, [number, number + 1]))
        if here.start < here.stop:
            signal = read_continuous(run)
            missing[here] = signal.missing_in(onsets[here], BASELINE, END)
            philiastides_eeg.cut(signal, onsets[here], times, long[here])
            epochs, around = williams_eeg.cut(signal, onsets[here])
            short.append(epochs)
            samples.append(around)
            del signal

    progress(len(runs) / (len(runs) + 1), "Removing artefacts")
    bad = bad_channels(long, missing)
    if len(bad) == len(names):
        raise Unsupported("Every channel is flat or missing in over a fifth of the trials.")
    cued = philiastides_eeg.filtered(read_continuous(eyes)) if eyes else None
    return {
        "philiastides": philiastides_eeg.clean(Epochs(long, rate, names, rows), missing, bad, cued),
        "williams": williams_eeg.clean(np.concatenate(short), np.hstack(samples), missing, bad, names, rows),
    }


def usable_rows(trials: pd.DataFrame) -> np.ndarray:
    return np.flatnonzero((trials["fault"] == "") & (trials["group"] != ""))
