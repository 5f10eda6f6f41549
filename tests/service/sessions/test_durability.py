"""Crashes, a full disk and shutdowns, with a real server process."""

import json
import random
import resource
import sqlite3
import subprocess
import threading
import time
import uuid
from contextlib import closing, suppress

import numpy as np
import pylsl
import pytest
import pyxdf
from websockets.exceptions import ConnectionClosed

from rewp.service.storage.journal import UNKNOWN_TAIL
from rewp.streams.files import open_recording
from support.command import decode, rewp
from support.sender import INGEST, RATE, Experiment, eeg_message, same_trials
from support.server import Server, until
from support.signals import MAP, NAMES, codes, noise, of_type, task_markers, write_map


class Rig(threading.Thread):
    """An amplifier and a task on LSL, in real time. Neither cares whether the service is there."""

    def __init__(self):
        super().__init__(daemon=True)
        name = f"rig-{uuid.uuid4().hex[:8]}"
        self.request = {"eeg": {"lsl": name}, "markers": {"lsl": f"{name}-markers"}, "marker_map": MAP}
        info = pylsl.StreamInfo(name, "EEG", len(NAMES), RATE, "float32", name)
        info.set_channel_labels(NAMES)
        self._eeg = pylsl.StreamOutlet(info)
        self._markers = pylsl.StreamOutlet(pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", f"{name}-m"))
        self.done, self.latest = threading.Event(), 0

    def run(self):
        start, eeg = pylsl.local_clock(), noise(400)
        markers = task_markers(np.arange(1, 400, 0.4), start=start)
        for first in range(0, len(eeg), 5):
            stamp = start + (first + 4) / RATE
            if self.done.wait(stamp - pylsl.local_clock()):
                return
            self._eeg.push_chunk(eeg[first : first + 5], stamp)
            while markers[0].stamp <= stamp:
                self._markers.push_sample([markers[0].label], markers.pop(0).stamp)
            self.latest = stamp


def listen(socket, heard):
    with suppress(ConnectionClosed):
        heard.extend(map(json.loads, socket))


@pytest.mark.parametrize("seed", range(2))
def test_ten_kills_at_random_moments_lose_nothing(tmp_path, seed):
    draw, rig, heard = random.Random(seed), Rig(), []
    rig.start()
    with Server(tmp_path / "data") as server:
        id = server.open(**rig.request)
        for run in range(1, 11):
            with server.socket(id, f"events?after={heard[-1]['seq'] if heard else 0}") as socket:
                (listener := threading.Thread(target=listen, args=(socket, heard))).start()
                until(lambda: server.state(id)["health"]["stream"] == "flowing")
                time.sleep(draw.uniform(0.6, 2.2))
                sent_until = rig.latest
                server.kill()
                listener.join()
            server.start()

            assert server.state(id)["status"] == "interrupted"
            stored = server.events(id)
            assert stored[: len(heard)] == heard
            assert [event["seq"] for event in stored] == list(range(1, len(stored) + 1))
            streams, _ = pyxdf.load_xdf(server.data / "sessions" / id / f"run-{run:02}.xdf", dejitter_timestamps=False)
            assert sent_until - max(s["time_stamps"][-1] for s in streams if s["info"]["type"] == ["EEG"]) < 1
            server.act(id, "continue")
        server.act(id, "stop")
        rig.done.set()
        trials = server.trials(id)

    assert [trial["trial"] for trial in trials] == list(range(1, len(trials) + 1))
    markers = write_map(tmp_path / "markers.toml")
    again = decode(*sorted((server.data / "sessions" / id).glob("*.xdf"))[:10], "--markers", markers)
    again = [trial for trial in again if trial["status"] == "ok"]
    live = {trial["stamp"]: trial for trial in trials}
    assert len(again) >= 8
    same_trials([live[trial["stamp"]] for trial in again], again, ignore=["trial"])


def test_a_continued_session_has_the_learner_decoder_and_schedule_that_it_had(tmp_path):
    request = INGEST | {"task": {"name": "reversal"}}
    with Server(tmp_path / "data") as server:
        id = Experiment(30).play(server, server.open(**request))
        before = server.act(id, "next"), server.api.get(f"/v1/sessions/{id}/model").content
        (recording,) = server.data.glob("sessions/*/*.xdf")
        until(lambda: recording.stat().st_size > 31 * RATE * (9 + 4 * len(NAMES)))
        server.kill()
        server.start()
        server.act(id, "continue")
        assert (server.act(id, "next"), server.api.get(f"/v1/sessions/{id}/model").content) == before


def test_no_seq_is_used_again_when_the_journal_is_lost_too(tmp_path):
    with Server(tmp_path / "data") as server:
        id = Experiment(5).play(server, server.open(**INGEST))
        sent = server.state(id)["seq"]
        server.kill()
        (server.data / "sessions" / id / "journal.jsonl").unlink()
        server.start()
        assert server.events(id, after=sent)[0]["seq"] > UNKNOWN_TAIL


def test_on_a_full_disk_decoding_goes_on_loudly_and_all_is_saved_later(tmp_path):
    with Server(tmp_path / "data") as server:
        experiment, id = Experiment(20), server.open(**INGEST)
        experiment.play(server, id, 5)
        limit_files(server, 0)
        experiment.play(server, id, 15)
        until(lambda: not server.state(id)["health"]["storing"])
        assert len(server.trials(id)) == 15
        limit_files(server, resource.RLIM_INFINITY)
        until(lambda: server.state(id)["health"]["storing"])
        experiment.play(server, id)
        server.stop()

        server.start()
        events = server.events(id)
        told = {event["code"]: event for event in of_type(events, "status")}
        assert told["disk_full"]["level"] == "error"
        assert "Nothing was lost" in told["disk_back"]["message"]
        assert len(of_type(events, "trial")) == 20
        same_trials(of_type(server.events(server.act(id, "decode")["id"]), "trial"), of_type(events, "trial"))


def test_sigterm_ends_sessions_cleanly_and_tells_subscribers(tmp_path):
    with Server(tmp_path / "data") as server:
        id = Experiment(4).play(server, server.open(**INGEST))
        with server.socket(id) as socket:
            first = json.loads(socket.recv())
            assert server.stop() == 0
            heard = [first, *map(json.loads, socket)]
        server.start()
        assert codes(heard)[-1] == "ended"
        assert (server.state(id)["status"], server.events(id)) == ("stopped", heard)


def test_two_servers_cannot_share_a_data_folder_or_a_port(server, tmp_path):
    assert "Another rewp is using" in rewp("serve", "--data", server.data, "--port", 0, check=False).stderr
    assert "Choose another with --port" in rewp("serve", "--data", tmp_path, "--port", server.port, check=False).stderr
    assert server.call("GET", "/healthz") == {"status": "ok"}


def test_data_of_a_newer_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "rewp.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    before = (tmp_path / "rewp.sqlite").read_bytes()
    assert "newer rewp" in rewp("serve", "--data", tmp_path, "--port", 0, check=False).stderr
    assert (tmp_path / "rewp.sqlite").read_bytes() == before


def test_a_trial_that_was_published_stays_in_the_schedule(tmp_path):
    with Server(tmp_path / "data") as server:
        id = server.open(loop="behaviour", task={"name": "reversal", "trials": 3})
        while not (item := server.act(id, "next"))["stop"]:
            shown = {"options": item["options"], "choice": item["options"][0]}
            server.act(id, "markers", {"marker": {"event": "feedback", "reward": 1, **shown}})
        server.kill()
        server.start()
        server.act(id, "continue", {})
        assert server.act(id, "next") == item


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_every_loss_to_a_full_disk_is_stated_and_a_download_is_whole(tmp_path):
    wide = {"eeg": {"ingest": {"rate": 8000, "channels": [f"E{n}" for n in range(250)]}}, "rig": {"unit": "uV"}}
    second = noise(1, 8000, 250)
    with Server(tmp_path / "data") as server:
        experiment, short, overflowing = Experiment(10), server.open(**INGEST), server.open(**wide)
        experiment.play(server, short, 2)
        until(lambda: stored_trials(server) == 2)
        limit_files(server, 0)
        experiment.play(server, short)
        (tmp_path / "whole.xdf").write_bytes(server.api.get(f"/v1/sessions/{short}/recording").content)
        assert open_recording(tmp_path / "whole.xdf").sample_count == round(11.5 * RATE)

        with server.socket(overflowing, "ingest") as socket:
            for index in range(11):
                socket.send(eeg_message(second, 8000 * index, 8000))
                until(lambda index=index: server.state(overflowing)["health"]["seconds"] > index)
                server.refusal(507, "POST", f"/v1/sessions/{overflowing}/decode")
        assert server.act(overflowing, "stop")["verdict"]["title"] == "Not saving"
        server.act(short, "stop")
        limit_files(server, resource.RLIM_INFINITY)
        until(lambda: server.state(overflowing)["health"]["storing"] and server.state(short)["health"]["storing"])
        lost = 11 - open_recording(server.data / "sessions" / overflowing / "run-01.xdf").sample_count / 8000
        assert server.state(overflowing)["health"]["lost_seconds"] == pytest.approx(lost) != 0
        assert f"{lost:.0f} s of EEG" in server.call("GET", f"/v1/sessions/{overflowing}/log")[-1]["message"]


def stored_trials(server):
    with closing(sqlite3.connect(server.data / "rewp.sqlite")) as database:
        return database.execute("SELECT count(*) FROM events WHERE type = 'trial'").fetchone()[0]


def test_a_shutdown_on_a_full_disk_fails_and_the_session_says_what_was_lost(tmp_path):
    with Server(tmp_path / "data", stderr=subprocess.PIPE) as server:
        experiment, id = Experiment(10), server.open(**INGEST)
        experiment.play(server, id, 2)
        until(lambda: stored_trials(server) == 2)
        limit_files(server, 0)
        experiment.play(server, id)
        assert server.stop() == 1
        assert "8 of its 10 trials and 8 of its 12 s of EEG are lost" in server.process.stderr.read()
        server.start()
        assert "8 of 10 trials" in server.call("GET", f"/v1/sessions/{id}/log")[-1]["message"]
        assert server.state(id)["health"]["lost_seconds"] == pytest.approx(8, abs=0.6)
