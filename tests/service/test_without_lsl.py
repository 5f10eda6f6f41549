"""A service on a machine where liblsl does not load. Pushed EEG and all kinds of marker work there as anywhere."""

import io
import json
import os
import struct
import time

import numpy as np
import pandas as pd
import pytest

from rewp.schema.limits import MAX_OPTIONS
from support.command import rewp
from support.sender import INGEST, RATE, eeg_message
from support.server import Server, until
from support.signals import START, noise


@pytest.fixture(scope="module")
def no_liblsl(tmp_path_factory):
    library = tmp_path_factory.mktemp("lib") / "liblsl.so"
    library.write_bytes(b"for another processor")
    return {"PYLSL_LIB": str(library)}


@pytest.fixture(scope="module")
def server(tmp_path_factory, no_liblsl):
    with Server(tmp_path_factory.mktemp("no-lsl") / "data", env=no_liblsl) as running:
        yield running


def send(server, id, *markers):
    server.act(id, "markers", [{"marker": fields, "stamp": START + onset} for onset, fields in markers])


def test_each_use_of_lsl_is_refused_with_the_remedy(server, no_liblsl):
    requests = [
        {"eeg": {"lsl": "amp"}},
        {"loop": "behaviour", "markers": {"lsl": "task"}},
        INGEST | {"lsl_out": "results"},
    ]
    messages = [server.refusal(400, "POST", "/v1/sessions", request) for request in requests]
    messages.append(server.refusal(400, "GET", "/v1/streams"))
    messages.append(rewp("streams", check=False, env=os.environ | no_liblsl).stderr)
    assert ["PYLSL_LIB" in message for message in messages] == [True] * 5


def test_a_marker_stream_that_would_never_be_read_is_refused(server):
    assert "rewp bridge" in server.refusal(400, "POST", "/v1/sessions", INGEST | {"markers": {"lsl": "task"}})


def test_late_outcomes_stages_and_metadata_reach_subscribers_and_tables(server):
    id = server.open(**INGEST)
    options = [f"{number:0200}" for number in range(MAX_OPTIONS)]
    send(
        server,
        id,
        (1.0, {"event": "choice", "choice": "left"}),
        (1.5, {"event": "choice", "choice": "up"}),
        (2.0, {"event": "feedback", "id": "a", "metadata": {"colour": "red", "block": "practice"}}),
        (3.0, {"event": "feedback", "options": options, "position": 7, "reward": 0, "valence": 1}),
        (3.5, {"event": "outcome", "id": "a", "reward": 1, "metadata": {"paid": 0.5}}),
    )
    with server.socket(id, "ingest") as socket:
        socket.send(eeg_message(noise(5), 0))
        until(lambda: [trial["reward"] for trial in server.trials(id)] == [1, 0])
    server.act(id, "stop")

    events = [event for event in server.events(id) if event["type"] in ("trial", "outcome")]
    assert [(event["trial"], event["reward"]) for event in events] == [(1, None), (2, 0), (1, 1)]
    assert [stage["choice"] for stage in events[0]["stages"]] == ["left", "up"]
    table = pd.read_csv(io.StringIO(server.api.get(f"/v1/sessions/{id}/trials.csv").text), dtype={"choice": str})
    assert table.loc[0, ["reward", "colour", "paid", "metadata_block"]].tolist() == [1, "red", 0.5, "practice"]
    assert (table["status"].tolist(), table["choice"][1]) == (["ok", "ok"], options[7])


def test_all_257_channels_of_an_egi_net_are_taken(server):
    eeg = noise(3, channels=257)
    eeg[:, -1] = 0  # The last is the reference.
    id = server.open(eeg={"ingest": {"rate": RATE, "channels": [*(f"E{n}" for n in range(1, 257)), "Cz"]}})
    send(server, id, (2, {"event": "feedback"}))
    with server.socket(id, "ingest") as socket:
        socket.send(eeg_message(eeg, 0))
        (trial,) = server.events(id, 1)[-1:]
    assert (trial["status"], trial["interpolated"]) == ("ok", ["Cz"])


def test_after_the_stamps_step_back_a_trial_has_its_own_eeg_or_is_rejected(server):
    id, eeg = server.open(**INGEST), noise(6)
    with server.socket(id, "ingest") as socket:
        began = time.perf_counter()
        for first in range(0, len(eeg), 10):
            stamps = START + (first + np.arange(10)) / RATE - 2 * (first >= 3 * RATE)
            time.sleep(max(0, began + (first + 10) / RATE - time.perf_counter()))  # An amplifier's pace.
            socket.send(struct.pack("<Q", first) + stamps.tobytes() + eeg[first : first + 10].tobytes())
            if first in (2 * RATE, 5 * RATE):
                socket.send(json.dumps({"type": "marker", "marker": "31", "stamp": START + first / RATE}))
        socket.send(json.dumps({"type": "ping", "sent": 0}))
        until(lambda: json.loads(socket.recv())["type"] == "pong")
    server.act(id, "stop")
    before, after = server.trials(id)
    assert (before["status"], before["sample"]) == ("ok", 2 * RATE)
    # On a loaded machine the arrivals may be too uneven to prove the step.
    assert after["sample"] == 5 * RATE if after["status"] == "ok" else after["reason"]
