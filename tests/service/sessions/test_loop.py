"""The closed loop through a real server: next item, answer and EEG, decoded trial, next item."""

import json
import random
import uuid

import numpy as np
import pylsl
import pytest

from support.sender import INGEST, RATE, eeg_message
from support.signals import START, noise, of_type

ITEMS = {f"symbol-{n}": f"word-{n}" for n in range(6)}
WORDS = {"name": "words", "seed": 0, "schedule": "adaptive", "items": ITEMS, "trials": 150}


def tutor(server, id, with_eeg=True):
    """Plays someone who guesses until they have been right once. Returns the items that were shown."""
    draw, known, shown, eeg = random.Random(0), {}, [], noise(2 * 152)
    with server.socket(id, "ingest") as socket:
        while not (item := server.act(id, "next", {"after_trial": len(shown)}))["stop"]:
            assert item["after_trial"] == len(shown)
            choice = known.get(item["stimulus"]) or draw.choice(item["options"])
            reward, guessed = item["rewards"][choice], item["stimulus"] not in known
            if reward == max(item["rewards"].values()):
                known[item["stimulus"]] = choice
            first = 2 * RATE * len(shown)
            chunk = eeg[first : first + 2 * RATE].copy()
            chunk[:, 1] += 15 * reward * guessed * np.exp(-(((np.arange(2 * RATE) / RATE - 1.3) / 0.05) ** 2))
            fields = {"event": "feedback", "choice": choice, "reward": reward, "rt": 1.5 if guessed else 0.8}
            fields |= {"stimulus": item["stimulus"], "options": item["options"]}
            stamp = START + first / RATE + 1
            socket.send(json.dumps({"type": "marker", "marker": fields, "stamp": stamp}))
            if with_eeg:
                socket.send(eeg_message(chunk, first))
            shown.append(item["stimulus"])
    server.act(id, "stop")
    assert known == ITEMS
    return shown


def test_a_task_teaches_every_word_by_asking_what_to_show_next(server):
    id = server.open(**INGEST, task=WORDS)
    shown = tutor(server, id)

    events = server.events(id)
    trials, knowledge = of_type(events, "trial"), of_type(events, "knowledge")
    assert len(shown) < WORDS["trials"]
    assert [trial["stimulus"] for trial in trials] == shown
    assert sum(trial["valence"] is not None for trial in trials) > 0.8 * len(shown)
    assert [event["trial"] for event in knowledge] == [trial["trial"] for trial in trials]
    final = server.call("GET", f"/v1/sessions/{id}/knowledge")
    assert final == knowledge[-1]["knowledge"]
    assert min(final["p_known"].values()) > 0.6 > knowledge[0]["knowledge"]["known"] / len(ITEMS)


@pytest.mark.parametrize("loop", ["behaviour", "shuffled", "yoked"])
def test_the_record_says_what_fed_the_loop(server, loop):
    request = {"loop": loop, "task": WORDS} | ({} if loop == "behaviour" else INGEST)
    if loop == "yoked":
        tutor(server, source := server.open(**INGEST, task=WORDS))
        request["yoked_to"] = source
    id = server.open(**request)
    tutor(server, id, with_eeg=loop != "behaviour")

    assert {event["loop"] for event in of_type(server.events(id), "knowledge")} == {loop}
    assert server.state(id)["request"]["loop"] == loop


def test_next_waits_for_the_trial_in_flight_by_default(server):
    id = server.open(eeg={"simulated": {"plays": False}}, task={"name": "reversal"})
    for trial in range(3):
        item = server.act(id, "next")
        assert item["after_trial"] == len(server.trials(id)) == trial
        choice = item["options"][0]
        fields = {"event": "feedback", "options": item["options"], "choice": choice, "reward": item["rewards"][choice]}
        server.act(id, "markers", {"marker": fields})
    server.act(id, "stop")


def test_a_session_without_eeg_goes_on_where_it_stopped(server):
    def answer(id, count):
        for _ in range(count):
            item = server.act(id, "next")
            shown = {"stimulus": item["stimulus"], "options": item["options"], "choice": (choice := item["options"][0])}
            server.act(id, "markers", {"marker": {"event": "feedback", "reward": item["rewards"][choice], **shown}})
        return server.act(id, "next"), server.act(id, "stop")["trials"], server.trials(id)[-1]["learner"]

    whole, parted = (server.open(loop="behaviour", task=WORDS) for _ in range(2))
    answer(parted, 5)
    server.act(parted, "continue", {})
    assert answer(parted, 3) == answer(whole, 8)
    assert "no EEG" in server.refusal(409, "POST", f"/v1/sessions/{parted}/decode", {})


def test_a_session_without_a_task_says_so(server):
    id = server.open(loop="behaviour")
    assert "task" in server.refusal(400, "POST", f"/v1/sessions/{id}/next")
    server.act(id, "stop")


def test_results_go_out_over_lsl_when_asked(server):
    name = f"results-{uuid.uuid4().hex[:8]}"
    id = server.open(loop="behaviour", lsl_out=name)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", name, timeout=20)[0], recover=False)
    inlet.open_stream(20)
    server.act(id, "markers", {"marker": {"event": "feedback", "reward": 1}})

    assert json.loads(inlet.pull_sample(20)[0][0]) == server.trials(id)[0]
    server.act(id, "stop")
