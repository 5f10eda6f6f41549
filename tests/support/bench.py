"""A short experiment, sent to a real server by mock outlets, and the same sent cleanly to compare with."""

from dataclasses import dataclass

import numpy as np
import pytest

from rewp.clients import Client
from support.amplifier import CAP, noise
from support.server import Server, until

SECONDS = 30
ONSETS = np.arange(4.0, SECONDS - 2, 2)
CODES = [31, 30] * (len(ONSETS) // 2)
MARKER_MAP = {
    label: {"event": "feedback", "reward": reward}
    for reward, labels in enumerate([("30", "S 30", "loss"), ("31", "S 31", "win")])
    for label in labels
}


def served(tmp_path_factory):
    """For a fixture: a client of a server of its own."""
    with Server(tmp_path_factory.mktemp("bench") / "data") as server, Client(server.url) as client:
        client.url = server.url
        yield client


def experiment(channels=8, rate=250):
    """EEG in which each win is followed by a positive wave, strongest in the second channel."""
    eeg, times = noise(SECONDS, channels, rate), np.arange(round(SECONDS * rate)) / rate
    for onset in ONSETS[np.equal(CODES, 31)]:
        eeg[:, 1] += 15 * np.exp(-(((times - onset - 0.3) / 0.05) ** 2))
    return eeg


@dataclass
class Session:
    client: Client
    id: str

    @classmethod
    def open(cls, client, eeg, markers=None, **request):
        streams = {"eeg": eeg, "markers": markers}
        streams = {key: {"lsl": value} if isinstance(value, str) else value for key, value in streams.items()}
        return cls(client, client.open(**streams | {"marker_map": MARKER_MAP} | request).id)

    @property
    def state(self):
        return self.client.state(self.id)

    def wait_for(self, code):
        """The first `status` event with this code."""
        return next(event for event in self.client.events(self.id) if event.type == "status" and event.code == code)

    def finish(self, trials=None):
        """Wait for the trials and stop. Returns them in the order of their stamps, and each status code's messages."""
        trials = len(ONSETS) if trials is None else trials
        until(lambda: self.state.trials >= trials)
        self.last_health = self.state.health
        self.client.stop(self.id)
        events, told = list(self.client.events(self.id)), {}
        for event in events:
            if event.type == "status":
                told[event.code] = f"{told.get(event.code, '')} {event.message}"
        found = [event for event in events if event.type == "trial"]
        assert len(found) == trials
        return sorted(found, key=lambda trial: trial.trial), told


def clean_trials(client, eeg, channels=CAP, rate=250):
    """What the service makes of the experiment when nothing is wrong."""
    rig = {"unit": "uV", "kinds": dict.fromkeys(channels, "eeg")}
    session = Session.open(client, {"ingest": {"rate": rate, "channels": channels}}, rig=rig)
    with client.sender(session.id, clock=lambda: 0.0) as sender:
        for onset, code in zip(ONSETS, CODES, strict=True):
            sender.mark(str(code), stamp=onset)
        sender.push(eeg, np.arange(len(eeg)) / rate)
    trials, _ = session.finish()
    assert [(trial.status, trial.onset) for trial in trials] == [("ok", pytest.approx(onset)) for onset in ONSETS]
    return trials
