"""How often the corrected thresholds are passed when there is nothing to find.

Each experiment labels epochs at random and sweeps them. The epochs are simulated noise, or, given recordings, cut
from their EEG at random times.
"""

import argparse

import numpy as np
from scipy.signal import lfilter

from rewp.analysis.philiastides.discrimination import curves, pool_discrimination
from rewp.analysis.philiastides.sweep import sweep, window_edges
from rewp.analysis.preprocessing import philiastides as philiastides_eeg
from rewp.analysis.preprocessing.continuous import read_continuous
from rewp.streams.runs import open_runs


def background(paths, rng):
    """A continuous signal (channels, samples) and its rate."""
    if not paths:
        return rng.normal(size=(8, 8)) @ lfilter([1], [1, -0.9], rng.standard_t(5, (8, 500_000))), 128
    runs = [read_continuous(run) for run in open_runs(paths)]
    return np.hstack([philiastides_eeg.filtered(run) for run in runs]), runs[0].rate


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
        swept = sweep(epochs, rate, positive.astype(int), np.array([[-1, 1]]))
        found = curves(["valence"], swept, np.where(positive, "positive", "negative"))
        result = pool_discrimination([found])["comparisons"]["valence"]
        highest, peaks = result["highest"]["az"], result["peaks"].values()
        passed.append([highest > result["threshold_uncorrected"], highest > result["threshold"]])
        passed[-1] += [peak["significant"] for peak in peaks]

    names = ["uncorrected, anywhere", "corrected, anywhere", "corrected, 180 to 260 ms", "corrected, 280 to 380 ms"]
    for name, count in zip(names, np.sum(passed, axis=0), strict=True):
        print(f"{name:<26} {count:4} of {len(passed)}")


if __name__ == "__main__":
    main()
