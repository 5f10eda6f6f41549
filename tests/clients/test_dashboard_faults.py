"""What an experimenter sees when something is wrong."""

import re
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import psutil
from playwright.sync_api import expect

from rewp.clients import Client
from support.amplifier import CAP, marker_outlet
from support.browser import click, download, mean, pick, start_afresh, text_file, trials, verdict
from support.server import Server, until
from support.streaming import Amplifier

HTML = '<img src=x onerror="console.error(1)">'


def test_a_marker_stream_is_added_mapped_changed_and_lost(open_page, server, client):
    with Amplifier() as amplifier:
        markers = marker_outlet(f"{amplifier.name}-markers")
        session = client.open(participant=HTML, eeg={"lsl": amplifier.name})
        page = open_page(f"{server.url}/#session={session.id}")
        verdict(page).to_contain_text("Waiting for the first feedback")
        page.snap("waiting")
        click(page, "Choose a stream")
        pick(page, "Markers from", amplifier.name)
        click(page, "Use this stream")
        expect(page.get_by_role("button", name="Use this stream")).to_be_hidden()
        markers.push_sample([HTML])
        verdict(page).to_contain_text("Markers need a meaning")
        expect(page.locator(".latest")).to_contain_text(HTML)
        page.snap("unmapped")
        mean(page, HTML, "Win")
        click(page, "Save changes")
        expect(page.get_by_role("tab", name="Markers")).to_have_text("Markers")
        expect(page.locator(".latest.warning")).to_have_count(0)

        markers.push_sample([HTML])
        until(lambda: client.state(session).trials)
        mean(page, HTML, "Loss")
        click(page, "Save changes")
        click(page, "It changes from now on", "radio")
        click(page, "Save")
        expect(page.get_by_role("dialog")).to_have_count(0)
        before = client.state(session).trials
        markers.push_sample([HTML])
        trials(page).to_have_text(str(before + 1))
        assert client.trials(session)["reward"].tolist() == [1] * before + [0]

        page.keyboard.press("1")
        amplifier.on = False
        expect(page.locator(".banner")).to_contain_text("No EEG")
        expect(page).to_have_title(f"⚠ No EEG · {HTML} · rewp")
        markers.push_sample([HTML])
        expect(page.get_by_role("region", name="Last trial")).to_contain_text("Rejected")
        page.snap("lost")
        amplifier.on = True
        expect(page.locator(".banner")).to_have_count(0)

        del markers
        expect(page.locator(".banner")).to_contain_text("No markers")
        expect(page.locator(".banner").get_by_role("button")).to_have_count(0)
        page.snap("markers-lost")
        click(page, "rewp", "link")
        expect(page.get_by_role("row").filter(has_text=HTML).locator(".badge.error")).to_have_text("No markers")
        page.go_back()
        verdict(page).to_contain_text("No markers")
        markers = marker_outlet(f"{amplifier.name}-markers")
        until(markers.have_consumers)
        verdict(page).not_to_contain_text("No markers")

        page.keyboard.press("n")
        page.get_by_role("dialog").wait_for()
        page.keyboard.type(f"{HTML}\n")
        page.get_by_role("dialog").wait_for(state="detached")
        click(page, "Log", "tab")
        note = page.get_by_role("row").filter(has=page.get_by_role("cell", name=HTML, exact=True))
        expect(note).to_contain_text(re.compile(rf"{datetime.now().year}.*\d:\d\d:\d\d"))
        expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
        page.snap("log")
        assert page.locator("img").count() == 1
        click(page, "Data")
        assert "onerror" in download(page, "Notes and log").read_text(encoding="utf-8")


def test_the_verdict_follows_the_feedback_and_the_present_signal(open_page, server, client):
    with Amplifier() as amplifier:
        session = client.open(eeg={"lsl": amplifier.name})
        page = open_page(f"{server.url}/#session={session.id}")
        strip = page.get_by_role("img", name="Channel quality")

        def give_feedback(count):
            """Half a second apart, which is the pace of the task and no wait for the page."""
            total = client.state(session).trials + count
            for number in range(count):
                client.mark(session, event="feedback", reward=number % 2)
                page.wait_for_timeout(500)
            trials(page).to_have_text(str(total))

        amplifier.flat = [0]
        expect(strip).to_have_accessible_name(f"Channel quality: {CAP[0]} flat")
        until(lambda: give_feedback(2) or CAP[0] in client.state(session).decoder.left_out)
        give_feedback(3)
        verdict(page).to_contain_text(re.compile(r"No feedback for 1?\d s"))
        page.reload()
        verdict(page).to_contain_text("No feedback for")
        page.snap("quiet")

        click(page, "Pause")
        verdict(page).to_contain_text("Paused")
        amplifier.flat = []
        expect(strip).to_have_accessible_name(re.compile(f"{CAP[0]} good now"))
        page.snap("repaired")
        give_feedback(6)
        click(page, "Resume")
        verdict(page).not_to_contain_text("Paused")
        assert "rejected" not in page.locator(".health .verdict").inner_text()

        click(page, "Log", "tab")
        amplifier.flat = list(range(len(CAP)))
        verdict(page).to_contain_text("8 of 8 channels flat or noisy")
        page.snap("flat")
        client.stop(session)
    click(page, "Calibration", "tab")
    click(page, "Calibrate")
    expect(page.get_by_text("No model was made.")).to_be_visible()
    page.snap("calibration-failed")


def test_the_tokens_a_full_disk_and_a_crash(open_page, tmp_path):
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
        with page.expect_popup() as opened:
            click(page, "API reference", "link")
        expect(opened.value.get_by_text("/v1/setups").first).to_be_visible()
        opened.value.close()
        start_afresh(page, "", "Recording")
        click(page, "Start session")
        expect(page.get_by_role("alert")).to_have_text("Upload a recording first.")
        page.get_by_label("Choose files").set_input_files(text_file("x.edf", "no"))
        expect(page.get_by_role("alert")).to_contain_text("x.edf")
        page.snap("bad-upload")

        # The participant's link opens their task, and nothing else.
        session = client.open(loop="behaviour", task={"name": "words"})
        page.goto(f"{server.url}/#session={session.id}")
        link = page.get_by_role("link", name="Participant’s screen").get_attribute("href")
        (token,) = parse_qs(urlsplit(link).fragment)["token"]
        assert "secret" not in link
        server.refusal(403, "GET", "/v1/sessions", headers={"Authorization": f"Bearer {token}"})
        page.goto(server.url + link)
        click(page, "Begin")
        page.locator("#stage[data-phase=choose]").wait_for()
        page.close()

        session = client.open(eeg={"simulated": {"speed": 2}}, task={"name": "reversal", "seed": 0})
        page = open_page(f"{server.url}/#token=secret&session={session.id}", refusals=True)
        trials(page).to_have_text(re.compile("[1-9]"))
        assert "secret" not in page.url

        if hasattr(psutil, "RLIMIT_FSIZE"):
            process = psutil.Process(server.process.pid)
            limits = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (20_000, limits[1]))
            expect(page.get_by_role("alert")).to_contain_text("Not saving")
            page.snap("disk-full")
            process.rlimit(psutil.RLIMIT_FSIZE, limits)
            expect(page.get_by_role("alert")).to_have_count(0)

        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("No answer from the service")
        page.snap("offline")
        server.start()
        expect(page.get_by_role("alert")).to_contain_text("Interrupted")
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
