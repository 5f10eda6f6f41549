"""How often the corrected thresholds are passed when there is nothing to find.

Each experiment labels epochs at random and sweeps them. The epochs are simulated noise, or, given recordings, cut
from their EEG at random times.
"""

import argparse

import numpy as np
from scipy.signal import lfilter

from rewp.analysis.philiastides.discrimination import curves, pool_discrimination
from rewp.analysis.philiastides.sweep import fit_sweep, window_edges
from rewp.analysis.preprocessing.continuous import read_segments
from rewp.analysis.preprocessing.epochs import Epochs
from rewp.analysis.preprocessing.philiastides import ComponentPreprocessor
from rewp.schema.report import ReportSettings
from rewp.streams.runs import open_runs


def background(paths, rng):
    """A continuous signal (channels, samples) and its rate."""
    if not paths:
        return rng.normal(size=(8, 8)) @ lfilter([1], [1, -0.9], rng.standard_t(5, (8, 500_000))), 128
    segments = [segment for run in open_runs(paths) for segment in read_segments(run, 1)]
    filtered = ComponentPreprocessor([], segments[0].rate, np.empty(0), ReportSettings()).filtered
    return np.hstack([*map(filtered, segments)]), segments[0].rate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*")
    parser.add_argument("--experiments", type=int, default=300)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--channels", type=int, default=8)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    signal, rate = background(options.runs, rng)
    length = window_edges(rate)[-1]

    passed = []
    for _ in range(options.experiments):
        channels = rng.choice(len(signal), options.channels, replace=False)
        starts = length * rng.choice(signal.shape[1] // length, options.trials, replace=False)
        epochs = np.array([signal[channels, start : start + length] for start in starts], np.float32)
        positive = rng.random(options.trials) < 0.6
        swept = fit_sweep(epochs, rate, positive.astype(int), np.array([[-1, 1]]))
        found = curves(Epochs(epochs, rate, [], starts), ["valence"], swept, {"valence": np.arange(len(starts)) // 40})
        result = pool_discrimination([found])["comparisons"]["valence"]
        highest, peaks = result["highest"]["az"], result["peaks"].values()
        passed.append([highest > result["threshold_uncorrected"], highest > result["threshold"]])
        passed[-1] += [peak["significant"] for peak in peaks]

    names = ["uncorrected, anywhere", "corrected, anywhere", "corrected, 180 to 260 ms", "corrected, 280 to 380 ms"]
    for name, count in zip(names, np.sum(passed, axis=0), strict=True):
        print(f"{name:<26} {count:4} of {len(passed)}")


if __name__ == "__main__":
    main()
