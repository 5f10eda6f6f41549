"""Memory and cost of one session over 8 hours of simulated EEG, 64 channels at 1,000 Hz, sent as fast as it is taken.

It goes over LSL, with a trial every 3 s and up to three in flight. Its recording needs 8 GB of temporary disk.
"""

import argparse
import time

import numpy as np
import pylsl
from live import Subscriber, cpu_seconds, header, lab, row

TRIAL, AHEAD = 3, 2


def measure(hours, adapt):
    with lab() as bench:
        info = pylsl.StreamInfo("long-eeg", "EEG", len(bench.channels), bench.rate, "float32", "long")
        info.set_channel_labels(bench.channels)
        eeg = pylsl.StreamOutlet(info)
        markers = pylsl.StreamOutlet(pylsl.StreamInfo("long-markers", "Markers", 1, 0, "int32", "long-markers"))
        id = bench.open("long", adapt=adapt)
        subscriber, draw, start = Subscriber(bench.address(id)), np.random.default_rng(0), pylsl.local_clock()
        pieces, per_hour = bench.eeg.reshape(-1, TRIAL * bench.rate, len(bench.channels)), 3600 // TRIAL
        for hour in range(hours):
            before, peak = cpu_seconds(bench.process), 0
            for trial in range(hour * per_hour, (hour + 1) * per_hour):
                onset = start + TRIAL * trial + 2
                for code, lead in ((11, 1), (20 + draw.integers(2), 0.5), (30 + draw.integers(2), 0)):
                    markers.push_sample([int(code)], onset - lead)
                eeg.push_chunk(pieces[trial % len(pieces)], onset + 1 - 1 / bench.rate)
                while len(subscriber.trials) < trial - AHEAD:
                    time.sleep(0.002)
                peak = max(peak, bench.process.memory_info().rss)
            cost = 1e3 * (cpu_seconds(bench.process) - before) / per_hour
            decoded = sum(event["status"] == "ok" for _, event in subscriber.trials[-per_hour:])
            row("adaptive" if adapt else "fixed", hour + 1, f"{peak / 1e6:.0f} MB", f"{cost:.1f} ms", decoded)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=8)
    options = parser.parse_args()
    header("Model", "Hour", "Peak memory", "CPU for a trial and its 3 s of EEG", "Accepted of 1,200")
    for adapt in (False, True):
        measure(options.hours, adapt)
