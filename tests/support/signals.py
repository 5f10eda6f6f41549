"""Made-up EEG with a known answer, and an engine to feed it to."""

import json

import numpy as np
from scipy import signal

from rewp.decoders.decoder import Decoder
from rewp.engine.engine import Engine
from rewp.engine.marker import Marker
from rewp.learning.participant import ParticipantModel
from rewp.schema.markers import MarkerFields

NAMES = ["Fz", "FCz", "Cz", "Pz", "C3", "C4", "TP9", "TP10"]
MAP = {
    "11": {"event": "trial", "options": ["A", "B"]},
    "20": {"event": "choice", "position": 0},
    "21": {"event": "choice", "position": 1},
    "30": {"event": "feedback", "reward": 0},
    "31": {"event": "feedback", "reward": 1},
}
START = 1000.0


def noise(seconds, rate=250, channels=8, seed=0):
    white = np.random.default_rng(seed).normal(size=(round(seconds * rate), channels))
    eeg = signal.lfilter([1], [1, -np.exp(-25 / rate)], white, axis=0)
    return (8 * eeg / eeg.std()).astype(np.float32)


def regular(eeg, rate=250):
    return START + np.arange(len(eeg)) / rate


def task_markers(onsets, seed=0, start=START):
    """A trial, a choice and a feedback for each onset."""
    draws = np.random.default_rng(seed).integers(2, size=(len(onsets), 2))
    return [
        Marker(label, start + onset - lead)
        for onset, (side, win) in zip(onsets, draws, strict=True)
        for label, lead in (("11", 0.3), (f"2{side}", 0.16), (f"3{win}", 0))
    ]


def write_map(path):
    tables = (
        f'[markers."{label}"]\n' + "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())
        for label, fields in MAP.items()
    )
    path.write_text("".join(tables), encoding="utf-8")
    return path


def make_engine(rate=250, channels=NAMES, marker_map=MAP, decode=True, **options):
    fields = {label: MarkerFields(**meaning) for label, meaning in marker_map.items()}
    decoder = Decoder(channels) if decode else None
    return Engine(rate, channels, fields, decoder=decoder, participant=ParticipantModel(rewards=[0, 1]), **options)


def drive(engine, eeg, stamps, markers, sizes=(250,), lateness=0.0):
    """All events, as dicts. A marker is given once the EEG is `lateness` past it."""
    events, waiting, at, turn = [], list(markers), 0, 0
    while at < len(eeg):
        stop = at + sizes[turn % len(sizes)]
        reached = START + min(stop, len(eeg)) / engine.signal.rate
        due = [marker for marker in waiting if not marker.stamp + lateness > reached]
        waiting = [marker for marker in waiting if marker.stamp + lateness > reached]
        engine.receive(eeg[at:stop], stamps[at:stop], due)
        events += engine.events()
        at, turn = stop, turn + 1
    engine.receive(eeg[:0], stamps[:0], waiting)
    engine.end_run()
    return [event.model_dump() for event in [*events, *engine.events()]]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def codes(events):
    return [event["code"] for event in of_type(events, "status")]
