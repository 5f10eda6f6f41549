"""Time and memory of reading and decoding long recordings, in each format. POSIX only.

    python benchmarks/recordings.py
    python benchmarks/recordings.py --minutes 600 --formats vhdr --no-peers

The EEG is simulated, with 64 channels. Each measurement is a process of its own, with its address space capped at
2 GB. The peer reads the same samples with MNE, pyxdf or pandas. Cells give CPU time and peak memory. Reading is the
best of three and leaves out the imports, while `rewp decode` includes its start-up.
"""

import argparse
import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from rewp.engine.marker import Marker
from rewp.streams.files import open_recording
from rewp.streams.files.brainvision_writer import BrainVisionWriter
from rewp.streams.files.xdf.writer import XdfWriter
from rewp.streams.simulator.files import write_simulation
from rewp.streams.source import Batch

WIDTH, CAP = 64, 2 << 30
TIMED = """
import os, sys
import mne.io.brainvision, mne.io.edf, mne.io.eeglab, pandas, pyxdf, ftfy, h5py, pymatreader
from rewp.streams.runs import open_runs
path, began = sys.argv[1], sum(os.times()[:4])
{}
print(sum(os.times()[:4]) - began)
"""
READ = "all(True for _ in open_runs([path])[0].batches())"
MNE = (
    "raw = mne.io.read_raw(path, verbose='error');"
    "all(raw.get_data(start=at, stop=at + 4000).size for at in range(0, raw.n_times, 4000))"
)
PEERS = {"xdf": "pyxdf.load_xdf(path)", "csv": "pandas.read_csv(path)"}


def seconds(source, count):
    """A simulated run, repeated. Yields a second of samples, and its markers by sample."""
    batches, rate = list(source.batches()), round(source.layout.rate)
    eeg = np.concatenate([batch.samples for batch in batches]).astype("f4")
    marks = [(round(marker.stamp * rate), marker.label.split("/")[1]) for batch in batches for marker in batch.markers]
    for second in range(count):
        start = second % (len(eeg) // rate) * rate
        yield (
            eeg[start : start + rate],
            [(at - start + second * rate, label) for at, label in marks if 0 <= at - start < rate],
        )


def write_vhdr(path, source, count):
    with BrainVisionWriter(path, source.layout) as writer:
        for eeg, marks in seconds(source, count):
            writer.add_samples(eeg)
            for at, label in marks:
                writer.add_marker(at, "Stimulus", label)


def write_xdf(path, source, count):
    writer, rate = XdfWriter(path, source.layout), round(source.layout.rate)
    for second, (eeg, marks) in enumerate(seconds(source, count)):
        stamps, markers = second + np.arange(rate) / rate, [Marker(label, at / rate) for at, label in marks]
        for part in np.array_split(np.arange(rate), 4):
            writer.write(Batch(eeg[part], stamps[part], [] if part[0] else markers))
            writer.flush()
    writer.close()


def write_edf(path, source, count):
    rate = round(source.layout.rate)
    signals = [(each.name, "", "uV", -3276.8, 3276.7, -32768, 32767, "", rate, "") for each in source.layout.channels]
    signals.append(("EDF Annotations", "", "", -1, 1, -32768, 32767, "", 60, ""))
    top = ["0", "X X X X", "Startdate X X X X", "01.01.00", "00.00.00", 256 * (WIDTH + 2), "EDF+C", count, 1, WIDTH + 1]
    header = [f"{value:<{size}}" for value, size in zip(top, (8, 80, 80, 8, 8, 8, 44, 8, 8, 4), strict=True)]
    header += [f"{each[at]:<{size}}" for at, size in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8, 32)) for each in signals]
    with path.open("wb") as file:
        file.write("".join(header).encode())
        for second, (eeg, marks) in enumerate(seconds(source, count)):
            notes = f"+{second}\x14\x14\0" + "".join(f"+{at / rate}\x14{label}\x14\0" for at, label in marks)
            file.write(np.rint(eeg.T * 10).astype("<i2").tobytes() + struct.pack("120s", notes.encode()))


