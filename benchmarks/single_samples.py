"""CPU of rewp and of a plain pylsl loop, when the source pushes each sample by itself. Simulated, 64 channels."""

import subprocess
import sys
import time

import psutil
from live import SHARED, Amplifiers, cpu_seconds, header, lab, row

SECONDS = 30


def share_of_a_core(process, amplifiers):
    time.sleep(6)
    before = cpu_seconds(process)
    amplifiers.trials_for(SECONDS)
    return 100 * (cpu_seconds(process) - before) / (SECONDS + 1)


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("Skipped: the plain loop is in ../shared, which is absent.")
        sys.exit()
    with lab() as bench, Amplifiers(bench, ["bench"], size=1) as amplifiers:
        with subprocess.Popen([sys.executable, SHARED / "latency_peers.py", "plain", "0", "64", "1000"]) as peer:
            plain = share_of_a_core(psutil.Process(peer.pid), amplifiers)
            peer.kill()
        id, before = bench.open("bench"), amplifiers.feedbacks
        ours = share_of_a_core(bench.process, amplifiers)
        decoded = f"{bench.client.stop(id).trials} of {amplifiers.feedbacks - before}"
    header("Plain loop", "rewp", "Ratio", "Trials")
    row(f"{plain:.1f}%", f"{ours:.1f}%", f"{ours / plain:.2f}", decoded)
