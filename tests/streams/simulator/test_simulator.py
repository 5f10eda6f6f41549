import json

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import signal

from rewp.common.errors import InputError
from rewp.engine.engine import Engine
from rewp.learning.participant import ParticipantModel
from rewp.schema.learner import TaskSettings
from rewp.schema.markers import MarkerFields
from rewp.schema.sessions import SimulatorSettings
from rewp.streams.marker_file import read_setup
from rewp.streams.record import play
from rewp.streams.runs import open_runs
from rewp.streams.simulator.brain import Brain, Responses
from rewp.streams.simulator.feed import SimulatedFeed
from rewp.streams.simulator.files import write_simulation
from rewp.streams.simulator.head import Head
from support.command import rewp
from support.recordings import joined, read_all


def response(head, won, surprise, **responses):
    """The same sitting has the same noise, so a difference between two of these is what was planted."""
    brain = Brain(head, 1, Responses(**responses))
    brain.feedback(0, won, surprise)
    return brain.take(200)


def test_effects_have_the_papers_latencies_and_real_sizes():
    head = Head(0, ["FCz", "Cz", "M1"])
    valence = response(head, True, 0.5) - response(head, False, 0.5)
    magnitude = response(head, True, 1) - response(head, True, 0)
    assert valence[:, 0].argmax() / 250 == pytest.approx(0.30, abs=0.02)
    assert signal.argrelmax(valence[:, 1].round(3))[0][0] / 250 == pytest.approx(0.22, abs=0.02)
    assert magnitude[:, 1].argmax() / 250 == pytest.approx(0.32, abs=0.02)
    assert 3 < (valence[:, 0] - valence[:, 2]).max() < 6
    np.testing.assert_array_equal(response(head, True, 1, effect=0), response(head, False, 0, effect=0))


def test_blinks_can_follow_the_outcome():
    head, rates = Head(0, ["Fp1", "Pz"]), {"effect": 0, "blinks_after_win": 0, "blinks_after_loss": 1}
    front, back = (response(head, False, 0, **rates) - response(head, True, 0, **rates)).max(axis=0)
    assert front > 80 > 10 > back


@pytest.mark.parametrize("rate", [128, 1000])
def test_the_background_looks_like_eeg_at_any_rate(rate):
    head = Head(3, ["Oz"], rate)
    hz, power = signal.welch(Brain(head, 1).take(120 * rate)[:, 0], rate, nperseg=2 * rate)
    sloped = ((hz >= 2) & (hz <= 6)) | ((hz >= 16) & (hz <= 35))
    slope, level = np.polyfit(np.log10(hz[sloped]), np.log10(power[sloped]), 1)
    assert -1.5 < slope < -0.9
    assert 5 < 10**level < 40
    for peak in (head.alpha_hz, 50):
        assert power[np.abs(hz - peak).argmin()] > 2 * 10**level * peak**slope


def test_any_chunking_gives_the_same_eeg():
    whole, pieces = (Brain(Head(1, 4), 1) for _ in range(2))
    for brain in (whole, pieces):
        brain.feedback(300, True, 0.3)
    np.testing.assert_array_equal(np.concatenate([pieces.take(n) for n in [0, 1, 349, 7] * 20]), whole.take(7140))


@pytest.mark.parametrize("task", ["reversal", "words"])
def test_markers_tables_and_engine_agree(tmp_path, task):
    runs = open_runs(write_simulation(tmp_path, task, 5, runs=2, trials=15, channels=8))
    engine = Engine(runs[0].rate, runs[0].channels, read_setup(tmp_path / "markers.toml").marker_map)
    events = list(play(engine, runs))
    trials = [event for event in events if event.type == "trial"]
    choices, truth = (pd.read_csv(tmp_path / name) for name in ("choices.csv", "truth.csv"))
    assert all(run.simulated for run in runs)
    assert not [event for event in events if event.type == "status" and "marker" in event.code]
    assert [(t.choice, t.reward, "|".join(t.options)) for t in trials] == list(
        choices[["choice", "reward", "options"]].itertuples(index=False, name=None)
    )
    np.testing.assert_allclose([trial.rt for trial in trials], choices.rt)
    np.testing.assert_allclose([trial.onset for trial in trials], truth.onset)
    assert sum(trial.status == "ok" for trial in trials) >= 24
    raw = mne.io.read_raw(runs[0].path, verbose="error")
    np.testing.assert_allclose(raw.get_data().T * 1e6, read_all(runs[0].path).samples, atol=1e-3)


