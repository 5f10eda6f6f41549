"""Pausing, going on, decoding again and deleting, at awkward moments."""

import numpy as np
import pytest
import pyxdf

from support import heads
from support.sender import INGEST, RATE, Experiment, same_trials
from support.server import until
from support.signals import NAMES


@pytest.fixture
def model(server):
    file = heads.fit(heads.trials(80, channels=NAMES, effect=12), NAMES).to_bytes()
    return server.api.post("/v1/models", content=file).json()["id"]


def test_decoding_again_keeps_each_runs_own_model_even_once_that_is_deleted(server, model):
    experiment, id = Experiment(12), server.open(**INGEST)
    for trials, changes in ((4, {"model": model}), (8, {"adapt": True})):
        experiment.play(server, id, trials)
        server.act(id, "stop")
        assert server.act(id, "continue", changes)["decoder"]["adapts"] == ("adapt" in changes)
    experiment.play(server, id)
    server.act(id, "stop")
    assert server.api.delete(f"/v1/models/{model}").is_success

    again = server.act(id, "decode", {})["id"]
    until(lambda: server.state(again)["status"] == "stopped")
    same_trials(server.trials(again), server.trials(id))


def test_a_pause_holds_from_before_the_first_sample_to_a_stall_on_the_senders_clock(server):
    experiment, id = Experiment(14), server.open(**INGEST)
    server.act(id, "pause")
    experiment.play(server, id, 3)
    until(lambda: server.state(id)["health"]["stream"] == "lost")
    server.act(id, "resume")
    experiment.play(server, id)
    server.act(id, "stop")
    paused = [trial["reason"] == "the session was paused" for trial in server.trials(id)]
    assert paused[:4] == [True] * 4
    assert paused[-3:] == [False] * 3


def test_resume_ends_the_tasks_own_pause_and_an_unstamped_marker_falls_on_the_eegs_clock(server):
    experiment = Experiment(8)
    id = experiment.play(server, server.open(**INGEST), 2)
    server.act(id, "markers", {"marker": {"event": "pause"}})
    experiment.play(server, id, 4)
    server.act(id, "resume")
    experiment.play(server, id)
    server.act(id, "stop")
    paused = [trial["reason"] == "the session was paused" for trial in server.trials(id)]
    assert (paused[0], paused[3], paused[-1]) == (False, True, False)


def test_what_is_being_read_cannot_be_deleted(server):
    id = Experiment(30).play(server, server.open(**INGEST))
    server.act(id, "stop")
    job = server.call("POST", "/v1/calibrations", {"sessions": [id]})
    assert "reading it" in server.refusal(409, "DELETE", f"/v1/sessions/{id}")
    assert server.finished("calibrations", job)["status"] == "done"

    files = {"files": ("run.xdf", server.api.get(f"/v1/sessions/{id}/recording").content)}
    upload = server.api.post("/v1/recordings", files=files).json()["id"]
    replay = server.open(eeg={"recording": upload})
    assert replay in server.refusal(409, "DELETE", f"/v1/recordings/{upload}")
    server.act(replay, "stop")
    assert server.api.delete(f"/v1/recordings/{upload}").is_success


def test_a_simulated_session_goes_on_with_new_eeg(server):
    id = server.open(eeg={"simulated": {"speed": 20}})
    until(lambda: server.state(id)["health"]["seconds"] > 2)
    reached = server.act(id, "stop")["health"]["seconds"]
    server.act(id, "continue", {})
    until(lambda: server.state(id)["health"]["seconds"] > reached + 2)
    server.act(id, "stop")
    runs = sorted((server.data / "sessions" / id).glob("*.xdf"))
    first, second = (pyxdf.load_xdf(run, select_streams=[{"type": "EEG"}])[0][0]["time_series"][:RATE] for run in runs)
    assert not np.allclose(first, second)
