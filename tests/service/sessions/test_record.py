"""A session's record stays true through changes of its model and map, stops, crashes and damaged files."""

import csv
import io
import json
import time

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from support import heads
from support.command import decode
from support.sender import INGEST, RATE, Experiment, eeg_message, marker_message, same_trials
from support.server import until
from support.signals import MAP, NAMES, START, codes, of_type, write_map

SWAPPED = MAP | {"30": MAP["31"], "31": MAP["30"]}
POSITION = ["run", "onset", "sample"]


@pytest.fixture
def model(server):
    file = heads.fit(heads.trials(80, channels=NAMES, effect=12), NAMES).to_bytes()
    return server.api.post("/v1/models", content=file).json()["id"]


def put_map(server, id, marker_map, correction=False):
    return server.call("PUT", f"/v1/sessions/{id}/marker_map", marker_map, params={"correction": correction})


def decoded_again(server, id, **changes):
    return of_type(server.events(server.act(id, "decode", changes)["id"]), "trial")


def rewards(trials):
    return [trial["reward"] for trial in trials]


def wins(experiment):
    return [int(marker.label == "31") for marker in experiment.markers if marker.label in ("30", "31")]


def auc(trials, truth):
    pairs = [
        (won, trial["valence"]["p_positive"]) for trial, won in zip(trials, truth, strict=True) if trial["valence"]
    ]
    return roc_auc_score(*zip(*pairs, strict=True))


def table(server, id, name="trials.csv"):
    return list(csv.DictReader(io.StringIO(server.api.get(f"/v1/sessions/{id}/{name}").text)))


def test_a_model_is_switched_in_the_middle_of_a_trial_at_no_cost(server, model):
    experiment, id = Experiment(6), server.open(**INGEST)
    middle = round(4.3 * RATE)
    with server.socket(id, "ingest") as socket:
        experiment.send(socket, 0, middle)
        until(lambda: server.state(id)["health"]["seconds"] == middle / RATE)
        assert "no model" in server.refusal(404, "POST", f"/v1/sessions/{id}/model", {"model": "deleted"})
        state = server.act(id, "model", {"model": model})
        assert (state["status"], state["runs"], state["request"]["model"]) == ("running", 1, model)
    experiment.play(server, id)
    server.act(id, "stop")

    trials = server.trials(id)
    assert [(trial["status"], trial["weak"]) for trial in trials] == [("ok", True)] * 3 + [("ok", False)] * 3
    assert [row["model"] for row in table(server, id)] == [""] * 3 + [model] * 3
    same_trials(decoded_again(server, id), trials)


@pytest.mark.parametrize("cut", [3.7, 3.95])
def test_a_trial_that_straddles_a_stop_keeps_its_markers_and_its_eeg(server, cut):
    experiment, id = Experiment(4), server.open(**INGEST)
    with server.socket(id, "ingest") as socket:
        experiment.send(socket, 0, round(cut * RATE))
        until(lambda: server.state(id)["health"]["seconds"] > cut - 0.01)
    server.act(id, "stop")
    server.act(id, "continue")
    experiment.play(server, id)
    server.act(id, "stop")
    unbroken = Experiment(4).play(server, server.open(**INGEST))
    server.act(unbroken, "stop")

    same_trials(server.trials(id), server.trials(unbroken), ignore=POSITION)
    assert server.trials(id)[2]["onset"] == pytest.approx(4 - round(cut * RATE) / RATE)
    same_trials(decoded_again(server, id), server.trials(id))


def test_every_reader_honours_when_the_map_changed(server, tmp_path):
    experiment, id = Experiment(60), server.open(**INGEST)
    truth = wins(experiment)
    swap = {"30": "31", "31": "30"}
    experiment.markers = [
        type(marker)(swap.get(marker.label, marker.label), marker.stamp) if marker.stamp > START + 31.5 else marker
        for marker in experiment.markers
    ]
    experiment.play(server, id, 30)
    put_map(server, id, SWAPPED)
    experiment.play(server, id)
    server.act(id, "stop")

    assert rewards(server.trials(id)) == truth
    same_trials(decoded_again(server, id), server.trials(id))
    (tmp_path / "run.xdf").write_bytes(server.api.get(f"/v1/sessions/{id}/recording").content)
    assert rewards(decode(tmp_path / "run.xdf", "--markers", write_map(tmp_path / "first.toml"))) == truth
    calibration = server.finished("calibrations", server.call("POST", "/v1/calibrations", {"sessions": [id]}))
    assert calibration["quality"]["valence"]["auc"] > 0.8
    assert rewards(decoded_again(server, id, marker_map=MAP)) == wins(experiment)
    assert "'30', '31'" in next(row["message"] for row in table(server, id, "log.csv") if row["code"] == "map_changed")


@pytest.mark.parametrize("stopped", [False, True])
def test_after_a_correction_the_session_is_as_if_the_map_had_been_right(server, stopped):
    experiment, id = Experiment(60), server.open(**INGEST | {"marker_map": SWAPPED})
    experiment.play(server, id, 40)
    sent = server.trials(id)
    if stopped:
        server.act(id, "stop")
    put_map(server, id, MAP, correction=True)
    if stopped:
        server.act(id, "continue")
    experiment.play(server, id)
    server.act(id, "stop")
    right = Experiment(60).play(server, server.open(**INGEST))
    server.act(right, "stop")

    trials = server.trials(id)
    assert trials[:40] == sent
    same_trials(trials[40:], server.trials(right)[40:], ignore=POSITION)
    assert auc(trials[40:], wins(experiment)[40:]) > 0.8
    same_trials(decoded_again(server, id), server.trials(right), ignore=POSITION)
    assert {"map_corrected", "relearned"} <= set(codes(server.events(id)))


