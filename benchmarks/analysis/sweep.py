"""The sliding-window sweep beside a loop over scikit-learn, at the size of Philiastides et al. 2410.

Both get one core and the same synthetic epochs. The loop makes all 20 fits of every comparison in `--windows` evenly
spread windows, and its time is scaled to 241; `--windows 241` runs all 28,920 fits. Only its `fit` calls are timed.
With `--white`, the epochs are white noise with no effect, on which scikit-learn needs the fewest steps.
"""

import argparse
import threading
import time

import numpy as np
import psutil
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from rewp.analysis.conditions import COMPARISONS, GROUPS
from rewp.analysis.philiastides.sweep import SPAN, WINDOWS, fit_sweep, score_sweep, window_edges

TRIALS, CHANNELS, RATE = 1050, 74, 1000


def synthetic_epochs(group):
    """Slow, spatially correlated noise whose size varies from trial to trial, with effects at 220 and 320 ms."""
    rng = np.random.default_rng(0)
    times = np.arange(window_edges(RATE)[-1]) / RATE - 0.2
    mixing = 3 * rng.normal(size=(CHANNELS, CHANNELS)) / np.arange(1, CHANNELS + 1)
    valence, magnitude = (
        0.2 * np.outer(rng.normal(size=CHANNELS), np.exp(-(((times - peak) / 0.05) ** 2))) for peak in (0.22, 0.32)
    )
    epochs = np.empty((TRIALS, CHANNELS, len(times)), np.float32)
    for epoch, name in zip(epochs, np.array(GROUPS)[group], strict=True):
        sources = lfilter([1], [1, -0.97], rng.normal(size=(CHANNELS, len(times) + 100)))[:, 100:]
        epoch[:] = mixing @ sources * rng.lognormal(0, 0.3) + 0.5 * rng.normal(size=epoch.shape)
        epoch += valence * ("positive" in name) + magnitude * ("high" in name)
        epoch -= epoch.mean(axis=0)
    return epochs


def white_epochs():
    return np.random.default_rng(0).standard_normal((TRIALS, CHANNELS, window_edges(RATE)[-1]), np.float32)


def sweep(epochs, group, signs):
    filters = fit_sweep(epochs, RATE, group, signs)
    return filters, score_sweep(epochs, RATE, filters)[0]


def loop(window, classes, tested):
    """Mean Az of one comparison in one window (trials, time, channels), and the seconds spent fitting."""
    scores, seconds = [], 0.0
    for held_out in tested:
        train, test = ~held_out & (classes != 0), held_out & (classes != 0)
        x, y = window[train].reshape(-1, CHANNELS), np.repeat(classes[train], window.shape[1])
        start = time.process_time()
        model = LogisticRegression(solver="newton-cholesky").fit(x, y)
        seconds += time.process_time() - start
        scores.append(roc_auc_score(classes[test], model.decision_function(window[test].mean(axis=1))))
    return np.mean(scores), seconds


def peak_memory(work):
    """The result of the work, and the most memory that this process held meanwhile."""
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.05):
            sizes.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    result = work()
    done.set()
    return result, max(sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=10)
    parser.add_argument("--white", action="store_true")
    options = parser.parse_args()
    windows = np.linspace(0, WINDOWS - 1, options.windows).round().astype(int)
    group = np.arange(TRIALS) % len(GROUPS)
    signs = np.array([comparison.signs(GROUPS) for comparison in COMPARISONS.values()])
    epochs, edges = white_epochs() if options.white else synthetic_epochs(group), window_edges(RATE)

    start = time.process_time()
    (swept, swept_az), memory = peak_memory(lambda: sweep(epochs, group, signs))
    ours, theirs, errors = time.process_time() - start, 0.0, []
    for index in windows:
        window = epochs[:, :, edges[index] : edges[index + SPAN]].transpose(0, 2, 1).astype(float, order="C")
        for row, az in zip(signs, swept_az[:, :, index].mean(axis=1), strict=True):
            reference, seconds = loop(window, row[group], swept.tested)
            theirs += seconds * WINDOWS / len(windows)
            errors.append(abs(az - reference))

    fits = swept_az.size
    print(f"{fits:,} fits; highest Az {swept_az.mean(axis=1).max():.2f}")
    print(f"scikit-learn loop  {theirs:6.1f} s  {1000 * theirs / fits:5.2f} ms a fit")
    print(f"rewp               {ours:6.1f} s  {1000 * ours / fits:5.2f} ms a fit, {memory / 1e9:.2f} GB at most")
    print(f"{theirs / ours:.1f} times as fast; largest difference in Az {max(errors):.5f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
