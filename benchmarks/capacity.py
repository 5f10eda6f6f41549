"""How many sessions one server holds. Each has simulated EEG of its own over LSL, 64 channels at 1,000 Hz, a trial
every 2 s and a subscriber. The amplifiers run on the same machine, and take their share of it.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
from live import Amplifiers, Subscriber, cpu_seconds, header, lab, row


def amplify(signal, names, pipe):
    """In a process of its own, so that pushing cannot hold up the subscribers."""
    with Amplifiers(signal, names, period=200) as amplifiers:
        pipe.send("ready")
        amplifiers.trials_for(pipe.recv())
        pipe.send(SimpleNamespace(due=amplifiers.due, feedbacks=amplifiers.feedbacks))
        pipe.recv()


def measure(count, seconds, channels, rate):
    with lab(channels, rate) as bench:
        names, context = [f"rig{number}" for number in range(count)], multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        signal = SimpleNamespace(eeg=bench.eeg, rate=bench.rate, channels=bench.channels)
        (source := context.Process(target=amplify, args=(signal, names, theirs), daemon=True)).start()
        ours.recv()
        with ThreadPoolExecutor(4) as pool:
            ids = list(pool.map(bench.open, names))
        subscribers = [Subscriber(bench.address(id)) for id in ids]
        time.sleep(5)
        before = cpu_seconds(bench.process)
        psutil.cpu_percent()
        ours.send(seconds)
        sent = ours.recv()
        cpu, machine = 100 * (cpu_seconds(bench.process) - before) / (seconds + 1), psutil.cpu_percent()
        time.sleep(3)
        memory, states = bench.process.memory_info().rss, bench.client.sessions()
        lost_trials = sent.feedbacks - sum(len(subscriber.trials) for subscriber in subscribers)
        median, p99 = np.percentile(np.concatenate([each.latencies_ms(sent) for each in subscribers]), [50, 99])
        bench.process.kill()
        source.kill()
    lost = f"{lost_trials} of {sent.feedbacks} trials, {sum(state.health.lost_seconds for state in states):.0f} s"
    row(count, f"{median:.1f} ms", f"{p99:.1f} ms", f"{cpu:.0f}%", f"{machine:.0f}%", f"{memory / 1e6:.0f} MB", lost)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=int, nargs="*", default=[32, 64])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--rate", type=int, default=1000)
    options = parser.parse_args()
    header("Sessions", "Median", "99th", "Server, of one core", "Whole machine", "Memory", "Lost")
    for count in options.sessions:
        measure(count, options.seconds, options.channels, options.rate)
