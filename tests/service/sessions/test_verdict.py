"""The server's verdict on a session, the lease of its task, and what it remembers of a participant."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pylsl

from support import heads
from support.amplifier import marker_outlet, noise, outlet, unique
from support.sender import INGEST, RATE, Experiment, eeg_message
from support.server import until
from support.signals import MAP, NAMES, codes

WORDS = {"name": "words", "schedule": "adaptive", "items": {f"word {n}": f"answer {n}" for n in range(6)}}


def verdict(server, id):
    return server.state(id)["verdict"]


def good_model(server, **query):
    file = heads.fit(heads.trials(80, channels=NAMES, effect=12), NAMES).to_bytes()
    return server.api.post("/v1/models", content=file, params=query).json()["id"]


def keep_flowing(server, id, eeg):
    """A condition for `until` that pushes a little more EEG each time, and gives the verdict."""

    def push():
        with server.socket(id, "ingest") as socket:
            first = json.loads(socket.recv())["samples"]
            socket.send(eeg_message(eeg[first % 1000 :][:50], first))
        return verdict(server, id)

    return push


def test_ceased_markers_a_flat_cap_and_its_repair_in_a_pause(server):
    experiment, id = Experiment(6), server.open(**INGEST, model=good_model(server))
    experiment.play(server, id)
    good, flat = keep_flowing(server, id, experiment.eeg), keep_flowing(server, id, np.zeros((1050, 8)))
    assert until(lambda: good()["title"].startswith("No feedback for"))
    listed = next(state for state in server.call("GET", "/v1/sessions") if state["id"] == id)
    assert listed["verdict"]["level"] == "warning"

    assert until(lambda: flat()["title"] == "8 of 8 channels flat or noisy")
    server.act(id, "pause")
    until(lambda: good() and not server.state(id)["health"]["poor_channels"])
    assert server.act(id, "stop")["verdict"]["level"] == "ended"


def test_paused_trials_and_those_without_eeg_are_no_fault(server):
    experiment, id = Experiment(8), server.open(**INGEST)
    server.act(id, "pause")
    experiment.play(server, id)
    assert "rejected" not in server.act(id, "resume")["verdict"]["title"]
    server.act(id, "stop")

    id = server.open(loop="behaviour", marker_map=MAP)
    server.act(id, "markers", [{"marker": label, "stamp": at} for at, label in enumerate(["30", "31"] * 3)])
    until(lambda: verdict(server, id)["title"] == "Tracking choices")
    server.act(id, "stop")


def test_a_marker_stream_can_be_given_later_and_a_shared_amplifier_is_told(server):
    name = unique()
    source, task = outlet(name), marker_outlet(f"{name}-markers")
    first, second = (server.open(eeg={"lsl": name}, marker_map=MAP) for _ in range(2))
    server.act(second, "stop")
    assert all("stream_shared" in codes(server.call("GET", f"/v1/sessions/{id}/log")) for id in (first, second))

    state = server.call("PUT", f"/v1/sessions/{first}/marker_stream", {"lsl": f"{name}-markers"})
    assert state["request"]["markers"]["lsl"] == f"{name}-markers"
    start = pylsl.local_clock()
    task.push_sample(["31"], start + 1)
    source.push_chunk(noise(2, 8, RATE), list(start + np.arange(2 * RATE) / RATE))
    assert server.events(first, trials=1)[-1]["reward"] == 1
    del task
    until(lambda: "markers_lost" in codes(server.call("GET", f"/v1/sessions/{first}/log")))
    assert verdict(server, first)["level"] == "error"
    server.act(first, "stop")


def test_one_page_holds_the_task_and_a_stop_lets_its_trial_end(server):
    id = server.open(loop="behaviour", task={"name": "reversal"})
    item = server.act(id, "next", {"page": "first"})
    for route in ("hold", "next"):
        assert "Another window" in server.refusal(409, "POST", f"/v1/sessions/{id}/{route}", {"page": "second"})
    server.act(id, "hold", {"page": "second", "take_over": True})

    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(server.act, id, "stop")
        until(lambda: server.api.post(f"/v1/sessions/{id}/next", json={"page": "second"}).status_code == 409)
        server.act(id, "markers", {"marker": {"event": "feedback", "choice": item["options"][0], "reward": 1}})
        assert stopping.result()["trials"] == 1


def answer_rightly(server, id, trials):
    for _ in range(trials):
        if (item := server.act(id, "next"))["stop"]:
            break
        shown = {"stimulus": item["stimulus"], "options": item["options"], "choice": WORDS["items"][item["stimulus"]]}
        server.act(id, "markers", {"marker": {"event": "feedback", "reward": 1, **shown}})
    server.act(id, "stop")
    return server.call("GET", f"/v1/sessions/{id}/knowledge")


def test_a_returning_participant_is_remembered_only_when_that_is_asked_for(server):
    request = {"participant": uuid.uuid4().hex, "loop": "behaviour", "task": WORDS}
    first = server.open(**request)
    answer_rightly(server, first, 20)
    second = server.open(**request, remember=True)
    assert server.state(second)["remembered"]["session"] == first
    assert server.state(second)["request"]["task"]["seed"] != server.state(first)["request"]["task"]["seed"]
    server.act(second, "stop")
    server.call("DELETE", f"/v1/sessions/{first}")
    server.act(second, "continue")
    server.act(second, "markers", {"marker": {"event": "feedback", "stimulus": "word 0", "choice": "x", "reward": 0}})

    assert answer_rightly(server, second, 0)["known"] > 3
    assert answer_rightly(server, server.open(**request), 1)["known"] <= 1
    unnamed = server.open(loop="behaviour", remember=True)
    assert server.act(unnamed, "stop")["remembered"] is None


def test_the_latest_model_is_remembered_and_another_persons_is_named(server):
    participant = uuid.uuid4().hex
    model = good_model(server, participant=participant)
    state = server.act(server.open(**INGEST, participant=participant, remember=True), "stop")
    assert (state["remembered"]["model"], state["decoder"]["adapts"], state["decoder"]["weak"]) == (model, True, False)

    other = server.open(**INGEST, participant="someone else", model=model)
    server.act(other, "stop")
    assert "other_participant" in codes(server.events(other))
    assert participant not in server.log()
