"""Loops that the EEG steers, through the real server, with a simulated participant."""

import csv
import io
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import rewp
from rewp.clients import Client, ServiceError


def played(server, simulated, task, **request):
    """The session's id, its trial events and its steering events, once the simulated participant has finished."""
    session = server.open(eeg={"simulated": {"speed": 10_000} | simulated}, task=task | {"seed": 1}, **request)
    events = server.events(session)
    return session, *([event for event in events if event["type"] == kind] for kind in ("trial", "steering"))


def test_shown_targets_calibrate_a_new_decoder_and_hidden_ones_are_then_found(server):
    task = {"name": "choose", "calibration": 200, "rounds": 2, "confidence": 0.99}
    session, trials, steering = played(server, {"effect": 4, "wants": "C"}, task)
    selections = [event["steering"]["selection"] for event in steering]
    assert [event["trial"] for event in steering] == [trial["trial"] for trial in trials]
    for trial, selection in zip(trials, selections, strict=True):
        assert (trial["reward"] is None) == (selection["phase"] == "choosing")
    assert trials[0]["weak"] and not trials[-1]["weak"]
    assert [each["decision"]["option"] for each in selections if each["decision"]] == ["C", "C"]

    assert server.call("GET", f"/v1/sessions/{session}/steering") == steering
    last = list(csv.DictReader(io.StringIO(server.api.get(f"/v1/sessions/{session}/trials.csv").text)))[-1]
    assert last["decision"] == "C" and float(last["posterior_C"]) == pytest.approx(selections[-1]["posterior"]["C"])


def test_eeg_that_says_nothing_never_leaves_calibration(server):
    _, trials, steering = played(server, {"effect": 0}, {"name": "choose", "calibration": 48})
    assert len(trials) == 48 and {event["steering"]["selection"]["phase"] for event in steering} == {"calibration"}


def test_the_agent_learns_from_the_eeg_and_a_sham_leaves_the_trial_events_alone(server, simulated):
    request = {"model": server.add_model(simulated / "model.rewp")}
    person, task = {"effect": 4, "wants": "D"}, {"name": "agent", "stimuli": ["x", "y"], "trials": 40}
    donor, trials, steering = played(server, person, task, **request)
    assert sum(trial["choice"] == "D" for trial in trials[-10:]) >= 9
    real = [trial["valence"] and trial["valence"]["evidence"] for trial in trials]
    assert [event["steering"]["evidence"] for event in steering] == real

    _, trials, steering = played(server, person | {"wants": "A"}, task, loop="yoked", yoked_to=donor, **request)
    assert [event["steering"]["evidence"] for event in steering] == real and steering[0]["loop"] == "yoked"
    # The agent now does what the donor wanted, and this person's own EEG says that it is wrong.
    assert sum(trial["valence"]["evidence"] for trial in trials[-10:] if trial["valence"]) < 0


def test_a_program_asks_the_agent_about_its_own_state_and_gets_evidence_by_id(server):
    with Client(server.url) as client:
        session = client.open(eeg={"simulated": {"plays": False}}, task={"name": "agent", "options": ["on", "off"]})
        first = client.next(session, stimulus="dark")
        client.mark(session, event="feedback", stimulus="dark", choice=first.proposal, reward=0, id="one")
        client.mark(session, event="feedback", stimulus="light", choice="on", id=2)
        assert isinstance(client.evidence(session, "2", timeout=60), float)
        assert client.next(session, after_trial=2, stimulus="dark").proposal not in (None, first.proposal)
        with pytest.raises(ServiceError, match="No evidence came for trial 3"):
            client.evidence(session, 3, timeout=0.1)
        client.stop(session)
        assert isinstance(client.evidence(session, "one"), float)
        with pytest.raises(ServiceError, match="ended without evidence"):
            client.evidence(session, 3)


def test_the_grid_world_is_solved_from_the_evidence_alone(server):
    example = Path(__file__).parents[3] / "examples" / "grid_world.py"
    printed = subprocess.check_output([sys.executable, example, server.url], text=True)
    moves = [int(line.split()[2]) for line in printed.splitlines()]
    # The shortest way has 5 moves.
    assert min(moves[-3:]) == 5 and sum(moves[-3:]) <= 21


def test_a_word_session_records_its_own_seed_and_its_trials_have_the_tasks_blocks(server):
    sessions = [server.open(eeg={"simulated": {"speed": 10_000}}, task={"name": "words", "trials": n}) for n in (1, 1)]
    assert len({server.state(session)["request"]["task"]["seed"] for session in sessions}) == 2
    _, trials, _ = played(server, {}, {"name": "words", "schedule": "adaptive", "trials": 52})
    assert [trial["block"] for trial in trials] == [1] * 50 + [2] * 2


def test_the_manuals_loop_runs_from_calibration_to_a_decision(server, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs" / "closing-the-loop.md").read_text(encoding="utf-8")
    (example,) = re.findall("```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.setattr(rewp, "Client", partial(Client, server.url))
    exec(example.replace('"calibration"', '"confidence": 0.999, "calibration"'), {})
    assert "option='tea'" in capsys.readouterr().out
