"""No EEG outlives its deletion, and a full disk or a paused terminal stops nothing."""

import fcntl
import os
import resource
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import httpx
import psutil
import pytest

from rewp.common.errors import InputError
from rewp.schema.limits import MAX_WORKERS
from rewp.service.service import Service
from support.command import REWP
from support.sender import INGEST, Experiment
from support.server import Server, until


def recorded(server, trials=3):
    return server.act(Experiment(trials).play(server, server.open(**INGEST)), "stop")["id"]


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_folder_that_has_lost_its_database_is_refused_and_not_cleared(tmp_path):
    (recording := tmp_path / "sessions" / "0123456789ab" / "run-01.xdf").parent.mkdir(parents=True)
    recording.write_bytes(b"EEG")
    with pytest.raises(InputError, match="Put the database back"):
        Service(tmp_path)
    assert recording.exists()


def test_a_deletion_that_leaves_files_fails_and_stays_listed(server, tmp_path):
    id = recorded(server)
    folder = server.data / "sessions" / id
    folder.symlink_to(shutil.move(folder, tmp_path))  # Even root cannot remove the files through this.
    assert "delete it again" in server.refusal(507, "DELETE", f"/v1/sessions/{id}")
    assert len(server.trials(id)) == 3

    folder.unlink()
    shutil.move(tmp_path / id, folder)
    server.call("DELETE", f"/v1/sessions/{id}")
    assert not folder.exists()


def test_a_calibration_and_a_deletion_at_once_never_both_succeed(server):
    with ThreadPoolExecutor() as pool:
        for _ in range(6):
            id = recorded(server, 1)
            job = pool.submit(server.api.post, "/v1/calibrations", json={"sessions": [id]})
            deletion = pool.submit(server.api.delete, f"/v1/sessions/{id}")
            if job.result().is_success:
                # One trial is too few, so the job may have failed, and let go, before the deletion came.
                error = server.finished("calibrations", job.result().json())["error"]
                assert "one class only" in error
                assert deletion.result().status_code in (204, 409)
            else:
                assert (job.result().status_code, deletion.result().status_code) in ((404, 204), (409, 204))


def test_a_job_whose_last_write_fails_ends_and_frees_its_source(tmp_path):
    with Server(tmp_path / "data") as server:
        id = recorded(server, 1)
        job = server.call("POST", "/v1/calibrations", {"sessions": [id]})
        limit_files(server, 0)
        assert server.finished("calibrations", job)["status"] == "failed"
        limit_files(server, resource.RLIM_INFINITY)
        server.call("DELETE", f"/v1/sessions/{id}")


@contextmanager
def small_disk(folder):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_restart_on_a_full_disk_lets_room_be_made(tmp_path):
    """After a kill a session waits to be recovered. After a clean stop SQLite lacks the files that it works with."""
    (tmp_path / "data").mkdir()
    with small_disk(tmp_path / "data") as data, Server(data, token="secret") as server:
        older = [recorded(server, 20) for _ in range(2)]
        last = Experiment(4).play(server, server.open(**INGEST))
        for end, status in ((server.kill, "interrupted"), (server.stop, "stopped")):
            end()
            with pytest.raises(OSError, match="No space"):
                (data / f"filler-{status}").write_bytes(bytes(3 << 20))
            server.start()
            assert server.call("GET", "/v1/sessions")[0]["status"] == status
            server.call("DELETE", f"/v1/sessions/{older.pop()}")
            assert server.act(last, "continue")["status"] == "running"
            assert [trial["status"] for trial in server.trials(last)] == ["ok"] * 4


def test_a_log_that_nobody_reads_stops_neither_sessions_nor_requests(tmp_path):
    unread, log = os.pipe()
    fcntl.fcntl(log, fcntl.F_SETPIPE_SZ, 4096)
    command = [REWP, "serve", "--port", "0", "--data", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            with httpx.Client(base_url=process.stdout.readline().strip(), trust_env=False, timeout=30) as api:
                for _ in range(100):  # Each refusal is logged, by the event loop.
                    assert api.get("/healthz", headers={"Host": "other.example"}).status_code == 403
                id = api.post("/v1/sessions", json={"loop": "behaviour"}).json()["id"]
                for marker in (uuid.uuid4().hex, {"event": "feedback", "reward": 1}):
                    api.post(f"/v1/sessions/{id}/markers", json={"marker": marker})
                until(lambda: api.get(f"/v1/sessions/{id}").json()["trials"] == 1)
        finally:
            process.kill()
            os.close(unread)
            os.close(log)


def test_figures_and_uploads_share_a_few_workers(server, simulated):
    model, most = server.add_model(simulated / "model.rewp"), 0
    with ThreadPoolExecutor(17) as pool:
        figures = [pool.submit(server.api.get, f"/v1/models/{model}/figure") for _ in range(12)]
        uploads = [pool.submit(server.upload, *simulated.glob("run-1.*")) for _ in range(5)]
        while not all(each.done() for each in figures + uploads):
            most = max(most, len(psutil.Process(server.process.pid).children()))
            wait(figures + uploads, 0.05)
    assert 1 < most <= MAX_WORKERS + 1  # multiprocessing keeps one small process of its own.
    assert len({figure.result().raise_for_status().content for figure in figures}) == 1
    assert len({upload.result()["id"] for upload in uploads}) == 5


def test_an_older_database_costs_no_later_recording(tmp_path):
    with Server(tmp_path / "data") as server:
        server.stop()
        older = (server.data / "rewp.sqlite").read_bytes()
        id = recorded(server.start())
        server.stop()
        (server.data / "rewp.sqlite").write_bytes(older)
        server.start().refusal(404, "GET", f"/v1/sessions/{id}")
        assert (server.data / "sessions" / id / "run-01.xdf").exists()
