import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"

# PsychoPy needs a screen. This stands in for its window and for a participant who presses the first key.
PSYCHOPY = """
import time
from types import SimpleNamespace
from unittest.mock import Mock

visual = Mock()
core = SimpleNamespace(getTime=lambda: time.perf_counter() - 1000, wait=lambda seconds: time.sleep(seconds / 10))
event = SimpleNamespace(waitKeys=lambda keyList: keyList[:1])
"""


def standalone_python():
    """Python 3.10 where it is installed. Either way no installed package can be imported, so neither can rewp."""
    ask = ["python3.10", "-c", "import sys; print(sys.executable)"]
    try:
        return [subprocess.check_output(ask, text=True, env=os.environ | {"PYENV_VERSION": "3.10"}).strip(), "-S"]
    except (OSError, subprocess.CalledProcessError):
        return [sys.executable, "-S"]


def run(name, server, python=(sys.executable,), **env):
    command = [*python, EXAMPLES / name, server.url]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"} | env)
    assert done.returncode == 0, done.stderr
    return [line.split() for line in done.stdout.splitlines()]


def test_subscriber(server, client):
    client.open(eeg={"simulated": {"speed": 100}}, task={"name": "reversal", "trials": 5})
    assert [line[0] for line in run("subscriber.py", server)] == ["1", "2", "3", "4", "5"]
    assert len((EXAMPLES / "subscriber.py").read_text(encoding="utf-8").splitlines()) <= 10


def test_psychopy_loop(server, client, tmp_path):
    (tmp_path / "psychopy.py").write_text(PSYCHOPY, encoding="utf-8")
    rows = run("psychopy_words.py", server, standalone_python(), PYTHONPATH=str(tmp_path))
    trials = client.trials(client.sessions()[0])
    assert len(rows) == len(trials) == 12
    assert trials[["stimulus", "choice", "rt", "learner.rpe"]].notna().all(axis=None)
    assert trials["valence.p_positive"].notna().sum() >= 6
    assert [row[0] for row in rows] == trials["stimulus"].tolist()


def test_pushed_eeg(server):
    _, *rows = run("push_eeg.py", server)
    assert [(trial, round(float(onset)), *rest) for trial, onset, *rest in rows] == [
        ("1", 3, "ok", "True"),
        ("2", 4, "ok", "True"),
    ]
