import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import pyxdf

from rewp.clients import AsyncClient, BacklogError, Client, ServiceError, UnreachableError
from support.amplifier import CAP, noise
from support.server import Server, until

RATE = 250
INGEST = {"ingest": {"rate": RATE, "channels": CAP}}


def test_pushed_eeg_and_markers_on_another_clock_become_trials(client, server):
    def clock():
        return time.perf_counter() - 5000

    session = client.open(eeg=INGEST, marker_map={"S 31": {"event": "feedback", "reward": 1}})
    with client.sender(session, clock=clock) as sender:
        before, served, after = clock(), server.call("GET", "/v1/clock")["now"], clock()
        assert before - sender.clock.uncertainty <= served - sender.clock.offset <= after + sender.clock.uncertainty
        start = clock() - 10
        sender.mark("S 31", stamp=start + 4)
        sender.mark(event="feedback", reward=0, id="second", stamp=start + 8)
        sender.push(noise(10), start + 10 - 1 / RATE)
    assert client.stop(session).health.seconds == 10
    trials = client.trials(session)
    assert trials["onset"].tolist() == pytest.approx([4, 8], abs=0.01)
    assert trials[["reward", "status"]].values.tolist() == [[1, "ok"], [0, "ok"]]
    assert trials["valence.p_positive"].between(0, 1).all()
    assert client.averages(session, ["Cz"]).channels == ["Cz"]
    assert list(client.trials(client.open(loop="behaviour"))) == list(trials)


def test_a_crash_costs_the_sender_and_the_subscriber_nothing(tmp_path):
    eeg = noise(30)
    with Server(tmp_path / "data", token="secret") as server, Client(f"{server.url}/#token=secret") as client:
        session, heard = client.open(eeg=INGEST, task={"name": "reversal"}), []
        with ThreadPoolExecutor() as pool, client.sender(session) as sender:
            listening = pool.submit(lambda: [heard.append(event) for event in client.events(session)])
            start = time.perf_counter() - 30

            def send(first, last):
                for second in range(first, last):
                    sender.push(eeg[second * RATE : (second + 1) * RATE], start + second + np.arange(RATE) / RATE)
                    if second % 5 == 3:
                        sender.mark(event="feedback", reward=1, id=second, stamp=start + second + 0.1)

            send(0, 15)
            sender.flush()
            until(lambda: any(event.type == "trial" for event in heard))
            server.kill()
            send(15, 30)
            with pytest.raises(UnreachableError, match="rewp serve"):
                next(client.events(session))
            with pytest.raises(UnreachableError, match=r"samples and 3 markers were not delivered"):
                sender.flush(0.2)
            asking = pool.submit(client.next, session, 6)
            server.start()
            until(lambda: sender.problem.status == 409)
            client.carry_on(session)
            sender.flush(60)
            assert not asking.result(60).stop
            client.stop(session)
            listening.result(60)
        with pytest.raises(ServiceError, match="token"), Client(server.url, "wrong") as stranger:
            stranger.sessions()
        assert heard == list(client.events(session))
        assert [event.id for event in heard if event.type == "trial"] == [3, 8, 13, 18, 23, 28]
    runs = [pyxdf.load_xdf(path)[0] for path in sorted((tmp_path / "data").rglob("*.xdf"))]
    stored = [stream["time_series"] for run in runs for stream in run if stream["info"]["type"] == ["EEG"]]
    np.testing.assert_array_equal(np.concatenate([part for part in stored if part.size]), eeg)


def test_from_files_to_a_model_and_back(server, recording, tmp_path):
    async def main():
        async with AsyncClient(server.url) as client:
            upload = await client.upload(*recording.glob("run-*"), recording / "markers.toml")
            steps = []
            calibration = await client.calibrate(recordings=[upload], progress=steps.append)
            assert steps[-1].status == "done" and calibration.quality.valence.beats_chance
            model = await client.upload_model(await client.download_model(calibration.model, tmp_path / "own.rewp"))
            assert (model.name, model.quality) == ("own", calibration.quality)
            session = await client.open(eeg={"recording": upload, "speed": 10_000}, model=model)
            events = [event async for event in client.events(session)]
            assert [event.seq for event in events] == list(range(1, len(events) + 1))
            assert [event async for event in client.events(session, after=50)] == events[50:]
            table = await client.download(session, "trials.csv", tmp_path / "trials.csv")
            assert len(table.read_text(encoding="utf-8").splitlines()) == 101
            await client.delete(session)
            with pytest.raises(ServiceError) as refusal:
                await client.download(session, "trials.csv", table)
            assert refusal.value.status == 404 and table.stat().st_size > 0

    with ThreadPoolExecutor() as pool:  # Playwright may hold this thread's event loop.
        pool.submit(asyncio.run, main()).result()


