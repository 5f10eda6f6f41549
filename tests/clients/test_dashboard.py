"""Running sessions from the dashboard, in Chromium."""

import csv
import json
import re

import pyxdf
from playwright.sync_api import expect

from support.amplifier import noise
from support.browser import click, download, mean, session_id, trials, verdict
from support.server import until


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
    calibrated = client.models()[0]
    assert client.upload_model(download(page, "Model file")).quality == calibrated.quality

    click(page, "Markers", "tab")
    mean(page, win, "Loss")
    mean(page, loss, "Win")
    page.snap("markers")
    page.reload()
    click(page, "Decode with this map")
    page.get_by_role("dialog").get_by_role("combobox").select_option(calibrated.id)
    page.snap("decode-again")
    click(page, "Decode")
    page.get_by_role("link", name="Original").wait_for()
    verdict(page).to_contain_text("Ended")
    expect(page.get_by_text("Its model has seen these trials")).to_be_visible()
    page.snap("decoded-again")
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


def test_a_session_without_eeg_by_keyboard_alone(open_page, server, client):
    page = open_page(server.url)
    page.get_by_label("Participant", exact=True).focus()
    page.keyboard.type("p03")
    for key in ["Tab", "Tab", "ArrowRight", "ArrowRight", "ArrowRight", "Tab", "End", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    session = client.state(session_id(page))
    assert (session.participant, session.request.eeg, session.request.task.schedule) == ("p03", None, "adaptive")
    verdict(page).to_contain_text("Waiting for the first feedback")
    page.snap("behaviour-waiting")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open it").press("Enter")
    expect(opened.value.get_by_role("heading")).to_have_text("Learn a new language")
    opened.value.close()
    for trial in range(20):
        item = client.next(session, trial)
        choice = max(item.options, key=item.rewards.get) if trial % 3 else item.options[0]
        fields = item.model_dump(include={"stimulus", "options"})
        client.mark(session, event="feedback", choice=choice, reward=item.rewards[choice], rt=1, **fields)
    trials(page).to_have_text("20")
    verdict(page).to_contain_text("Tracking choices")
    items = page.get_by_role("region", name="Knowledge").get_by_role("listitem")
    expect(items).to_have_count(len(client.knowledge(session).p_known))
    page.snap("behaviour")
    page.keyboard.press("p")
    verdict(page).to_contain_text("Paused")
    page.keyboard.press("2")
    page.snap("no-markers")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Trials")).to_contain_text("20 trials")
