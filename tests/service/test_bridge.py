import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pylsl
import pytest

from support.amplifier import CAP, marker_outlet, outlet, unique
from support.bench import CODES, MARKER_MAP, ONSETS, Session, clean_trials, experiment, served
from support.command import REWP, rewp

EEG = experiment()

client = pytest.fixture(served, scope="module", name="client")


@contextmanager
def bridge(client, *arguments):
    """Yields the session that it feeds."""
    with subprocess.Popen([REWP, "bridge", client.url, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Session(client, process.stdout.readline().strip())
        finally:
            process.send_signal(signal.SIGTERM)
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


def test_bad_input_is_explained(client):
    name = unique()
    _source = outlet(name)
    other = client.open(eeg={"ingest": {"rate": 250, "channels": ["Fz", "T7"]}}).id
    for arguments, cause in (
        ([], "--lsl"),
        (["--lsl", name, "--session", other], "lacks T7"),
        (["--lsl", name, "--session", "absent"], "absent"),
    ):
        done = rewp("bridge", client.url, *arguments, check=False)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
