"""What an experimenter sees when something is wrong."""

import re
import time
from operator import length_hint

import numpy as np
import psutil
import pylsl
from playwright.sync_api import expect

from rewp.clients import Client
from support.amplifier import CAP, marker_outlet, noise, outlet, unique
from support.browser import click, download, mean, session_id, trials, verdict
from support.server import Server, until

HTML = '<img src=x onerror="console.error(1)">'


def test_an_amplifier_is_picked_mapped_and_lost(open_page, server, client):
    name = unique("amp")
    amplifier, markers = outlet(name, labels=len(CAP)), marker_outlet(f"{name}-markers")
    page = open_page(server.url)
    page.get_by_label("Participant", exact=True).fill(HTML)
    click(page, name, "radio")
    source = page.get_by_role("combobox", name="Markers from")
    source.select_option(source.locator("option", has_text=name).get_attribute("value"))
    page.get_by_text("Rig corrections").first.click()
    page.get_by_label("Channel names").first.fill(" ".join(CAP))
    page.snap("streams")
    click(page, "Start session")
    session = session_id(page)
    assert client.state(session).channels == CAP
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
    click(page, "Map markers")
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

    del markers
    stream(page.get_by_text("Marker stream lost").is_visible)
    page.snap("markers-lost", 0)
    markers = marker_outlet(f"{name}-markers")
    stream(lambda: markers.have_consumers() and not page.get_by_role("alert").count())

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
        until(lambda: client.state(session).trials > before + 3)
        ended = client.stop(session)
        verdict(page).to_contain_text("Ended")
        trials(page).to_have_text(str(ended.trials))
        averages = client.averages(session)
        # The crash may take the EEG of its last trial with it.
        assert ended.trials - ended.rejected - (averages.wins + averages.losses) in (0, 1)
        expect(page.get_by_text(f"wins ({averages.wins})")).to_be_visible()
        click(page, "Data")
        assert len(download(page, "Trials (CSV)").read_text(encoding="utf-8").splitlines()) == ended.trials + 1

        client.delete(session)
        expect(page.get_by_text("No such session")).to_be_visible()
        page.snap("missing")


def test_a_session_with_nothing_in_it_says_so(open_page, server, client):
    session = client.open(eeg={"ingest": {"rate": 250, "channels": CAP}})
    page = open_page(f"{server.url}/#session={session.id}")
    expect(page.get_by_role("alert")).to_contain_text("EEG stream lost")
    eeg = noise(600)
    eeg[:, :4] = 0
    with client.sender(session) as sender:
        seconds = iter(np.split(eeg, 600))
        start = time.perf_counter()

        def stream():
            sender.push(next(seconds), start + 600 - length_hint(seconds))
            return page.get_by_text("4 of 8 channels flat or noisy").is_visible()

        until(stream)
        page.snap("flat", 0)
    client.stop(session)
    verdict(page).to_contain_text("There were no trials")
    page.snap("ended-empty")
    click(page, "Calibration", "tab")
    click(page, "Calibrate")
    expect(page.get_by_text("No model was made.")).to_be_visible()
    page.snap("calibration-failed")
