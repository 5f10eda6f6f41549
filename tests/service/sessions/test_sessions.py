"""What a user does with a session, through a real server."""

import csv
import io
import json
import zipfile

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from support.sender import INGEST, Experiment, eeg_message, marker_message, same_trials
from support.server import until
from support.signals import MAP, NAMES, START, codes, of_type

FEEDBACK = {"event": "feedback", "reward": 1}


def played(server, trials=12, **request):
    id = Experiment(trials).play(server, server.open(**INGEST | request))
    server.act(id, "stop")
    return id


def test_a_subscriber_resumes_from_any_seq_with_no_gap_or_repeat(server):
    experiment, id = Experiment(200), server.open(**INGEST)
    experiment.play(server, id, 150)
    heard = server.events(id, trials=3)
    heard += server.events(id, trials=140, after=heard[-1]["seq"])
    with server.socket(id, f"events?after={heard[-1]['seq']}") as socket:
        experiment.play(server, id)
        server.act(id, "stop")
        heard += map(json.loads, socket)

    assert [event["seq"] for event in heard] == list(range(1, server.state(id)["seq"] + 1))
    assert heard == server.events(id)
    assert [trial["trial"] for trial in of_type(heard, "trial")] == list(range(1, 201))
    assert len(of_type(heard, "early")) == 200
    assert codes(heard)[-1] == "ended"


def test_a_pause_rejects_trials_and_decoding_again_agrees(server):
    experiment, id = Experiment(9), server.open(**INGEST)
    for trials, action in ((3, "pause"), (6, "resume"), (9, "stop")):
        experiment.play(server, id, trials)
        server.act(id, action)

    trials = server.trials(id)
    assert [trial["reason"] for trial in trials] == [None] * 3 + ["the session was paused"] * 3 + [None] * 3
    again = server.act(id, "decode")
    same_trials(of_type(server.events(again["id"]), "trial"), trials)


def test_a_corrected_map_holds_from_then_on_and_decoding_again_leaves_the_original(server):
    experiment, id = Experiment(8), server.open(**INGEST | {"marker_map": {}})
    with server.socket(id, "ingest") as socket:
        experiment.send(socket, 0, 5 * 250 + 125)
        until(lambda: sum(server.state(id)["labels"].values()) == 12)
        assert "11" in server.state(id)["unmapped"]
        server.call("PUT", f"/v1/sessions/{id}/marker_map", MAP)
        experiment.send(socket, 5 * 250 + 125, len(experiment.eeg))
        until(lambda: server.state(id)["trials"] == 4)
    server.act(id, "stop")
    original = server.events(id)

    again = server.act(id, "decode")
    assert again["parent"] == id
    assert [trial["onset"] for trial in of_type(server.events(again["id"]), "trial")] == list(experiment.onsets)
    assert server.events(id) == original
    assert "unknown_marker" in codes(original)