def test_the_eyes_follow_their_cues(tmp_path):
    write_simulation(tmp_path, runs=1, trials=1, channels=["Fp1", "F7", "F8"])
    eyes, moves = read_all(tmp_path / "eyes.vhdr"), {}
    for marker in eyes.markers:
        at = round(marker.stamp * 250)
        moves.setdefault(marker.label, []).append(eyes.samples[at + 85 : at + 100].mean(0) - eyes.samples[at])
    mean = {label.removeprefix("eyes/"): np.mean(each, axis=0) for label, each in moves.items()}
    assert mean["blink"][0] > mean["up"][0] > 20 > -20 > mean["down"][0]
    assert mean["right"][2] - mean["right"][1] > 80 > -80 > mean["left"][2] - mean["left"][1]


def test_the_command_replaces_a_simulation_and_nothing_else(tmp_path):
    first = (
        write_simulation(tmp_path, seed=2, runs=3, trials=2, channels=["FCz", "Cz"])[0].with_suffix(".eeg").read_bytes()
    )
    done = rewp("simulate", "-o", tmp_path, "--seed", 2, "--runs", 1, "--trials", 2, "--channels", "FCz,Cz")
    assert done.stdout.split() == [str(path) for path in tmp_path.glob("run-*.vhdr")]
    assert (tmp_path / "run-1.eeg").read_bytes() == first
    (tmp_path / "run-7.vhdr").write_text("a real header", encoding="utf-8")
    with pytest.raises(InputError, match=r"run-7\.vhdr is not from a simulation"):
        write_simulation(tmp_path)
    assert (tmp_path / "run-1.eeg").read_bytes() == first


@pytest.mark.parametrize(("channels", "rate"), [(["Nose"], 250), (["Fz", "FZ"], 250), (0, 250), (257, 250), (4, 50)])
def test_impossible_caps_are_refused(channels, rate):
    with pytest.raises(InputError):
        Head(0, channels, rate)


@pytest.mark.parametrize("name", ["reversal", "words"])
def test_the_feed_plays_a_task_in_closed_loop(name):
    task = TaskSettings(name=name, trials=12)
    tutor, trials, batches = ParticipantModel(task=task), [], []
    feed = SimulatedFeed(SimulatorSettings(speed=10_000), task, tutor.next, lambda: 500.0)
    engine = Engine(250, [channel.name for channel in feed.layout.channels], {}, participant=tutor)
    for batch in iter(lambda: feed.pull(engine.wanted(), 0.01), None):
        engine.receive(batch.samples, batch.stamps, batch.markers)
        trials += [event for event in engine.events() if event.type == "trial"]
        batches.append(batch)
    assert len(trials) == 12
    assert all(trial.learner and trial.choice in trial.options for trial in trials)
    stamps = joined(batches).stamps
    np.testing.assert_allclose(stamps, 500 + np.arange(len(stamps)) / 250, rtol=1e-12)


def test_the_feed_waits_for_the_session_to_catch_up():
    task = TaskSettings(name="reversal")
    feed = SimulatedFeed(SimulatorSettings(speed=10_000), task, ParticipantModel(task=task).next, lambda: 0.0)
    markers = []
    while not len((batch := feed.pull(50, 0.01)).stamps) or batch.stamps[-1] < 11:
        markers += [json.loads(marker.label)["event"] for marker in batch.markers]
    assert markers == ["trial", "choice", "feedback"]


def test_the_feed_answers_feedback_on_the_clock():
    def eeg(reward):
        now = [10.0]
        feed = SimulatedFeed(SimulatorSettings(plays=False), None, ParticipantModel().next, lambda: now[0])
        feed.pull(None, 0)
        now[0] = 11.0
        before = feed.pull(None, 0)
        feed.react(11.0, MarkerFields(event="feedback", reward=reward))
        now[0] = 12.0
        return joined([before, feed.pull(None, 0)])

    win, loss = eeg(1), eeg(0)
    assert len(win.stamps) == 500
    assert win.stamps[(win.samples - loss.samples)[:, 0].argmax()] == pytest.approx(11.3, abs=0.02)
