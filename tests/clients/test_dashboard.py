import csv
import json
import re

import numpy as np
import psutil
import pylsl
import pytest
import pyxdf
from playwright.sync_api import expect

from rewp.clients import Client
from support.amplifier import CAP, marker_outlet, noise, outlet, unique
from support.browser import click, download, mean, session_id, trials, verdict
from support.server import Server, until

HTML = '<img src=x onerror="console.error(1)">'


def test_from_an_upload_to_a_model_and_the_downloads(open_page, server, client, recording):
    win, loss = "Stimulus/S 31", "Stimulus/S 30"
    page = open_page(server.url)
    page.get_by_label("Participant", exact=True).fill("p01")
    click(page, "Recording", "radio")
    page.get_by_label("Choose files").set_input_files(list(recording.glob("run-*")))
    mean(page, win, "Win")
    mean(page, loss, "Loss")
    page.get_by_role("combobox", name="Replay speed").select_option("20")
    page.snap("upload")
    click(page, "Start session")
    first = session_id(page)

    trials(page).to_have_text(re.compile(r"^[1-9]\d$"))
    click(page, "Pause")
    verdict(page).to_contain_text("Paused")
    page.snap("paused")
    page.reload()
    click(page, "Resume")
    verdict(page).to_contain_text("Ended")
    page.reload()
    trials(page).to_have_text("100")
    page.snap("ended")
    click(page, "Trials", "tab")
    expect(page.get_by_role("tabpanel").locator("tbody td:first-child")).to_have_text(
        [str(number) for number in range(100, 0, -1)]
    )
    page.snap("trials")

    click(page, "Data")
    page.snap("menu")
    with download(page, "Trials (CSV)").open(encoding="utf-8-sig") as file:
        assert [row["trial"] for row in csv.DictReader(file)] == [str(number) for number in range(1, 101)]
    click(page, "Data")
    assert max(len(stream["time_stamps"]) for stream in pyxdf.load_xdf(download(page, "Recording"))[0]) > 10_000

    click(page, "Calibration", "tab")
    page.snap("uncalibrated")
    click(page, "Calibrate")
    page.get_by_role("progressbar").wait_for()
    page.snap("calibrating", 0)
    page.reload()
    expect(page.get_by_text("This model beats chance")).to_be_visible()
    page.snap("calibrated")
    assert client.upload_model(download(page, "Model file")).quality.valence.beats_chance

    click(page, "Markers", "tab")
    mean(page, win, "Loss")
    mean(page, loss, "Win")
    page.snap("markers")
    click(page, "Decode with this map")
    page.get_by_role("dialog").get_by_role("combobox").select_option(index=1)
    page.snap("decode-again")
    click(page, "Decode")
    page.get_by_role("link", name="Original").wait_for()
    verdict(page).to_contain_text("Ended")
    second = session_id(page)
    assert (client.trials(first)["reward"] + client.trials(second)["reward"]).tolist() == [1] * 100

    click(page, "Data")
    click(page, "Delete session")
    page.snap("delete")
    click(page, "Delete for good")
    expect(page.get_by_role("heading", name="New session")).to_be_visible()
    assert {first, second} & {state.id for state in client.sessions()} == {first}
    page.snap("home")
    page.get_by_role("region", name="Models").get_by_role("button", name="p01").click()
    expect(page.get_by_role("dialog")).to_contain_text("Cross-validated AUC")
    page.snap("model")


def test_calibrating_mid_session_and_going_on_then_a_report(open_page, server, client):
    session = client.open(participant="p02", eeg={"simulated": {"speed": 40}}, task={"name": "words"})
    page = open_page(f"{server.url}/#session={session.id}")
    expect(page.get_by_text("Simulated data: no person was recorded")).to_be_visible()
    expect(page.get_by_role("region", name="Knowledge").get_by_role("listitem").first).to_be_visible()
    until(lambda: client.state(session).trials >= 80)
    page.snap("words")
    click(page, "Stop")
    click(page, "Stop session")
    verdict(page).to_contain_text("Ended")
    page.keyboard.press("4")
    click(page, "Calibrate")
    click(page, "Go on with this model")
    expect(page.get_by_role("banner")).to_contain_text("run 2")
    assert client.stop(session).request.model == client.models()[0].id
    click(page, "Report")
    page.get_by_role("link", name="Report (HTML)").wait_for(timeout=200_000)
    page.snap("report")
    assert "Williams" in download(page, "Report (HTML)").read_text(encoding="utf-8")


def test_an_amplifier_is_picked_mapped_and_lost(open_page, server, client):
    name = unique("amp")
    amplifier, markers = outlet(name), marker_outlet(f"{name}-markers")
    page = open_page(server.url)
    page.get_by_label("Participant", exact=True).fill(HTML)
    click(page, name, "radio")
    source = page.get_by_role("combobox", name="Markers from")
    source.select_option(source.locator("option", has_text=name).get_attribute("value"))
    page.snap("streams")
    click(page, "Start session")
    session = session_id(page)
    eeg, start, sent = noise(240), pylsl.local_clock(), 0

    def stream(condition):
        def step():
            nonlocal sent
            if (due := int((pylsl.local_clock() - start) * 250)) > sent:
                amplifier.push_chunk(eeg[sent:due], start + (due - 1) / 250)
                sent = due
            return condition()

        until(step)

    stream(page.get_by_text("Waiting for the first feedback").is_visible)
    page.snap("waiting", 0)
    markers.push_sample([HTML])
    stream(page.get_by_text("Markers need a meaning").is_visible)
    page.snap("unmapped", 0)
    page.keyboard.press("2")
    mean(page, HTML, "Win")
    stream(lambda: client.state(session).request.marker_map)
    page.keyboard.press("1")
    markers.push_sample([HTML])
    stream(page.get_by_text("Trial 1", exact=True).is_visible)
    assert client.trials(session)["reward"].tolist() == [1]

    expect(page.get_by_role("alert")).to_contain_text("EEG stream lost")
    expect(page).to_have_title(f"⚠ EEG stream lost · {HTML} · rewp")
    markers.push_sample([HTML])
    expect(page.get_by_role("region", name="Last trial")).to_contain_text("Rejected")
    page.snap("lost")
    stream(lambda: not page.get_by_role("alert").count())

    page.keyboard.press("n")
    page.keyboard.type(f"{HTML}\n")
    page.get_by_role("dialog").wait_for(state="detached")
    page.keyboard.press("5")
    expect(page.get_by_role("cell", name=HTML, exact=True)).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    page.snap("log")
    assert page.locator("img").count() == 1
    click(page, "rewp", "link")
    expect(page.get_by_role("link", name=HTML)).to_be_visible()


