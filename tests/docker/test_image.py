"""The Dockerfile, built and run with buildah on a Debian base made by debootstrap. It takes minutes, and root."""

import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support.network import lab
from support.server import until

ROOT = Path(__file__).parents[2]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
DASHBOARD = "import httpx; print(httpx.get('http://127.0.0.1:8420/', trust_env=False).raise_for_status().text)"

pytestmark = [
    pytest.mark.skipif(not os.environ.get("REWP_TEST_IMAGE"), reason="set REWP_TEST_IMAGE=1 to build the image"),
    pytest.mark.timeout(2400),
]


@pytest.fixture
def buildah(tmp_path):
    def call(*words):
        return subprocess.check_output([*call.command, *map(str, words)], text=True).strip()

    call.command = [
        "env",
        "BUILDAH_ISOLATION=chroot",
        "buildah",
        f"--root={tmp_path}/store",
        f"--runroot={tmp_path}/run",
    ]
    yield call
    call("rm", "--all")
    call("rmi", "--all", "--force")


def test_the_image_serves_replays_and_stops(buildah, tmp_path):
    debian = tmp_path / "debian"
    subprocess.run(["debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", debian], check=True)
    base = buildah("from", "scratch")
    buildah("add", base, debian, "/")
    buildah("add", base, CERTIFICATES, CERTIFICATES)  # whatever this machine trusts for its packages
    buildah("config", f"--env=PIP_CERT={CERTIFICATES}", "--env=PATH=/usr/sbin:/usr/bin:/sbin:/bin", base)
    buildah("commit", base, "base")
    buildah(
        "build", "--format=docker", "--build-arg=BASE=localhost/base", "-f", ROOT / "docker/Dockerfile", "-t=rewp", ROOT
    )

    config = json.loads(buildah("inspect", "--type=image", "rewp"))["Docker"]["config"]
    assert (config["User"], list(config["Volumes"])) == ("10001", ["/data"])
    container = buildah("from", "rewp")

    def inside(*words, **env):
        """As `docker exec` would. The container's volume lasts from one command to the next."""
        settings = [f"--env={name}={value}" for name, value in env.items()]
        return [*buildah.command, "run", "--network=host", *settings, container, "--", *words]

    with lab() as (_, _, machine):
        service = machine.start(*inside(*config["Entrypoint"], *config["Cmd"], REWP_LSL_PEERS="127.0.0.1"))
        health_check = inside(*config["Healthcheck"]["Test"][1:])
        until(lambda: machine.start(*health_check, stderr=subprocess.DEVNULL).wait() == 0)
        assert "<html" in machine.output(*inside("python", "-c", DASHBOARD))
        assert "100 trials" in machine.output(*inside("python", "/opt/rewp/replay.py", REPLAY_SPEED=200))
        assert machine.output(*inside("rewp", "simulate", "--runs=2", "--trials=40", "-o", "/data/sim"))
        for command in ("calibrate -o sim.rewp", "report -o sim.html"):
            machine.output(*inside("sh", "-c", f"rewp {command} /data/sim/run-*.vhdr --markers /data/sim/markers.toml"))

        children = psutil.Process(service.pid).children(recursive=True)
        server = next(child for child in children if child.cmdline()[0].startswith("/opt/rewp"))
        assert server.uids().real == 10001
        server.send_signal(signal.SIGTERM)
        assert service.wait(30) == 0
        assert len(machine.output(*inside("cat", "/data/token"))) >= 32
        print("The installation takes", machine.output(*inside("du", "-sh", "/opt/rewp")))
