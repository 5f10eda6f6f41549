"""The amplifier's PC and the service on two networks, with a router between them and clocks that differ."""

import json
import shutil
import subprocess
import sys

import pytest

from support.command import REWP, rewp
from support.network import AMPLIFIER, SERVICE, lab
from support.server import marker_map, until

TRIALS = 12
URL, ENV = f"http://{SERVICE}:8420", {"REWP_TOKEN": "secret"}
CALL = """
import json, sys
from urllib.request import ProxyHandler, Request, build_opener
headers = {"Authorization": "Bearer secret", "Content-Type": "application/json"}
body = sys.argv[2].encode() or None
request = Request("http://127.0.0.1:8420/v1" + sys.argv[1], body, headers)
print(build_opener(ProxyHandler({})).open(request).read().decode())
"""
RIG = """
import time, numpy, pylsl
info = pylsl.StreamInfo("cap", "EEG", 4, 250, "float32", "serial")
info.set_channel_labels(["Fz", "FCz", "Cz", "Pz"])
eeg, task = pylsl.StreamOutlet(info), pylsl.StreamOutlet(pylsl.StreamInfo("task", "Markers", 1, 0, "string", "task"))
start, random = pylsl.local_clock(), numpy.random.default_rng(0)
for chunk in range(1, 2000):
    time.sleep(max(0, start + chunk / 10 - pylsl.local_clock()))
    eeg.push_chunk(random.normal(0, 5, (25, 4)), start + chunk / 10)
    if chunk % 5 == 0:
        task.push_sample(['{"event": "feedback"}'], start + chunk / 10)
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    rewp("simulate", "--runs", 1, "--trials", TRIALS, "--channels", 8, "-o", folder)
    return next(folder.glob("run-*.vhdr"))


@pytest.fixture
def machines():
    with lab() as three:
        yield three


def serve(machine, data, **env):
    process = machine.start(REWP, "serve", "--host", "0.0.0.0", "--data", data, env=ENV | env, stdout=subprocess.PIPE)
    assert process.stdout.readline()

    def call(path, body=None):
        return json.loads(machine.output(sys.executable, "-S", "-c", CALL, path, json.dumps(body) if body else ""))

    return call


def assert_as_decoded(call, session, recording):
    """Half a sample's error between the two clocks would move an onset."""
    until(lambda: call(f"/sessions/{session}")["trials"] == TRIALS)
    lines = rewp("decode", recording, "--markers", recording.with_name("markers.toml")).stdout.splitlines()
    expected = [event for event in map(json.loads, lines) if event["type"] == "trial"]
    trials = call(f"/sessions/{session}/trials")
    assert any(trial["status"] == "ok" for trial in trials)
    for trial, offline in zip(trials, expected, strict=True):
        assert (trial["status"], trial["onset"]) == (offline["status"], offline["onset"])
        assert trial["rewp_uv"] == pytest.approx(offline["rewp_uv"], abs=0.01)
    return trials


def test_a_named_peer_is_reached_even_through_address_translation(machines, recording, tmp_path):
    amplifier, router, service = machines
    if shutil.which("iptables"):  # as on Docker's own network
        router.shell("iptables -t nat -A POSTROUTING -o amplifier -j MASQUERADE")
    amplifier.start(REWP, "replay", recording, "--lsl", "cap", "--speed", 20)
    call = serve(service, tmp_path / "data", REWP_LSL_PEERS=AMPLIFIER)
    until(lambda: len(call("/streams")) == 2)
    assert json.loads(service.output(REWP, "streams", "--json")) == []

    request = {"eeg": {"lsl": "cap"}, "markers": {"lsl": "cap-markers"}}
    session = call("/sessions", request | {"marker_map": marker_map(recording.with_name("markers.toml"))})["id"]
    first = assert_as_decoded(call, session, recording)[0]
    assert 0 < call("/clock")["now"] - (first["stamp"] - first["onset"]) < 120


def test_a_peer_that_restarts_while_its_cable_is_out_is_taken_up_again(machines, tmp_path):
    amplifier, router, service = machines
    rig = amplifier.start(sys.executable, "-c", RIG, stderr=subprocess.DEVNULL)
    call = serve(service, tmp_path / "data", REWP_LSL_PEERS=AMPLIFIER)
    session = "/sessions/" + call("/sessions", {"eeg": {"lsl": "cap"}, "markers": {"lsl": "task"}})["id"]

    def decoded_since(moment):
        return [trial for trial in call(f"{session}/trials") if trial["status"] == "ok" and trial["stamp"] > moment]

    until(lambda: decoded_since(0))
    router.shell("ip link set amplifier down")
    rig.kill()
    until(lambda: call(session)["health"]["stream"] == "lost")
    amplifier.start(sys.executable, "-c", RIG, stderr=subprocess.DEVNULL)
    back = call("/clock")["now"]
    router.shell("ip link set amplifier up")
    assert until(lambda: decoded_since(back))[0]["stamp"] < call("/clock")["now"]
    assert call(session)["health"]["stream"] == "flowing"


def test_the_bridge_loses_nothing_in_an_outage(machines, recording, tmp_path):
    amplifier, router, service = machines
    call = serve(service, tmp_path / "data")
    refused = amplifier.start(REWP, "bridge", URL, "--lsl", "cap", stderr=subprocess.PIPE)
    replay = amplifier.start(REWP, "replay", recording, "--lsl", "cap", "--speed", 8)
    assert "--token" in refused.communicate()[1]
    streams = "--lsl", "cap", "--lsl-markers", "cap-markers", "--markers", recording.with_name("markers.toml")
    session = amplifier.start(REWP, "bridge", URL, *streams, env=ENV, stdout=subprocess.PIPE).stdout.readline().strip()

    until(lambda: call(f"/sessions/{session}")["trials"])
    router.shell("ip link set service down")
    assert replay.wait(60) == 0
    assert call(f"/sessions/{session}")["trials"] < TRIALS
    router.shell("ip link set service up")

    first = assert_as_decoded(call, session, recording)[0]
    assert 0 < call("/clock")["now"] - (first["stamp"] - first["onset"]) < 120
    assert call(f"/sessions/{session}")["simulated"]
    samples = json.loads(rewp("inspect", recording, "--json").stdout)["samples"]
    until(lambda: round(call(f"/sessions/{session}")["health"]["seconds"] * 250) == samples)
