"""What each connector publishes must give the results that the same EEG gives when it is sent cleanly."""

import time
from dataclasses import dataclass, field

import numpy as np
import pylsl
import pytest

from support.amplifier import CAP, marker_outlet, outlet, unique
from support.bench import CODES, ONSETS, Session, clean_trials, experiment, served

MUSE = ["TP9", "AF7", "AF8", "TP10"]
UNICORN = ["Fz", "C3", "Cz", "C4", "Pz", "PO7", "Oz", "PO8"]
EPOC = ["AF3", "F7", "F3", "FC5", "T7", "P7", "O1", "O2", "P8", "T8", "FC6", "F4", "F8", "AF4"]

client = pytest.fixture(served, scope="module", name="client")


def as_text(code, number):
    return [(0, [str(code)])]


def as_number(code, number):
    return [(0, [code])]


@dataclass
class Connector:
    name: str
    channels: list[str]
    """The EEG channels, as the session should name them."""
    rate: int
    chunk: int
    before: dict = field(default_factory=dict)
    after: dict = field(default_factory=dict)
    """Other channels: a constant, `counter`, or `(idle, base, samples)` for triggers."""
    type: str = "EEG"
    labels: bool = True
    scale: float = 1
    offset: float = 0
    unix: bool = False
    format: str = "float32"
    marker_stream: dict | None = field(default_factory=dict)
    markers: object = as_text
    """Each feedback's marker samples, with their delays."""
    rig: object = None
    told: tuple = ()

    def column(self, content, count):
        if content == "counter":
            return np.arange(count) % 128
        if not isinstance(content, tuple):
            return np.full(count, content)
        idle, base, length = content
        line = np.full(count, idle)
        for onset, code in zip(ONSETS, CODES, strict=True):
            line[round(onset * self.rate) :][:length] = base + code
        return line


CONNECTORS = {
    "muse-lsl": Connector("Muse", MUSE, 256, 12, after={"Right AUX": "counter"}, unix=True, told=("clock",)),
    "bluemuse": Connector(
        "Muse-7A2F (00:55:da:b0:7a:2f) EEG",
        MUSE,
        256,
        12,
        after={"Right AUX": np.nan, "Secondary Timestamp": 1.7e9},
        offset=800,
        unix=True,
        format="double64",
        told=("clock",),
    ),
    "brainvision-rda": Connector(
        "BrainVision RDA",
        CAP,
        1000,
        20,
        after={"MkIdx": (-1, -29, 1)},
        markers=lambda code, number: [(0, [f"mk{number % 7}=S {code}"])],
    ),
    "actichamp": Connector(
        "actiCHamp-19010123",
        list("12345678"),
        500,
        10,
        after={"AUX_1": 3e5, "Markers": (-1, 0, 1), "SampleCounter": "counter"},
        markers=lambda code, number: [(0, [str(code)]), (0.01, ["0"])],
    ),
    "liveamp": Connector(
        "LiveAmpSN-054203-0077",
        CAP,
        500,
        10,
        after={"ACC_X": 12, "ACC_Y": -3, "ACC_Z": 998, "SampleCounter": "counter", "STETriggerIn": (-1, 0, 1)},
        marker_stream=None,
    ),
    "biosemi": Connector(
        "BioSemi",
        [f"A{number}" for number in range(1, 33)],
        512,
        7,
        before={"Trig1": (-8192000, -8192000, 5)},
        after={"EX1": -2e5, "EX2": -2e5, "AUX1": 0},
        offset=-18_000,
        marker_stream=None,
    ),
    "unicorn": Connector(
        "UN-2021.05.36",
        UNICORN,
        250,
        1,
        after=dict(enumerate([0.01, 0.99, 0.05, 1, -2, 0.3, "counter", 93, 1])),
        type="Data",
        labels=False,
    ),
    "unicorn-split": Connector("UN-2021.05.36_EEG", UNICORN, 250, 1, labels=False),
    "openbci": Connector(
        "obci_eeg1",
        CAP,
        250,
        10,
        labels=False,
        offset=30_000,
        rig={"channels": CAP},
        marker_stream={"format": "float32"},
        markers=as_number,
    ),
    "emotiv": Connector(
        "EmotivDataStream-EEG",
        EPOC,
        128,
        4,
        before={"Timestamp": 1.7e9, "Counter": "counter", "Interpolate": 0},
        after={"HardwareMarker": 0, "Markers": (0, 0, 1)},
        offset=4200,
        marker_stream=None,
    ),
    "eego": Connector(
        "eegoSports 000123",
        [f"Ch{number}" for number in range(8)],
        500,
        9,
        scale=1e-6,
        offset=9000,
        markers=lambda code, number: [(repeat * 0.018, [str(code)]) for repeat in range(20)],
        told=("unit",),
    ),
    "psychopy": Connector("amplifier", CAP, 250, 10, marker_stream={"format": "double64"}, markers=as_number),
    "psychopy-three-channels": Connector(
        "amplifier",
        CAP,
        250,
        10,
        marker_stream={"format": "double64", "labels": ["MarkerTime", "MarkerValue", "CurrentTime"]},
        markers=lambda code, number: [(0, [time.time(), code, time.time()])],
    ),
    "psychtoolbox": Connector("amplifier", CAP, 250, 10, marker_stream={"format": "int32"}, markers=as_number),
}


@pytest.mark.parametrize("mock", CONNECTORS.values(), ids=CONNECTORS)
def test_connector(client, mock):
    eeg = experiment(len(mock.channels), mock.rate)
    before, after = ([mock.column(c, len(eeg)) for c in side.values()] for side in (mock.before, mock.after))
    samples = np.column_stack([*before, (eeg.astype(float) + mock.offset) * mock.scale, *after])
    labels = [*mock.before, *mock.channels, *mock.after] if mock.labels else samples.shape[1]
    serial = unique()
    source = outlet(mock.name, mock.type, labels, mock.rate, format=mock.format, source_id=serial)
    _motion = outlet(mock.name, "ACC", ["X", "Y", "Z"], 52, source_id=serial)  # as the Muse has, under the same name
    task = mock.marker_stream is not None and marker_outlet(serial, **mock.marker_stream)
    session = Session.open(client, {"lsl": mock.name, "source_id": serial}, serial if task else None, rig=mock.rig)

    start, eeg_start = pylsl.local_clock(), time.time() if mock.unix else None
    for number, (onset, code) in enumerate(zip(ONSETS, CODES, strict=True) if task else ()):
        for delay, values in mock.markers(code, number):
            task.push_sample(values, start + onset + delay)
    time.sleep(0.3)  # or half a minute of EEG could overtake them
    for at in range(0, len(samples), mock.chunk):
        chunk = samples[at : at + mock.chunk]
        source.push_chunk(chunk, (eeg_start or start) + (at + len(chunk) - 1) / mock.rate)

    trials, told = session.finish()
    assert session.state.channels == mock.channels
    assert set(told) & {"clock", "unit", "gap", "bad_signal", "trigger_smeared"} == set(mock.told)
    for trial, clean in zip(trials, clean_trials(client, eeg, mock.channels, mock.rate), strict=True):
        assert (trial.status, trial.onset, trial.reward) == ("ok", clean.onset, clean.reward)
        assert trial.valence.p_positive == pytest.approx(clean.valence.p_positive, abs=0.01)
