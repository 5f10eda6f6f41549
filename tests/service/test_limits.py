"""Input past each limit is refused, by a server that may take 2 GB."""

import json
import resource
import socket
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed

from rewp.schema import limits
from support.sender import INGEST
from support.server import Server, until
from support.signals import codes, of_type


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("capped") / "data") as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        yield server
        assert server.call("GET", "/healthz") == {"status": "ok"}


def ingest(rate=250, channels=8):
    return {"eeg": {"ingest": {"rate": rate, "channels": [f"E{n}" for n in range(channels)]}}}


@pytest.mark.parametrize(
    ("route", "size"),
    [("sessions", limits.MAX_JSON_BYTES), ("models", limits.MAX_MODEL_BYTES), ("recordings", limits.MAX_UPLOAD_BYTES)],
)
def test_a_body_that_is_too_large_is_refused_before_it_is_sent(capped, route, size):
    head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\n"
    with socket.create_connection(("127.0.0.1", capped.port), timeout=20) as connection:
        connection.sendall(f"{head}Content-Length: {size + 1}\r\n\r\n".encode())
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 413")
    assert f"{size >> 20} MiB".encode() in answer


def test_a_body_of_unknown_length_is_cut_off_at_the_limit(capped):
    pieces = iter([b" " * limits.MAX_JSON_BYTES, b"{}"])
    assert "1 MiB" in capped.refusal(413, "POST", "/v1/sessions", content=pieces)


@pytest.mark.parametrize("depth", [limits.MAX_JSON_DEPTH + 1, 400_000])
def test_deep_json_is_refused(capped, depth):
    assert "nested deeper" in capped.refusal(400, "POST", "/v1/sessions", content=b"[" * depth + b"]" * depth)


@pytest.mark.parametrize(
    ("body", "status", "limit"),
    [
        (ingest(channels=limits.MAX_EEG_CHANNELS + 1), 400, limits.MAX_EEG_CHANNELS),
        (ingest(channels=limits.MAX_STREAM_CHANNELS + 1), 422, limits.MAX_STREAM_CHANNELS),
        (ingest(rate=1e9), 422, limits.MAX_RATE),
        (ingest(rate=10), 422, limits.MIN_RATE),
        (ingest() | {"participant": "x" * 201}, 422, limits.MAX_NAME),
        (ingest() | {"marker_map": {str(n): {"event": "block"} for n in range(5001)}}, 422, limits.MAX_MAPPED_LABELS),
    ],
)
def test_a_session_past_a_limit_is_told_the_limit(capped, body, status, limit):
    assert f"{limit:g}" in capped.refusal(status, "POST", "/v1/sessions", body)


def test_the_largest_layout_is_taken(capped):
    id = capped.open(**ingest(limits.MAX_RATE, limits.MAX_EEG_CHANNELS))
    assert len(capped.act(id, "stop")["channels"]) == limits.MAX_EEG_CHANNELS


def test_a_message_that_is_too_large_closes_only_its_websocket(capped):
    id = capped.open(**INGEST)
    with capped.socket(id, "ingest") as sender, pytest.raises(ConnectionClosed):
        sender.recv()
        sender.send(bytes(limits.MAX_MESSAGE_BYTES + 1))
        sender.recv()
    assert capped.state(id)["status"] == "running"
    capped.act(id, "stop")


def test_a_flood_of_markers_is_refused_or_reported(capped):
    id = capped.open(loop="behaviour")
    flood = [{"marker": {"event": "block"}, "stamp": 5.0}] * limits.MAX_MARKERS_PER_SECOND
    assert "1000" in capped.refusal(429, "POST", f"/v1/sessions/{id}/markers", flood + flood)
    for _ in range(2):
        until(lambda: capped.api.post(f"/v1/sessions/{id}/markers", json=flood).is_success)
    capped.act(id, "stop")
    assert "marker_flood" in codes(capped.events(id))


def test_sessions_past_the_limit_wait_for_a_free_place(capped):
    ids = [capped.open(**INGEST) for _ in range(limits.MAX_SESSIONS)]
    assert "Stop one first" in capped.refusal(429, "POST", "/v1/sessions", INGEST)
    capped.act(ids.pop(), "stop")
    for id in [*ids, capped.open(**INGEST)]:
        capped.act(id, "stop")


def test_subscribers_past_the_limit_are_told_so(capped):
    id = capped.open(loop="behaviour")
    with ExitStack() as sockets:
        for _ in range(limits.MAX_SUBSCRIBERS):
            sockets.enter_context(capped.socket(id)).recv()
        with capped.socket(id) as surplus, pytest.raises(ConnectionClosed, match="4429"):
            surplus.recv()
        capped.act(id, "stop")


def test_a_subscriber_that_stops_reading_is_dropped_and_can_resume(capped):
    id, notes = capped.open(loop="behaviour"), 1000
    small = socket.socket()
    small.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    small.connect(("127.0.0.1", capped.port))
    with capped.socket(id, sock=small, max_queue=1, ping_interval=None) as stalled, capped.socket(id) as reading:
        for _ in range(notes):
            capped.act(id, "notes", {"text": "x" * limits.MAX_NOTE})
        capped.act(id, "markers", {"marker": {"event": "feedback"}})
        assert of_type([json.loads(reading.recv(20)) for _ in range(notes + 2)], "trial")
        until(lambda: "rewp_dropped_subscribers_total 1.0" in capped.api.get("/metrics").text)
        heard = []
        with pytest.raises(ConnectionClosed):
            while True:
                heard.append(json.loads(stalled.recv(20)))
    capped.act(id, "stop")

    assert len(heard) < notes
    assert heard + capped.events(id, after=heard[-1]["seq"]) == capped.events(id)
