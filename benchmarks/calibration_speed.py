"""`rewp calibrate` against xDAWN + tangent space, each from the file to a model validated on five contiguous folds.

Simulated EEG: 64 channels, 1,000 Hz, 300 trials. Each runs in a process of its own, start-up included.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from live import REWP, header, row

from rewp.streams.simulator.files import write_simulation

PEER = """
import sys, mne
from pyriemann.estimation import XdawnCovariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

raw = mne.io.read_raw(sys.argv[1], preload=True).filter(0.5, 30, method="iir", phase="forward")
events, _ = mne.events_from_annotations(raw, {"Stimulus/S 30": 1, "Stimulus/S 31": 2})
epochs = mne.Epochs(raw, events, tmin=-0.2, tmax=0.38, preload=True).crop(0)
X, y = 1e6 * epochs.get_data(), epochs.events[:, 2]
peer = make_pipeline(XdawnCovariances(3, estimator="oas"), TangentSpace(), LogisticRegression())
cross_val_score(peer, X, y, cv=KFold(5), scoring="roc_auc", error_score="raise")
peer.fit(X, y)
"""


def cost(*command):
    """Seconds, and peak megabytes."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        assert not process.returncode
    return time.perf_counter() - start, peak / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (run,) = write_simulation(folder, runs=1, trials=300, channels=64, rate=1000)
        ours = REWP, "calibrate", run, "--markers", folder / "markers.toml", "-o", folder / "model.rewp"
        header("", "Time, best of 3", "Memory")
        for name, command in {"xDAWN + tangent space": (sys.executable, "-c", PEER, run), "rewp": ours}.items():
            seconds, memory = min(cost(*command) for _ in range(3))
            row(name, f"{seconds:.1f} s", f"{memory:.0f} MB")
