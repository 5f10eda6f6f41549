"""Whatever an experimenter does to a session, and whenever the service dies, each feedback gives one whole trial."""

import csv
import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from websockets.exceptions import ConnectionClosed

from support import heads
from support.sender import INGEST, RATE, eeg_message, same_trials
from support.server import Server
from support.signals import NAMES, START, noise, of_type

EEG = noise(400)


def marker_map(swapped):
    return {label: {"event": "feedback", "reward": int((label == "up") != swapped)} for label in ("up", "down")}


def script():
    """Each marker's time, the number of its trial, and its event."""
    for trial in range(390):
        for lead, event in ((0.4, "trial"), (0.2, "choice"), (0, "feedback")):
            yield 2 + trial - lead, trial, event


def expected(trial):
    options = [f"a{trial}", f"b{trial}"]
    return {
        "id": trial,
        "stimulus": f"s{trial}",
        "options": options,
        "choice": options[trial % 2],
        "reward": trial % 3 // 2,
    }


class Experimenter(RuleBasedStateMachine):
    def __init__(self, server, models, counts):
        super().__init__()
        self.server, self.models, self.counts = server, models, counts
        self.id = server.open(**INGEST | {"marker_map": marker_map(False)})
        self.status, self.swapped, self.killed = "running", False, False
        self.script, self.marked_until, self.samples = script(), 0, 0
        self.acknowledged, self.heard = [], []

    def teardown(self):
        if self.status == "interrupted":
            self.go_on()
        if self.status == "running":
            self.stop()
        self.all_agree()
        self.decode_again()

    running = precondition(lambda self: self.status == "running")

    @running
    @rule(count=st.integers(1, 7))
    def mark(self, count):
        for self.marked_until, trial, event in (next(self.script) for _ in range(count)):
            truth = expected(trial)
            marker = {
                "trial": {"event": "trial", **{name: truth[name] for name in ("id", "stimulus", "options")}},
                "choice": {"event": "choice", "position": trial % 2},
                "feedback": "up" if bool(truth["reward"]) != self.swapped else "down",
            }[event]
            sent = {"marker": marker, "stamp": START + self.marked_until, "key": f"{trial} {event}"}
            self.server.act(self.id, "markers", sent)
            self.acknowledged += [truth] if event == "feedback" else []

    @running
    @rule(ahead=st.floats(-1, 1.5))
    def push(self, ahead):
        """Send the EEG up to about the last marker, beginning with whatever the service has lost."""
        self.samples = max(self.samples, round((self.marked_until + ahead) * RATE))
        with self.server.socket(self.id, "ingest") as socket:
            first = json.loads(socket.recv())["samples"]
            socket.send(eeg_message(EEG[first : self.samples], first))
            socket.send(json.dumps({"type": "ping", "sent": 0}))
            assert json.loads(socket.recv())["samples"] == self.samples

    @running
    @rule(count=st.integers(3, 12), ahead=st.floats(-0.3, 0.6))
    def play(self, count, ahead):
        self.mark(count)
        self.push(ahead)

    @running
    @rule(action=st.sampled_from(["pause", "resume"]))
    def pause(self, action):
        self.server.act(self.id, action)

    @rule()
    def change_map(self):
        self.swapped = not self.swapped
        self.server.call("PUT", f"/v1/sessions/{self.id}/marker_map", marker_map(self.swapped))

    @running
    @rule(which=st.integers(0, 1), adapt=st.booleans())
    def switch_model(self, which, adapt):
        self.server.act(self.id, "model", {"model": self.models[which], "adapt": adapt})

    @running
    @rule()
    def stop(self):
        self.status = self.server.act(self.id, "stop")["status"]
        assert self.status == "stopped"

    @precondition(lambda self: self.status == "running" and self.acknowledged and not self.killed)
    @rule()
    def kill(self):
        self.killed = True  # Once for each example, since a restart takes seconds.
        self.counts["kills"] += 1
        with self.server.socket(self.id, f"events?after={self.heard[-1]['seq']}") as socket, suppress(ConnectionClosed):
            self.play(4, 0.1)
            self.server.kill()
            for message in socket:
                self.heard.append(json.loads(message))
        self.server.start()
        self.status = self.server.state(self.id)["status"]
        assert self.status == "interrupted"

    @precondition(lambda self: self.status != "running")
    @rule()
    def go_on(self):
        self.status = self.server.act(self.id, "continue")["status"]
        self.push(-1)

    @precondition(lambda self: self.status == "stopped" and self.acknowledged)
    @rule()
    def decode_again(self):
        if self.acknowledged:
            again = self.server.act(self.id, "decode")["id"]
            self.server.events(again)
            # A trial whose last EEG was lost in a crash, and sent again, belongs to the next run in the recording.
            same_trials(self.server.trials(again), self.server.trials(self.id), ignore=["run", "onset", "sample"])
            self.counts["decoded"] += sum(trial["status"] == "ok" for trial in self.server.trials(again))

    @invariant()
    def all_agree(self):
        self.what_was_sent_is_what_is_stored()
        self.each_feedback_has_one_whole_trial()

    def what_was_sent_is_what_is_stored(self):
        latest = self.server.state(self.id)["seq"]
        with self.server.socket(self.id, f"events?after={self.heard[-1]['seq'] if self.heard else 0}") as socket:
            while not self.heard or self.heard[-1]["seq"] < latest:
                self.heard.append(json.loads(socket.recv(30)))
        assert [event["seq"] for event in self.heard] == list(range(1, len(self.heard) + 1))
        if self.status != "running":
            assert self.server.events(self.id) == self.heard

    def each_feedback_has_one_whole_trial(self):
        trials = sorted(of_type(self.heard, "trial"), key=lambda trial: trial["trial"])
        assert len({trial["id"] for trial in trials}) == len(trials)
        assert all({name: trial[name] for name in expected(0)} == expected(trial["id"]) for trial in trials)
        if self.status == "stopped":
            assert [(trial["trial"], trial["id"]) for trial in trials] == [
                (number, truth["id"]) for number, truth in enumerate(self.acknowledged, 1)
            ]
            rows = list(csv.DictReader(io.StringIO(self.server.api.get(f"/v1/sessions/{self.id}/trials.csv").text)))
            assert [(row["choice"], row["status"]) for row in rows] == [(t["choice"], t["status"]) for t in trials]
            np.testing.assert_allclose(
                [float(row["valence_p_positive"] or "nan") for row in rows],
                [trial["valence"]["p_positive"] if trial["valence"] else np.nan for trial in trials],
            )


@pytest.mark.timeout(600)
def test_random_sequences_of_actions(tmp_path):
    counts = {"kills": 0, "decoded": 0}
    with Server(tmp_path / "data") as server:
        files = [heads.fit(heads.trials(80, channels=NAMES, effect=effect), NAMES).to_bytes() for effect in (6, 12)]
        models = [server.api.post("/v1/models", content=file).json()["id"] for file in files]
        options = settings(
            max_examples=8, stateful_step_count=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        run_state_machine_as_test(lambda: Experimenter(server, models, counts), settings=options)
    assert counts["kills"]
    assert counts["decoded"] > 10
