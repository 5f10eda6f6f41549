"""The Compose file, and its two services run as plain processes with the settings that it gives them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.server import Server

DOCKER = Path(__file__).parents[2] / "docker"


def services(**env):
    if not shutil.which("docker-compose"):
        pytest.skip("no docker-compose")
    yaml = pytest.importorskip("yaml")
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "--profile", "replay", "config"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("REWP_")}
    return yaml.safe_load(subprocess.check_output(command, env=plain | env))["services"]


def test_it_stays_on_loopback_unless_told_otherwise():
    assert "127.0.0.1" in json.dumps(services()["rewp"]["ports"])
    rewp = services(NETWORK_MODE="host", REWP_LSL_PEERS="amp-pc")["rewp"]
    assert (rewp["network_mode"], rewp["environment"]["REWP_LSL_PEERS"]) == ("host", "127.0.0.1,amp-pc")
    assert "ports" not in rewp


def test_the_health_check_and_the_replay_profile(tmp_path):
    def run(script):
        return subprocess.run([sys.executable, DOCKER / script], env=env, capture_output=True, text=True)

    with Server(tmp_path / "data", token="secret") as server:
        settings = services(REWP_PORT=str(server.port), REWP_TOKEN="secret", REPLAY_SPEED="200")["replay"]
        env = os.environ | {"REWP_HOST": "0.0.0.0"} | settings["environment"]
        assert run("healthcheck.py").returncode == 0
        done = run("replay.py")
        assert "100 trials were decoded" in done.stdout, done.stderr
        (session,) = server.call("GET", "/v1/sessions")
        assert (session["simulated"], session["status"]) == (True, "stopped")
    assert run("healthcheck.py").returncode == 1