def test_a_stopped_session_goes_on_with_its_learner_and_numbering(server):
    experiment, id = Experiment(20), server.open(**INGEST)
    experiment.play(server, id, 10)
    server.act(id, "stop")
    assert server.act(id, "continue")["runs"] == 2
    experiment.play(server, id)
    server.act(id, "stop")

    trials, unbroken = server.trials(id), server.trials(played(server, 20))
    assert [trial["learner"] for trial in trials] == [trial["learner"] for trial in unbroken]
    assert [(trial["trial"], trial["run"]) for trial in trials] == [(n + 1, 1 + n // 10) for n in range(20)]
    files = zipfile.ZipFile(io.BytesIO(server.api.get(f"/v1/sessions/{id}/recording").content))
    assert files.namelist() == ["run-01.xdf", "run-02.xdf"]
    assert files.testzip() is None


def test_deleting_leaves_no_trace_on_disk(server):
    id = server.open(**INGEST, participant="Zebedee-4711")
    Experiment(5).play(server, id)
    server.act(id, "notes", {"text": "sneezed-4711"})
    assert "Stop it first" in server.refusal(409, "DELETE", f"/v1/sessions/{id}")
    server.act(id, "stop")
    assert "sneezed-4711" in [event["message"] for event in server.call("GET", f"/v1/sessions/{id}/log")]

    server.call("DELETE", f"/v1/sessions/{id}")

    server.refusal(404, "GET", f"/v1/sessions/{id}")
    assert not list(server.data.rglob(f"*{id}*"))
    assert not [path for path in server.data.glob("rewp.sqlite*") if b"-4711" in path.read_bytes()]


def test_text_in_the_table_of_trials_cannot_become_a_formula(server):
    id = server.open(participant="=1+1", loop="behaviour")
    marker = FEEDBACK | {"reward": -1, "stimulus": "@SUM(A1)", "options": ["+a", "-b"], "choice": "-b", "id": "\t=x"}
    server.act(id, "markers", {"marker": marker})
    until(lambda: server.trials(id))
    server.act(id, "stop")

    (row,) = csv.DictReader(io.StringIO(server.api.get(f"/v1/sessions/{id}/trials.csv").text))

    assert [row[name][0] for name in ("participant", "stimulus", "options", "choice", "id")] == ["'"] * 5
    assert float(row["reward"]) == -1


def test_averages_and_traces_show_the_signal(server):
    id = Experiment(40).play(server, server.open(**INGEST))
    with server.socket(id, "traces?first=1&count=2") as socket:
        traces = json.loads(socket.recv())
    live = server.call("GET", f"/v1/sessions/{id}/averages?channel=FCz")
    server.act(id, "stop")

    assert (traces["channels"], len(traces["sd"]), len(traces["samples"][0])) == (NAMES[1:3], 8, 1000)
    assert "feedback 1" in [caption for _, caption in traces["markers"]]
    difference = [win - loss for win, loss in zip(live["win"][0], live["loss"][0], strict=True)]
    assert live["times"][difference.index(max(difference))] == pytest.approx(0.3, abs=0.03)
    assert server.call("GET", f"/v1/sessions/{id}/averages?channel=FCz") == live


def test_a_late_marker_is_decoded_from_history_and_reported(server):
    experiment, id = Experiment(1), server.open(**INGEST)
    with server.socket(id, "ingest") as socket:
        socket.send(eeg_message(experiment.eeg, 0))
        until(lambda: server.state(id)["health"]["seconds"] == 3)
        for marker in experiment.markers:
            socket.send(marker_message(marker))
        events = server.events(id, trials=1)
    server.act(id, "stop")
    assert codes(events) == ["started", "late_marker"]
    same_trials(events[-1:], server.trials(played(server, 1)))


def test_a_marker_sent_again_under_its_key_counts_once(server):
    id = server.open(loop="behaviour")
    for key in "aab":
        server.act(id, "markers", {"marker": FEEDBACK, "key": key})
    assert server.act(id, "stop")["trials"] == 2


def test_metrics_count_trials_and_name_nobody(server):
    def decoded():
        families = text_string_to_metric_families(server.api.get("/metrics").text)
        return sum(s.value for family in families for s in family.samples if s.name == "rewp_trials_total")

    before = decoded()
    id = played(server, 5, participant="Private Name")
    assert decoded() - before == 5
    assert "Private Name" not in server.api.get("/metrics").text + server.log()
    assert f"Session {id}" in server.log()


@pytest.mark.parametrize(
    ("request_", "status", "says"),
    [
        ({}, 422, "give `eeg`"),
        ({"eeg": "NAME"}, 422, "one of the fields lsl"),
        (INGEST | {"modle": "x"}, 422, "modle"),
        (INGEST | {"model": "nope"}, 404, "no model 'nope'"),
        (INGEST | {"rig": "nope"}, 400, "nope"),
        (INGEST | {"marker_map": {"1": {"event": "fedback"}}}, 422, "'feedback'"),
        (INGEST | {"marker_map": {"S 1": FEEDBACK, "S  1": {"event": "block"}}}, 400, "two meanings"),
        (INGEST | {"markers": {"channel": "Trig9"}}, 400, "Trig9"),
        ({"eeg": {"recording": "../../etc"}}, 404, "no recording"),
        ({"eeg": {"lsl": "no-such-stream"}}, 400, 'no LSL stream "no-such-stream"'),
    ],
)
def test_a_bad_request_is_told_why_and_leaves_nothing_behind(server, request_, status, says):
    before = set(server.data.glob("sessions/*"))
    assert says in server.refusal(status, "POST", "/v1/sessions", request_)
    assert set(server.data.glob("sessions/*")) == before


def test_bad_json_a_bad_model_and_a_model_for_other_channels_are_named(server, simulated):
    assert "not valid JSON" in server.refusal(400, "POST", "/v1/sessions", content=b'{"eeg": ')
    assert "model" in server.refusal(400, "POST", "/v1/models", content=b"not one")
    other = {"eeg": {"ingest": {"rate": 250, "channels": ["E1", "E2"]}}}
    assert "Cz" in server.refusal(
        400, "POST", "/v1/sessions", other | {"model": server.add_model(simulated / "model.rewp")}
    )


def test_bad_messages_are_answered_and_the_session_goes_on(server):
    experiment, id = Experiment(3), server.open(**INGEST)
    with server.socket(id, "ingest") as socket:
        socket.recv()
        for message, says in ((b"123", "no EEG message"), ("{", "neither"), (eeg_message([[1.0]], 0), "8 channels")):
            socket.send(message)
            assert says in json.loads(socket.recv())["detail"]
    server.act(id, "markers", {"marker": '{"event": "feedb', "stamp": START + 1})
    experiment.play(server, id)
    server.act(id, "stop")

    events = server.events(id)
    assert "bad_marker" in codes(events)
    assert [trial["status"] for trial in of_type(events, "trial")] == ["ok"] * 3


@pytest.mark.parametrize("route", ["events", "ingest", "traces"])
def test_a_websocket_to_no_session_is_closed_with_the_reason(server, route):
    with server.socket("nope", route) as socket, pytest.raises(ConnectionClosed) as closed:
        socket.recv()
    assert closed.value.rcvd.code == 4404
    assert "no session" in closed.value.rcvd.reason