def write_fif(path, source, count):
    import mne

    with tempfile.TemporaryDirectory() as folder:
        write_vhdr(header := Path(folder, "run.vhdr"), source, count)
        mne.io.read_raw(header, verbose="error").save(path, verbose="error")


def write_set(path, source, count):
    from scipy.io import savemat

    events = []
    with path.with_suffix(".fdt").open("wb") as file:
        for eeg, marks in seconds(source, count):
            file.write(eeg.tobytes())
            events += [(label, at + 1.0) for at, label in marks]
    fields = {"nbchan": WIDTH, "pnts": count * len(eeg), "trials": 1, "srate": source.layout.rate, "xmin": 0.0}
    fields["chanlocs"] = np.array([(each.name,) for each in source.layout.channels], [("labels", object)])
    fields["event"] = np.array(events, [("type", object), ("latency", object)])
    savemat(path, {"EEG": fields | {"data": path.with_suffix(".fdt").name}}, appendmat=False, do_compression=True)


def write_csv(path, source, count):
    rows, rate = {}, round(source.layout.rate)
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["timestamps", *(each.name for each in source.layout.channels), "Marker0"]) + "\n")
        for second, (eeg, marks) in enumerate(seconds(source, count)):
            if (key := eeg[0].tobytes()) not in rows:
                rows[key] = [",".join(["%.1f"] * WIDTH) % tuple(row) for row in eeg.tolist()]
            labels = dict(marks)
            file.writelines(
                f"{at / rate:.4f},{row},{labels.get(at, 0)}\n" for at, row in enumerate(rows[key], second * rate)
            )


def measure(*command):
    """CPU seconds, peak megabytes and output, or None if it failed."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        )
        peak = 0
        # A child's own high-water mark starts at its parent's, so it is watched instead.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
        output.seek(0)
        return None if ended[1] else (ended[2].ru_utime + ended[2].ru_stime, peak / 2**20, output.read())


def timed(statement, path):
    """As `measure`, for the CPU time of one statement."""
    results = [measure(sys.executable, "-c", TIMED.format(statement), path) for _ in range(3)]
    return min((float(result[2]), result[1]) for result in results) if all(results) else None


def main():
    writers = {
        "vhdr": write_vhdr,
        "edf": write_edf,
        "xdf": write_xdf,
        "set": write_set,
        "fif": write_fif,
        "csv": write_csv,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rate", type=int, default=1000)
    parser.add_argument("--formats", nargs="+", choices=writers, default=list(writers))
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    count, rewp = 60 * options.minutes, Path(sys.executable).with_name("rewp")

    def cell(result):
        return f"{result[0]:,.2f} s, {result[1]:,.0f} MB" if result else "fails"

    print(f"{options.minutes} minutes of {WIDTH} channels at {options.rate} Hz, simulated.\n")
    print("| Format | Size | Reading | Peer | `rewp decode` | Trials (usable) |\n|-|-|-|-|-|-|")
    with tempfile.TemporaryDirectory() as simulated:
        (run,) = write_simulation(Path(simulated), runs=1, trials=100, channels=WIDTH, rate=options.rate)
        markers, model = Path(simulated, "markers.toml"), Path(simulated, "model")
        subprocess.run([rewp, "calibrate", run, "--markers", markers, "-o", model], check=True, capture_output=True)
        for name in options.formats:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"long_raw.{name}")
                writers[name](path, open_recording(run), count)
                read = timed(READ, path)
                peer = "-" if options.no_peers else cell(timed(PEERS.get(name, MNE), path))
                decoded = measure(rewp, "decode", path, "--markers", markers, "--model", model)
                events = map(json.loads, decoded[2].splitlines() if decoded else [])
                usable = [event["status"] == "ok" for event in events if event["type"] == "trial"]
                size = f"{sum(file.stat().st_size for file in path.parent.iterdir()) / 1e9:.2f} GB"
                cells = name, size, cell(read), peer, cell(decoded), f"{len(usable):,} ({sum(usable):,})"
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
