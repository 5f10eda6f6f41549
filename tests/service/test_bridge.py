import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pylsl
import pytest

from rewp.common.errors import InputError
from rewp.service.cli import bridge as command
from support.amplifier import CAP, marker_outlet, outlet, unique
from support.bench import CODES, MARKER_MAP, ONSETS, Session, clean_trials, experiment, served
from support.command import REWP
from support.server import until

EEG = experiment()
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

client = pytest.fixture(served, scope="module", name="client")


@contextmanager
def bridge(client, *arguments):
    """Yields the session that it feeds. Once that is stopped, Ctrl-C is no error."""
    with subprocess.Popen([REWP, "bridge", client.url, *arguments], **PIPES) as process:
        try:
            yield Session(client, process.stdout.readline().strip())
            assert any("not running" in line for line in process.stderr)
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
    assert process.returncode == 0 or sys.platform == "win32"


def assert_as_clean(client, session):
    for trial, clean in zip(session.finish()[0], clean_trials(client, EEG), strict=True):
        assert (trial.status, trial.onset) == ("ok", clean.onset)
        assert trial.rewp_uv == pytest.approx(clean.rewp_uv, abs=0.01)


def test_it_opens_a_session_with_the_rig_and_its_triggers(client, tmp_path):
    name, line = unique(), np.zeros(len(EEG))
    line[(ONSETS * 250).astype(int) - 10] = CODES
    source = outlet(name, labels=["Status", *CAP, "VEOG"], unit="millivolts")
    markers = tmp_path / "markers.toml"
    markers.write_text(
        '[markers]\n30 = { event = "feedback", reward = 0 }\n31 = { event = "feedback", reward = 1 }\n'
        "[rig]\ndelay = 0.04\n",
        encoding="utf-8",
    )
    with bridge(client, "--lsl", name, "--markers", markers, "--participant", "p07") as session:
        source.push_chunk(np.c_[line, EEG / 1000, EEG[:, 0]], pylsl.local_clock() + 30)
        assert (session.state.participant, session.state.channels) == ("p07", CAP)
        assert_as_clean(client, session)


def test_it_feeds_a_session_that_exists_in_that_sessions_order(client):
    name = unique()
    source, task = outlet(name, labels=["AUX", *CAP[::-1]]), marker_outlet(f"{name}-markers")
    id = client.open(eeg={"ingest": {"rate": 250, "channels": CAP}}, marker_map=MARKER_MAP).id
    with bridge(client, "--lsl", name, "--lsl-markers", f"{name}-markers", "--session", id) as session:
        start = pylsl.local_clock()
        for onset, code in zip(ONSETS, CODES, strict=True):
            task.push_sample([str(code)], start + onset)
        time.sleep(0.3)  # or half a minute of EEG could overtake them
        source.push_chunk(np.c_[EEG[:, 0], EEG[:, ::-1]], list(start + np.arange(len(EEG)) / 250))
        assert_as_clean(client, session)


def test_it_ends_with_a_message_when_its_session_is_deleted(client):
    name = unique()
    source, words = outlet(name), [REWP, "bridge", client.url, "--lsl", name]
    with subprocess.Popen(words, **PIPES) as process:
        try:
            session = process.stdout.readline().strip()
            client.stop(session)
            client.delete(session)
            until(lambda: source.push_chunk(EEG[:10]) or process.poll() is not None)
        finally:
            process.kill()
        last_line = process.stderr.read().splitlines()[-1]
    assert (process.returncode, last_line.startswith("Error: "), "deleted" in last_line) == (1, True, True)


def test_bad_input_is_explained(client, tmp_path, monkeypatch, capsys):
    """In this process, to save a start for each."""
    name = unique()
    _source = outlet(name)
    other = client.open(eeg={"ingest": {"rate": 250, "channels": ["Fz", "T7"]}}).id
    (junk := tmp_path / "junk.pem").write_bytes(b"junk")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{silent.getsockname()[1]}"
        for url, options, cause in (
            (client.url, {"lsl": None}, "--lsl"),
            (client.url, {"session": other}, "lacks T7"),
            (client.url, {"session": "absent"}, "absent"),
            (client.url, {"model": "absent.rewp"}, "absent.rewp"),
            (client.url, {"model": str(junk)}, "model"),
            (client.url, {"participant": "p" * 300}, "participant"),
            (client.url, {"token": "pässword"}, "token"),
            (f"{client.url}/static", {}, "address"),
            (nobody, {}, "rewp serve"),
            ("http://127.0.0.1:port", {}, "address"),
            (f"https://{nobody}", {"tls_cert": junk}, "junk.pem"),
        ):
            with pytest.raises(InputError, match=cause):
                command.bridge(url, **{"lsl": name} | options)
    assert capsys.readouterr().out == ""
