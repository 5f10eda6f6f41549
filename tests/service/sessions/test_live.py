"""The whole path: a file, LSL, the server and a websocket, against `rewp decode` of the same file."""

import subprocess
import uuid
from contextlib import contextmanager

import pytest

from support.command import REWP, decode, rewp
from support.sender import same_trials
from support.server import marker_map


@contextmanager
def replayed(run, speed=40):
    name = f"replay-{uuid.uuid4().hex[:8]}"
    with subprocess.Popen([REWP, "replay", run, "--lsl", name, "--speed", str(speed)]) as replay:
        try:
            yield {"eeg": {"lsl": name}, "markers": {"lsl": f"{name}-markers"}}
        finally:
            replay.kill()


def live_trials(server, id, count):
    events = server.events(id, trials=count)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert server.act(id, "stop")["trials"] == count
    return [event for event in events if event["type"] == "trial"]


@pytest.mark.parametrize(("name", "pattern"), [("muse-oddball", "run-*.csv"), ("planted", "run-*.vhdr")])
def test_a_replay_of_public_data_gives_what_decode_gives(server, shared_data, tmp_path, name, pattern):
    markers, model = shared_data / name / "markers.toml", tmp_path / "model.rewp"
    runs = sorted((shared_data / name / "sub-01").glob(pattern))
    rewp("calibrate", *runs[:5], "--markers", markers, "-o", model)
    expected = decode(runs[5], "--markers", markers, "--model", model)

    with replayed(runs[5]) as streams:
        id = server.open(**streams, marker_map=marker_map(markers), model=server.add_model(model))
        trials = live_trials(server, id, len(expected))

    same_trials(trials, expected, ignore=["stamp"], tolerance=1e-3)
    accepted = [trial for trial in trials if trial["status"] == "ok"]
    assert len(accepted) > 0.7 * len(trials)
    if name == "planted":
        assert all(trial["magnitude"] and trial["learner"]["p_options"] for trial in accepted)


def test_sessions_at_once_keep_apart_and_their_recordings_decode_the_same(server, simulated, tmp_path):
    runs, markers = sorted(simulated.glob("run-*.vhdr")), simulated / "markers.toml"
    model = server.add_model(simulated / "model.rewp")
    with replayed(runs[0]) as first, replayed(runs[1]) as second:
        fixed = server.open(**first, marker_map=marker_map(markers), model=model)
        learning = server.open(**second, marker_map=marker_map(markers))
        found = [live_trials(server, id, 60) for id in (fixed, learning)]

    given = ["--model", simulated / "model.rewp"]
    for id, run, trials, options in zip((fixed, learning), runs, found, (given, []), strict=True):
        same_trials(trials, decode(run, "--markers", markers, *options), ignore=["stamp"], tolerance=1e-3)
        (recording := tmp_path / f"{id}.xdf").write_bytes(server.api.get(f"/v1/sessions/{id}/recording").content)
        same_trials(trials, decode(recording, "--markers", markers, *options))
        assert server.trials(id) == trials


def test_swapped_rewards_leave_the_neural_estimates_of_a_model_unchanged(simulated, tmp_path):
    text = (simulated / "markers.toml").read_text(encoding="utf-8")
    swapped = text.replace("reward = 1", "reward = 2").replace("reward = 0", "reward = 1").replace("= 2 }", "= 0 }")
    (tmp_path / "swapped.toml").write_text(swapped, encoding="utf-8")

    one, other = (
        decode(simulated / "run-2.vhdr", "--markers", markers, "--model", simulated / "model.rewp")
        for markers in (simulated / "markers.toml", tmp_path / "swapped.toml")
    )

    assert all(a["reward"] == 1 - b["reward"] for a, b in zip(one, other, strict=True))
    for field in ("status", "valence", "magnitude", "components", "rewp_uv"):
        assert [trial[field] for trial in one] == [trial[field] for trial in other]
    assert len({trial["valence"]["p_positive"] for trial in one if trial["valence"]}) > 40