def test_mistakes_are_named(client):
    with pytest.raises(ServiceError, match="particpant"):
        client.open(particpant="p01", loop="behaviour")
    session = client.open(eeg=INGEST)
    with pytest.raises(ServiceError):
        client.calibrate(sessions=[session])
    with client.sender(session) as sender:
        with pytest.raises(ValueError, match=r"\(n, 8\)"):
            sender.push(noise(1).T)
        with pytest.raises(ValueError, match="250 stamps"):
            sender.push(noise(1), [1, 2])
        with pytest.raises(ValueError, match="finite"):
            sender.mark("S 31", stamp=float("nan"))
        with pytest.raises(ValueError, match="rewrad"):
            sender.mark(event="feedback", rewrad=1)
    with pytest.raises(ServiceError, match="closed"):
        sender.mark("S 31")
    client.stop(session)
    with pytest.raises(ServiceError, match="not running"):
        client.sender(session)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"url": url}, "must look like") for url in ["http://pc:port", "http://[", "ftp://pc", "", "pc:99999"]),
        *(({"token": token}, "plain letters") for token in ["sécret", "two\nlines"]),
        *(({"url": "https://127.0.0.1", "cafile": file}, "is no certificate") for file in ["absent.pem", __file__]),
    ],
)
def test_wrong_settings_are_named(settings, cause):
    with pytest.raises(ServiceError, match=cause):
        Client(**settings)


@pytest.mark.parametrize("page", ["<html>", '{"other": 1}', "[1]", None])
def test_another_web_server_at_the_address_is_named(tmp_path, page):
    (tmp_path / "v1").mkdir()
    if page:
        (tmp_path / "v1" / "sessions").write_text(page, encoding="utf-8")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.handle_request).start()
        with Client(f"127.0.0.1:{other.server_port}") as client, pytest.raises(ServiceError, match="address"):
            client.sessions()


def test_a_sender_closes_however_soon_after_its_last_marker(client):
    session = client.open(loop="behaviour")
    for _ in range(20):
        with client.sender(session) as sender:
            sender.mark(event="feedback", reward=1)
    assert client.stop(session).trials == 20


def test_a_backlog_is_bounded_and_delivered_once_the_session_goes_on(client):
    session = client.open(eeg=INGEST)
    with client.sender(session, limit=25_000) as sender:
        client.stop(session)
        start = time.perf_counter()
        with pytest.raises(BacklogError, match="750 samples and 0 markers are waiting"):
            for second in range(4):
                sender.push(noise(1), start + second)
        client.carry_on(session)
    assert client.stop(session).health.seconds == 3


def test_a_running_session_is_corrected_and_gives_its_epochs_and_columns(client):
    session = client.open(eeg=INGEST, marker_map={"31": {"event": "feedback", "reward": 0}})
    with client.sender(session) as sender:
        start = time.perf_counter() - 10
        sender.mark("31", stamp=start + 4)
        sender.mark(event="feedback", reward=0, metadata={"colour": "red", "block": "B"}, stamp=start + 8)
        sender.push(noise(10), start + 10)
    epoch = next(event for event in client.events(session, epochs=True) if event.type == "epoch")
    assert (epoch.trial, np.shape(epoch.samples)) == (1, (len(CAP), len(epoch.times)))
    with pytest.raises(ServiceError, match="no model"):
        client.use_model(session, "absent")
    client.map_markers(session, {"31": {"event": "feedback", "reward": 1}}, correction=True)

    again = client.decode(client.stop(session))
    list(client.events(again))
    trials = client.trials(again)
    assert trials["reward"].tolist() == [1, 0]
    assert trials.loc[1, ["colour", "metadata_block", "block"]].tolist() == ["red", "B", 1]
    assert client.steering(again) == []


def test_setups_and_participants(client, tmp_path):
    client.save_setup("Lab A/B", eeg=INGEST, rig={"delay": 0.01})
    saved = client.save_setup("lab a/b", eeg=INGEST, rig={"delay": 0.02})
    client.export_setup("Lab A/B", tmp_path / "lab.json")
    client.delete_setup(saved)
    with pytest.raises(ServiceError, match="no set-up"):
        client.open("Lab A/B")
    assert client.import_setup(tmp_path / "lab.json").request == saved.request

    session = client.open("Lab A/B", participant="set/up")
    assert session.request.rig.delay == 0.02
    assert [each.id for each in client.sessions(search="T/U", status="running", limit=5)] == [session.id]
    assert client.task_token(session) is None
    client.note(session, "cap size 56")
    assert "cap size 56" in [event.message for event in client.log(client.stop(session))]
    assert client.participants("set/up")[0].sessions == len(client.participant("set/up").sessions) == 1
    client.delete_participant("set/up")
    client.delete_setup("Lab A/B")
    assert client.sessions(participant="set/up") == []
