"""Sessions fed over the ingest websocket, by the protocol alone."""

import json
import struct

import numpy as np
import pytest

from support.server import until
from support.signals import MAP, NAMES, START, noise, task_markers

RATE = 250
INGEST = {"eeg": {"ingest": {"rate": RATE, "channels": NAMES}}, "marker_map": MAP, "rig": {"unit": "uV"}}


def eeg_message(eeg, first, rate=RATE):
    stamps = START + (first + np.arange(len(eeg))) / rate
    return struct.pack("<Q", first) + stamps.tobytes() + np.asarray(eeg, "<f4").tobytes()


def marker_message(marker):
    return json.dumps({"type": "marker", "marker": marker.label, "stamp": marker.stamp, "key": f"{marker.stamp}"})


class Experiment:
    """A trial each second, from 2 s on. Wins are followed by a positive wave at FCz."""

    def __init__(self, trials, seed=0):
        self.onsets = 2.0 + np.arange(trials)
        self.markers = task_markers(self.onsets, seed)
        self.eeg = noise(trials + 2, seed=seed)
        times = np.arange(len(self.eeg)) / RATE
        for marker in self.markers:
            if marker.label == "31":
                self.eeg[:, 1] += 20 * np.exp(-(((times - (marker.stamp - START) - 0.3) / 0.05) ** 2))

    def send(self, socket, start, stop):
        """The samples from `start` to `stop`, after the markers among them."""
        for marker in self.markers:
            if start <= (marker.stamp - START) * RATE < stop:
                socket.send(marker_message(marker))
        socket.send(eeg_message(self.eeg[start:stop], start))

    def play(self, server, id, trials=None):
        """Go on from where the session stands, until that many trials are decoded."""
        trials = trials or len(self.onsets)
        with server.socket(id, "ingest") as socket:
            self.send(socket, json.loads(socket.recv())["samples"], round((trials + 1.5) * RATE))
            until(lambda: server.state(id)["trials"] >= trials)
        return id


def same_trials(found, expected, ignore=(), tolerance=1e-6):
    """Asserts that two lists of `trial` events agree in all but the named fields and `seq`."""
    assert len(found) == len(expected) > 0
    for one, other in zip(found, expected, strict=True):
        one, other = (dict(_leaves(trial, ("seq", *ignore))) for trial in (one, other))
        assert one == pytest.approx(other, abs=tolerance)


def _leaves(value, ignore, path=""):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ignore:
            yield from _leaves(inner, ignore, f"{path}/{key}")