def test_the_token_a_full_disk_and_a_crash(open_page, tmp_path):
    with Server(tmp_path / "data", token="secret") as server, Client(server.url, "secret") as client:
        page = open_page(server.url, refusals=True)
        page.get_by_label("Token", exact=True).fill("wrong")
        click(page, "Unlock")
        expect(page.get_by_text("refused the last token")).to_be_visible()
        page.snap("token")
        page.get_by_label("Token", exact=True).fill("secret")
        click(page, "Unlock")
        expect(page.get_by_text("No sessions yet")).to_be_visible()
        page.snap("empty")
        click(page, "Recording", "radio")
        page.get_by_label("Choose files").set_input_files({"name": "x.edf", "mimeType": "text/plain", "buffer": b"no"})
        expect(page.locator(".drop .fault")).to_contain_text("x.edf")
        click(page, "Start session")
        expect(page.get_by_role("alert")).to_have_text("Upload a recording first.")
        page.snap("bad-upload")
        page.close()

        session = client.open(eeg={"simulated": {"speed": 4}}, task={"name": "reversal"})
        page = open_page(f"{server.url}/#token=secret&session={session.id}", refusals=True)
        trials(page).to_have_text(re.compile("[1-9]"))
        assert "secret" not in page.url

        if hasattr(psutil, "RLIMIT_FSIZE"):
            process = psutil.Process(server.process.pid)
            limits = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (20_000, limits[1]))
            expect(page.get_by_role("alert")).to_contain_text("Disk full")
            page.snap("disk-full")
            process.rlimit(psutil.RLIMIT_FSIZE, limits)
            expect(page.get_by_role("alert")).to_have_count(0)

        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("No answer from the service")
        page.snap("offline")
        server.start()
        expect(page.get_by_role("alert")).to_contain_text("interrupted")
        page.snap("interrupted")
        before = client.state(session).trials
        click(page, "Continue session")
        until(lambda: client.state(session).trials > before)
        total = client.stop(session).trials
        verdict(page).to_contain_text("Ended")
        trials(page).to_have_text(str(total))
        click(page, "Data")
        assert len(download(page, "Trials (CSV)").read_text(encoding="utf-8").splitlines()) == total + 1

        client.delete(session)
        expect(page.get_by_text("No such session")).to_be_visible()
        page.snap("missing")


def test_only_the_channels_in_view_are_sent_and_only_while_they_are(open_page, server, client):
    session = client.open(eeg={"ingest": {"rate": 1000, "channels": [f"E{n}" for n in range(1, 257)]}})
    page = open_page(f"{server.url}/#session={session.id}")
    eeg = noise(3, channels=256, rate=1000)
    eeg[:, 200] = 0
    with client.sender(session) as sender:
        sender.push(eeg)
    page.get_by_role("img", name=re.compile("Channel quality: E201 (flat|left out)")).wait_for()
    with page.expect_websocket(lambda socket: "first=192" in socket.url) as opened:
        page.locator(".channels .out").click()
    traces = json.loads(opened.value.wait_for_event("framereceived"))
    assert "E201" in traces["channels"] and len(traces["channels"]) == 12 and traces["step"] >= 0.004
    page.snap("256-channels")
    with opened.value.expect_event("close"):
        click(page, "Trials", "tab")


def test_the_javascript_client_pushes_eeg_and_subscribes(open_page, server, client):
    page = open_page(f"{server.url}/static/task.html")
    eeg = noise(8)
    script = """async ([channels, eeg]) => {
        const { Client } = await import("/static/rewp.js");
        const client = new Client();
        const session = client.session((await client.open({ eeg: { ingest: { rate: 250, channels } } })).id);
        const events = [];
        const listening = session.subscribe((event) => events.push(event));
        const sender = await session.sender();
        const start = performance.now() / 1000 - 8;
        sender.mark({ event: "feedback", reward: 1 }, start + 6);
        for (let at = 0; at < eeg.length; at += 125) {
            const chunk = eeg.slice(at, at + 125);
            sender.push(chunk, chunk.map((_, n) => start + (at + n) / 250));
        }
        await sender.close();
        await session.stop();
        await listening;
        return [session.id, events];
    }"""
    session, events = page.evaluate(script, [CAP, eeg.tolist()])
    (trial,) = [event for event in events if event["type"] == "trial"]
    assert trial["status"] == "ok" and trial["onset"] == pytest.approx(6, abs=0.01)
    assert [event["seq"] for event in events] == [event.seq for event in client.events(session)]
    streams, _ = pyxdf.load_xdf(next(server.data.rglob(f"{session}/*.xdf")))
    np.testing.assert_array_equal(next(s for s in streams if s["info"]["type"] == ["EEG"])["time_series"], eeg)
