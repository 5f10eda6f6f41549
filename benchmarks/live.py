"""What the live benchmarks share: a real server, and simulated amplifiers on loopback LSL."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pylsl
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from rewp.calibration.calibrate import calibrate
from rewp.clients import Client
from rewp.streams.lsl.config import LOOPBACK
from rewp.streams.marker_file import read_setup
from rewp.streams.runs import open_runs
from rewp.streams.simulator.files import write_simulation

os.environ["LSLAPICFG"] = str(LOOPBACK)

REWP = Path(sys.executable).with_name("rewp")
SHARED = Path(__file__).parent.parent.parent / "shared"
CHUNK, HORIZON_CHUNKS = 0.01, 38
CODES = {
    "11": {"event": "trial", "options": ["A", "B"]},
    **{f"2{side}": {"event": "choice", "position": side} for side in (0, 1)},
    **{f"3{reward}": {"event": "feedback", "reward": reward} for reward in (0, 1)},
}


@dataclass
class Lab:
    """A running service, and a simulated person's run and model."""

    client: Client
    url: str
    process: psutil.Process
    folder: Path
    channels: list[str]
    rate: int
    eeg: np.ndarray
    model: str

    def open(self, name, **request):
        streams = {"eeg": {"lsl": f"{name}-eeg"}, "markers": {"lsl": f"{name}-markers"}}
        return self.client.open(**streams | {"marker_map": CODES, "model": self.model} | request).id

    def address(self, id, route="events"):
        return f"{self.url.replace('http', 'ws')}/v1/sessions/{id}/{route}"


@contextmanager
def lab(channels=64, rate=1000, trials=100):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        runs = open_runs(write_simulation(folder / "run", runs=1, trials=trials, channels=channels, rate=rate))
        calibrate(runs, read_setup(folder / "run" / "markers.toml").marker_map).save(folder / "model.rewp")
        eeg = np.concatenate([batch.samples for batch in runs[0].batches()])[: 120 * rate].astype("f4")
        command = [REWP, "serve", "--port", "0", "--data", folder / "data", "--log-level", "error"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
            try:
                url = server.stdout.readline().strip().rstrip("/")
                with Client(url) as client:
                    model = client.upload_model(folder / "model.rewp").id
                    yield Lab(client, url, psutil.Process(server.pid), folder, runs[0].channels, rate, eeg, model)
            finally:
                server.terminate()


class Amplifiers(threading.Thread):
    """Push EEG in real time, `size` samples at once, and while `armed` a trial every `period` chunks of 10 ms."""

    def __init__(self, lab, names, period=50, size=None):
        super().__init__(daemon=True)
        self._eeg, self._rate, self._period = lab.eeg, lab.rate, period
        self._size = size or round(CHUNK * lab.rate)
        self._outlets = []
        for name in names:
            info = pylsl.StreamInfo(f"{name}-eeg", "EEG", len(lab.channels), lab.rate, "float32", name)
            info.set_channel_labels(lab.channels)
            markers = pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "int32", f"{name}-markers")
            self._outlets.append((pylsl.StreamOutlet(info), pylsl.StreamOutlet(markers)))
        self.armed, self.done, self.feedbacks = False, False, 0
        self.due = {}
        """By each feedback's stamp, when the chunk that completes its trial was pushed."""

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done = True
        self.join()
        self._outlets.clear()

    def run(self):
        start, sent, waiting, draw = pylsl.local_clock(), 0, {}, np.random.default_rng(0)
        while not self.done:
            chunk, sent = self._eeg[sent % len(self._eeg) :][: self._size], sent + self._size
            stamp, (tick, between) = start + sent / self._rate, divmod(sent, round(CHUNK * self._rate))
            time.sleep(max(0, stamp - pylsl.local_clock()))
            for number, (eeg, markers) in enumerate(self._outlets):
                if not between and (feedback := waiting.pop((number, tick), None)):
                    self.due[feedback] = pylsl.local_clock()
                eeg.push_chunk(chunk, stamp)
                if self.armed and not between and (tick + 7 * number) % self._period == 0:
                    waiting[number, tick + HORIZON_CHUNKS] = feedback = stamp - CHUNK / 2 + number * 1e-7
                    self.feedbacks += 1
                    for code, lead in ((11, 0.1), (20 + draw.integers(2), 0.05), (30 + draw.integers(2), 0)):
                        markers.push_sample([int(code)], feedback - lead)

    def trials_for(self, seconds):
        self.armed = True
        time.sleep(seconds)
        self.armed = False
        time.sleep(1)


class Subscriber(threading.Thread):
    def __init__(self, address):
        super().__init__(daemon=True)
        self._socket = connect(address, proxy=None, compression=None)
        self.trials = []
        self.start()

    def run(self):
        with suppress(ConnectionClosed):
            for message in self._socket:
                now, event = pylsl.local_clock(), json.loads(message)
                if event["type"] == "trial":
                    self.trials.append((now, event))

    def latencies_ms(self, amplifiers):
        """Of the trials since the last call. One that is rejected early has no latency."""
        trials, self.trials = self.trials, []
        return np.array([1e3 * (at - amplifiers.due[trial["stamp"]]) for at, trial in trials if trial["valence"]])


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    print("|-" * len(cells) + "|")
