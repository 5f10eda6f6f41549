"""Who gets in, and what they can name. Every server here is the test's own."""

import shutil
import ssl
import stat
import subprocess
import zipfile

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from support.command import rewp
from support.sender import INGEST, Experiment, eeg_message
from support.server import Server

TOKEN, OUTSIDE = "s3cret-t0ken", "https://board.example"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    options = ("--origins", OUTSIDE, "--hosts", "rig.example", "--log-level", "debug")
    with Server(tmp_path_factory.mktemp("guarded") / "data", *options, token=TOKEN) as server:
        server.session = Experiment(3).play(server, server.open(**INGEST))
        with httpx.Client(base_url=server.url, trust_env=False) as server.stranger:
            yield server
    assert TOKEN not in server.log()


def test_every_route_but_liveness_and_the_pages_needs_the_token(guarded):
    paths = guarded.call("GET", "/openapi.json")["paths"] | {"/openapi.json": ["get"]}
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
                answer = guarded.stranger.request(method, path.format(id=guarded.session, name="x"), headers=headers)
                assert answer.status_code == (200 if path == "/healthz" else 401), (method, path)
    assert guarded.stranger.get("/").is_success
    assert guarded.stranger.get("/static/rewp.js").is_success
    assert guarded.stranger.get("/v1/sessions", params={"token": TOKEN}).is_success


def test_a_task_token_runs_its_own_sessions_task_and_nothing_else(guarded):
    id = guarded.open(**INGEST, task={"name": "reversal"})
    token = guarded.call("GET", f"/v1/sessions/{id}/task_token")["token"]
    headers = {"Authorization": f"Bearer {token}"}
    allowed = set()
    for path, methods in guarded.call("GET", "/openapi.json")["paths"].items():
        for method in methods:
            own, other = (
                guarded.stranger.request(method, path.format(id=each, name="unnamed"), headers=headers).status_code
                for each in (id, guarded.session)
            )
            assert other == 403 or path in ("/healthz", "/v1/clock")
            allowed |= {path.removeprefix("/v1/sessions/{id}")} if own != 403 else set()
    assert allowed - {"/hold"} == {"", "/next", "/markers", "/notes", "/healthz", "/v1/clock"}
    for route in ("events", "traces"):
        with pytest.raises(InvalidStatus, match="403"):
            guarded.socket(id, route, additional_headers=headers)
    with guarded.socket(id, "ingest", additional_headers=headers) as socket:
        assert "ready" in socket.recv(20)
        socket.send(eeg_message(Experiment(1).eeg, 0))
        assert "no EEG" in socket.recv(20)

    moved = token.replace(id, guarded.session)
    assert guarded.stranger.get(f"/v1/sessions/{guarded.session}", params={"token": moved}).status_code == 401
    guarded.act(id, "stop")
    guarded.call("DELETE", f"/v1/sessions/{id}")
    assert guarded.stranger.get(f"/v1/sessions/{id}", headers=headers).status_code == 404


@pytest.mark.parametrize("route", ["events", "traces", "ingest"])
def test_websockets_need_the_token_and_a_known_origin(guarded, route):
    with pytest.raises(InvalidStatus, match="401"):
        guarded.socket(guarded.session, route, additional_headers={})
    with pytest.raises(InvalidStatus, match="403"):
        guarded.socket(guarded.session, route, origin="https://other.example")
    page = {"additional_headers": {}, "origin": OUTSIDE}
    with guarded.socket(guarded.session, route, **page) as socket, pytest.raises(ConnectionClosed, match="4401"):
        socket.recv()
    with guarded.socket(guarded.session, f"{route}?token={TOKEN}", **page) as socket:
        assert socket.recv(20)


@pytest.mark.parametrize("header", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}])
def test_a_strange_host_or_origin_is_refused_with_or_without_a_token(server, guarded, header):
    for each in (server, guarded):
        assert "add" in each.refusal(403, "GET", "/v1/sessions", headers=header)


def test_named_hosts_and_origins_are_let_in(guarded):
    guarded.call("GET", "/v1/sessions", headers={"Host": f"rig.example:{guarded.port}"})
    asking = {"Origin": OUTSIDE, "Access-Control-Request-Method": "POST"}
    assert guarded.stranger.options("/v1/sessions", headers=asking).headers["access-control-allow-origin"] == OUTSIDE


def test_data_files_are_private_to_their_owner(guarded):
    paths = [guarded.data, *guarded.data.rglob("*")]
    assert len(paths) > 6
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--hosts", "proxy.example")])
def test_off_loopback_or_behind_a_proxy_a_token_is_made_and_kept_out_of_the_log(tmp_path, option):
    with Server(tmp_path / "data", *option) as server:
        token = (server.data / "token").read_text(encoding="utf-8")
        server.refusal(401, "GET", "/v1/sessions")
        assert server.call("GET", f"/v1/sessions?token={token}") == []
    assert len(token) >= 32
    assert token not in server.log() + server.url


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_serves_https_and_secure_websockets(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=rewp -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    with Server(tmp_path / "data", "--tls-cert", cert, "--tls-key", key) as server:
        assert server.url.startswith("https://")
        with server.socket(server.open(loop="behaviour"), ssl=ssl.create_default_context(cafile=cert)) as socket:
            assert "started" in socket.recv(20)
    assert "PEM" in rewp("serve", "--data", tmp_path / "data", "--port", 0, "--tls-cert", key, check=False).stderr


def test_no_upload_can_name_a_place_on_the_server(server, simulated, tmp_path):
    header = (simulated / "run-1.vhdr").read_text(encoding="utf-8")
    pointing = header.replace("=run-1.", f"={simulated}/run-1.").encode()
    with zipfile.ZipFile(tmp_path / "up.zip", "w") as archive:
        archive.writestr("../../../escaped.txt", "x")
    for name, content in [
        ("run-1.vhdr", pointing),
        ("up.zip", (tmp_path / "up.zip").read_bytes()),
        ("../../../escaped.txt", b"x"),
        ("..\\..\\..\\escaped.txt", b"x"),
    ]:
        server.refusal(400, "POST", "/v1/recordings", files=[("files", (name, content))])
    assert not list(server.data.parent.rglob("*escaped*"))


def test_no_request_can_name_a_place_on_the_server(server, tmp_path):
    (rig := tmp_path / "rig.toml").write_text('unit = "uV"', encoding="utf-8")
    assert "preset" in server.refusal(400, "POST", "/v1/sessions", INGEST | {"rig": str(rig)})
    for path in ("/static/..%2f__init__.py", "/v1/sessions/..%2f..%2frewp.sqlite/recording", "/v1/reports/%2e%2e/file"):
        server.refusal(404, "GET", path)
