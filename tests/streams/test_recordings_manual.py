"""The examples of docs/recordings.md and docs/logs.md."""

import re
import shlex
from pathlib import Path

import numpy as np

from rewp.schema.logs import LogColumns
from rewp.streams.files import formats
from support.command import rewp
from support.recordings import RATE, noise, write_brainvision

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    text = (DOCS / name).read_text(encoding="utf-8")
    return text, dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))


def run(commands, folder):
    return [rewp(*shlex.split(line)[1:], cwd=folder) for line in commands.splitlines()]


def test_the_page_on_recordings(tmp_path):
    text, examples = page("recordings.md")
    assert "at 250 Hz" in run(examples["sh"], tmp_path)[-1].stdout
    assert [suffix for listed in formats._READERS.values() for suffix in listed if f"`{suffix}`" not in text] == []


def test_the_page_on_logs(tmp_path):
    text, examples = page("logs.md")
    samples = np.cumsum(np.random.default_rng(0).integers(250, 450, 10))
    write_brainvision(tmp_path / "run-1.vhdr", noise(4500) / 4, [(at, 40) for at in samples])
    rows = ["fb.started,points,pair,door", *(f"{60 + at / RATE},{at},A|B,A" for at in samples)]
    (tmp_path / "doors.csv").write_text("\n".join(rows), encoding="utf-8")
    (tmp_path / "markers.toml").write_text(examples["toml"], encoding="utf-8")
    inspected, decoded = run(examples["sh"], tmp_path)
    said = "10 feedbacks were joined to doors.csv by their times, with a residual of 0.0 ms"
    assert said in inspected.stdout
    assert said in decoded.stderr
    assert re.findall(r'"type":"trial".*?"reward":(\d+)', decoded.stdout) == list(map(str, samples))
    assert [key for key in LogColumns.model_fields if f"`{key}" not in text] == []
