"""A real `rewp serve` process."""

import json
import os
import subprocess
import time
import tomllib
from pathlib import Path

import httpx
from websockets.sync.client import connect

from support.command import REWP


class Server:
    """Use it in a `with`. `api` is an httpx client, `url` the address, and `log()` what it has logged.

    After `kill` or `stop`, `start` brings it back on the same port and data.
    """

    def __init__(self, data, *arguments, token=None, env=None, **popen):
        self.data, self.token, self.port = Path(data), token, 0
        self._arguments, self._popen = list(map(str, arguments)), popen
        self._env = os.environ | ({"REWP_TOKEN": token} if token else {}) | (env or {})
        self._log = self.data.with_name(f"{self.data.name}.log")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def __enter__(self):
        return self.start()

    def __exit__(self, error, *_):
        self.stop()
        assert error or "Traceback" not in self.log(), self.log()

    def start(self):
        command = [REWP, "serve", "--port", str(self.port), "--data", self.data, *self._arguments]
        with self._log.open("a", encoding="utf-8") as log:
            options = {"stdout": subprocess.PIPE, "stderr": log, "env": self._env, "encoding": "utf-8"}
            self.process = subprocess.Popen(command, **options | self._popen)
        with self.process.stdout:
            self.url = self.process.stdout.readline().strip().rstrip("/")
        assert self.url, self.log()
        self.port = int(self.url.rpartition(":")[2])
        self.api = httpx.Client(base_url=self.url, headers=self.headers, timeout=120, trust_env=False, verify=False)
        self.api.get("/healthz").raise_for_status()
        return self

    def stop(self):
        self.api.close()
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.api.close()

    def log(self):
        return self._log.read_text(encoding="utf-8")

    def call(self, method, path, body=None, **options):
        """The JSON answer to a request that must succeed."""
        answer = self.api.request(method, path, json=body, **options)
        assert answer.is_success, f"{answer.status_code}: {answer.text}"
        return answer.json() if answer.content else None

    def open(self, **request):
        """Open a session and return its id."""
        return self.call("POST", "/v1/sessions", request)["id"]

    def state(self, id):
        return self.call("GET", f"/v1/sessions/{id}")

    def trials(self, id):
        return self.call("GET", f"/v1/sessions/{id}/trials")

    def act(self, id, action, body=None):
        return self.call("POST", f"/v1/sessions/{id}/{action}", body)

    def refusal(self, status, method, path, body=None, **options):
        """The message with which a request is refused."""
        answer = self.api.request(method, path, json=body, **options)
        assert answer.status_code == status, answer.text
        return answer.json()["detail"]

    def upload(self, *paths, route="/v1/recordings", **fields):
        return self.call(
            "POST", route, files=[("files", (path.name, path.read_bytes())) for path in paths], data=fields
        )

    def add_model(self, path):
        return self.call("POST", "/v1/models", content=Path(path).read_bytes())["id"]

    def socket(self, id, route="events", **options):
        address = f"{self.url.replace('http', 'ws', 1)}/v1/sessions/{id}/{route}"
        return connect(address, **{"additional_headers": self.headers, "proxy": None, "max_queue": None} | options)

    def events(self, id, trials=None, after=0, timeout=90):
        """Events up to the given number of trials, or else to the session's end."""
        found = []
        with self.socket(id, f"events?after={after}") as socket:
            if trials is None:
                return [json.loads(message) for message in socket]
            while trials:
                found.append(json.loads(socket.recv(timeout)))
                trials -= found[-1]["type"] == "trial"
        return found

    def finished(self, kind, job):
        """A calibration or a report, once it no longer runs."""
        return until(lambda: (now := self.call("GET", f"/v1/{kind}/{job['id']}"))["status"] != "running" and now, 200)


def until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def marker_map(path):
    return tomllib.loads(Path(path).read_text(encoding="utf-8"))["markers"]
