"""A learner and a task from outside the package, one file each."""

import json
import os
from pathlib import Path

import pytest

from support.command import install_plugin, rewp
from support.server import Server

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install_plugin(folder, "rewp.learners", "win-stay", EXAMPLES / "win_stay.py", "WinStay")
    return install_plugin(folder, "rewp.tasks", "doors", EXAMPLES / "doors.py", "Doors")


def assert_values_are_the_last_rewards(trials):
    """Each trial is a choice, a reward and the learner's estimate."""
    last = {}
    for choice, reward, estimate in trials:
        assert estimate["expected"] == last.get(choice, 0.5)
        assert set(estimate["p_options"].values()) <= {0.1, 0.5, 0.9}
        last[choice] = reward
    assert set(last) == {"left", "right"}


def test_plugins_work_on_the_command_line(installed, tmp_path):
    here = {"env": os.environ | installed, "cwd": tmp_path}
    assert "doors" in rewp("simulate", "--help", **here).stdout
    rewp("simulate", "--task", "doors", "--runs", 1, "--trials", 20, "--channels", 2, "-o", ".", **here)
    lines = rewp("fit", "choices.csv", "--online", "--learner", "win-stay", **here).stdout.splitlines()
    rows = list(map(json.loads, lines))
    assert len(rows) == 20
    assert_values_are_the_last_rewards((row["choice"], row["expected"] + row["rpe"], row) for row in rows)


def test_plugins_work_over_rest(installed, tmp_path):
    request = {"eeg": {"simulated": {"speed": 1000}}, "learner": "win-stay"}
    task = {"name": "doors", "trials": 12, "seed": 1}
    with Server(tmp_path / "data", env=installed) as server:
        session = server.open(**request, task=task | {"p_win": 0})
        trials = [event for event in server.events(session) if event["type"] == "trial"]
        assert [trial["reward"] for trial in trials] == [0] * 12
        assert_values_are_the_last_rewards((trial["choice"], trial["reward"], trial["learner"]) for trial in trials)
        for setting in ("p_win", "p_wim"):
            assert setting in server.refusal(422, "POST", "/v1/sessions", request | {"task": task | {setting: 2}})