def test_labels_mapped_late_give_no_trial_twice_whatever_their_clock(server):
    def feedback(count):
        for _ in range(count):
            server.act(id, "markers", {"marker": "31", "stamp": time.time() + 10 * next(seconds)})

    id, seconds = server.open(loop="behaviour"), iter(range(100))
    feedback(4)
    put_map(server, id, MAP)
    feedback(6)
    for correction in (False, True):
        server.act(id, "stop")
        put_map(server, id, MAP, correction)
        server.act(id, "continue")
    feedback(1)
    server.act(id, "stop")
    trials = server.trials(id)
    assert [trial["trial"] for trial in trials] == list(range(1, 8))
    assert len({trial["stamp"] for trial in trials}) == 7


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:9000])]
)
def test_a_damaged_recording_is_named_and_nothing_is_deleted(server, damage):
    id = Experiment(12).play(server, server.open(**INGEST))
    server.act(id, "stop")
    folder = server.data / "sessions" / id
    whole, last_model = (folder / "run-01.xdf").read_bytes(), (folder / "last.rewp").read_bytes()
    damage(folder / "run-01.xdf")

    for action in ("continue", "decode"):
        assert "run-01.xdf" in server.refusal(409, "POST", f"/v1/sessions/{id}/{action}")
    assert (server.state(id)["runs"], (folder / "last.rewp").read_bytes()) == (1, last_model)
    (folder / "run-01.xdf").write_bytes(whole)
    assert server.act(id, "continue")["runs"] == 2
    server.act(id, "stop")


def test_notes_the_date_and_lost_seconds_outlast_continuing_and_decoding_again(server):
    experiment, id = Experiment(8), server.open(**INGEST)
    with server.socket(id, "ingest") as socket:
        socket.send(eeg_message(experiment.eeg[: 3 * RATE], 0))
        socket.send(eeg_message(experiment.eeg[5 * RATE :], 5 * RATE))
        until(lambda: server.state(id)["health"]["lost_seconds"])
    server.act(id, "notes", {"text": "sneezed"})
    server.act(id, "stop")
    assert server.act(id, "continue")["health"]["lost_seconds"] == pytest.approx(2, abs=0.01)
    with server.socket(id, "ingest") as socket:
        assert json.loads(socket.recv())["samples"] == len(experiment.eeg)
    server.act(id, "stop")

    again = server.act(id, "decode")
    assert again["recorded"] == server.state(id)["created"] != again["created"]
    first, copied = (
        [row for row in table(server, each, "log.csv") if row["code"] == "note"] for each in (id, again["id"])
    )
    assert [(row["message"], row["time"]) for row in copied] == [("sneezed", first[0]["time"])]
    assert all(event["time"] for event in of_type(server.events(id), "status"))


def test_an_unstamped_marker_falls_on_the_clock_of_eeg_in_long_chunks(server):
    id, start, eeg = server.open(**INGEST), time.time(), Experiment(2).eeg

    with server.socket(id, "ingest") as socket:
        for first in (0, 125):
            stamps = start + np.arange(first, first + 125) / RATE
            time.sleep(max(0, stamps[-1] - time.time()))
            socket.send(np.uint64(first).tobytes() + stamps.tobytes() + eeg[:125].astype("<f4").tobytes())
        time.sleep(max(0, start + 1.4 - time.time()))
        before = time.time()
        server.act(id, "markers", {"marker": "31"})
        after = time.time()
    server.act(id, "stop")
    (trial,) = server.trials(id)
    assert before - 0.2 < trial["stamp"] < after


def test_a_wild_index_is_refused_and_a_sender_may_count_anew(server):
    experiment, id = Experiment(3), server.open(**INGEST)
    with server.socket(id, "ingest") as socket:
        socket.recv()
        experiment.send(socket, 0, 2 * RATE - 50)
        for index in (10**9, int.from_bytes((2 * RATE).to_bytes(8, "big"), "little")):
            socket.send(index.to_bytes(8, "little") + eeg_message(experiment.eeg[:10], 2 * RATE)[8:])
            assert "the next one is 450" in json.loads(socket.recv())["detail"]
        for marker in experiment.markers:
            socket.send(marker_message(marker))
        socket.send(bytes(8) + eeg_message(experiment.eeg[450:], 450)[8:])
        assert [trial["status"] for trial in of_type(server.events(id, trials=3), "trial")] == ["ok"] * 3
    server.act(id, "stop")


def test_a_subscriber_can_ask_for_each_trials_epoch(server):
    experiment, id = Experiment(4), server.open(**INGEST)
    with server.socket(id, "events?epochs=true") as socket:
        experiment.play(server, id)
        server.act(id, "stop")
        epochs = of_type(map(json.loads, socket), "epoch")
    assert [(epoch["trial"], epoch["channels"]) for epoch in epochs] == [(n, NAMES) for n in (1, 2, 3, 4)]
    won = epochs[wins(experiment).index(1)]
    assert won["times"][np.argmax(won["samples"][1])] == pytest.approx(0.3, abs=0.04)
