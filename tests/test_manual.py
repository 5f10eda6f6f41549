"""The manual is true."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from rewp.schema import limits
from rewp.service.settings import Settings
from support.command import REWP, rewp

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def test_the_first_session_runs_word_for_word(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    here = {"cwd": tmp_path, "env": os.environ | {"REWP_PORT": port}}
    with ExitStack() as background:
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", read("docs/first-session.md"), re.DOTALL):
            if language == "python":
                subprocess.run([sys.executable, "-c", block.replace("8420", port)], check=True, **here)
                continue
            for line in block.splitlines():
                if line.endswith("&"):
                    process = subprocess.Popen([REWP, *shlex.split(line)[1:-1]], stdout=subprocess.PIPE, **here)
                    background.enter_context(process)
                    background.callback(process.terminate)
                    assert "serve" not in line or port.encode() in process.stdout.readline()
                else:
                    subprocess.run(line.replace("rewp", shlex.quote(str(REWP)), 1), shell=True, check=True, **here)

    events = [json.loads(line) for line in read(tmp_path / "p01.jsonl").splitlines()]
    trials = [event for event in events if event["type"] == "trial"]
    assert len(trials) == len(read(tmp_path / "p01.csv").splitlines()) - 1 == 100
    assert not trials[0]["weak"]
    assert "peaks" in json.loads(read(tmp_path / "report.json"))


def test_the_examples_of_decoding_run(tmp_path):
    rewp("simulate", "--runs", 2, "-o", tmp_path)
    (_, command), (_, script) = re.findall(r"```(sh|python)\n(.*?)```", read("docs/decoding.md"), re.DOTALL)
    assert "Valence" in rewp(*shlex.split(command)[1:], cwd=tmp_path).stdout
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert len(aucs := re.findall(r"[01]\.\d*", printed.splitlines()[-1])) == 5
    assert sum(map(float, aucs)) / 5 > 0.55


def test_the_functions_run_as_shown(tmp_path):
    rewp("simulate", "--runs", 3, "--trials", 40, "--channels", 8, "--effect", 3, "-o", tmp_path)
    (script,) = re.findall(r"```python\n(.*?)```", read("docs/commands.md"), re.DOTALL)
    auc, trials, latency = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert (float(auc) > 0.7, trials, 0.2 < float(latency) < 0.4) == (True, "40", True)
    assert "decode" in subprocess.check_output([sys.executable, "-m", "rewp", "--help"], text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_option_in_the_manual_exists():
    lines = re.findall(r"\brewp (\w+)((?: [^`\n|]*)? --[^`\n|]*)", "\n".join(map(read, PAGES)))
    commands = set(re.findall(r"^  (\w+)  ", rewp("--help").stdout, re.MULTILINE))
    helps = {command: rewp(command, "--help").stdout for command in commands}
    used = {(command, option) for command, rest in lines for option in re.findall(r"--[\w-]+", rest)}
    assert len(used) > 15
    assert [(command, option) for command, option in used if option not in helps.get(command, option)] == []


def test_every_setting_and_limit_is_stated():
    page = read("docs/deployment.md")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
    for name, limit in vars(limits).items():
        if name.startswith("MAX") and name not in ("MAX_HORIZON", "MAX_REWARD"):
            spellings = (f"{limit:,.0f}", f"{limit / 2**20:g} MiB", f"{limit / 2**30:g} GiB")
            assert any(spelling in page for spelling in spellings), name
