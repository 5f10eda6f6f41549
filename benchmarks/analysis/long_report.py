"""`rewp report` on ten simulated hours of eight channels, with a trial every 2 s, in 1 GB of address space."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from rewp.streams.files.brainvision_writer import BrainVisionWriter
from rewp.streams.source import Channel, Layout

RATE, CHANNELS, TRIALS_AT_ONCE = 250, ("Fp1", "Fp2", "FCz", "Cz", "Pz", "Oz", "TP9", "TP10"), 1800


def write_recording(path, hours):
    rng, length = np.random.default_rng(0), 2 * RATE
    with BrainVisionWriter(path, Layout(RATE, tuple(map(Channel, CHANNELS)), simulated=True)) as writer:
        for hour in range(hours):
            noise = lfilter([3], [1, -0.95], rng.normal(size=(TRIALS_AT_ONCE * length, len(CHANNELS))), axis=0)
            trials, wins = noise.reshape(TRIALS_AT_ONCE, length, -1), rng.random(TRIALS_AT_ONCE) < 0.6
            trials[wins, 150:200, 2:4] += 5 * np.hanning(50)[:, None]
            writer.add_samples(trials.reshape(noise.shape))
            for index, win in enumerate(wins, hour * TRIALS_AT_ONCE):
                marker = {
                    "event": "feedback",
                    "options": ["A", "B"],
                    "choice": "AB"[rng.integers(2)],
                    "reward": int(win),
                }
                writer.add_marker(index * length + 100, "Comment", json.dumps(marker))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=10)
    parser.add_argument("--cap", type=float, default=1e9, help="In bytes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_recording(run := Path(folder) / "run.vhdr", options.hours)
        command = [sys.executable, "-m", "rewp", "report", run, "-o", run.with_name("report.html")]
        subprocess.run(
            command, check=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (int(options.cap),) * 2)
        )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, and at most {used.ru_maxrss / 1024:.0f} MB in memory")


if __name__ == "__main__":
    main()
