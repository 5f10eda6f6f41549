"""Running sessions from the dashboard, in Chromium."""

import csv
import json
import re
import zipfile
from datetime import datetime

import mne
import pyxdf
from playwright.sync_api import expect

from rewp.analysis.report import style
from support.amplifier import noise
from support.browser import (
    box,
    click,
    download,
    front,
    mean,
    session_id,
    start_afresh,
    text_file,
    trials,
    unfold,
    verdict,
)
from support.sender import INGEST, Experiment
from support.server import until

WIN, LOSS = "Stimulus/S 31", "Stimulus/S 30"
YEAR = str(datetime.now().year)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def upload(page, files):
    with page.expect_response(lambda answer: answer.url.endswith("/recordings")) as answer:
        page.get_by_label("Choose files").set_input_files(files)
    expect(box(page, "Recording").and_(page.locator("select"))).to_have_value(id := answer.value.json()["id"])
    return id


def run_files(recording):
    return [
        {"name": path.name, "mimeType": "application/octet-stream", "buffer": path.read_bytes()}
        for path in recording.glob("run-*")
    ]


def test_from_an_upload_to_a_model_a_correction_and_deletion(open_page, server, client, recording):
    page = open_page(server.url, refusals=True)
    start_afresh(page, "p01", "Recording")
    uploaded = upload(page, run_files(recording))
    mean(page, WIN, "Win")
    mean(page, LOSS, "Loss")
    box(page, "Replay speed").select_option("20")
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
    trials(page).to_have_text("100")
    expect(page.get_by_role("banner")).to_contain_text(YEAR)
    expect(page.get_by_role("region", name="Last trial")).to_contain_text(client.state(first).decoder.rewp.description)
    page.snap("ended")
    click(page, "Trials", "tab")
    table = page.get_by_role("tabpanel")
    expect(table.locator("tbody td:first-child")).to_have_text([str(number) for number in range(100, 0, -1)])
    page.snap("trials")

    click(page, "Data")
    page.snap("menu")
    assert [row["trial"] for row in rows(download(page, "Trials (CSV)"))] == [str(n) for n in range(1, 101)]
    click(page, "Data")
    assert max(len(stream["time_stamps"]) for stream in pyxdf.load_xdf(download(page, "Recording"))[0]) > 10_000

    # A reload, and a moment offline, do not lose the calibration.
    click(page, "Calibration", "tab")
    page.snap("uncalibrated")
    click(page, "Calibrate")
    page.get_by_role("progressbar").wait_for()
    page.route("**/calibrations/*", lambda route: route.abort(), times=3)
    page.reload()
    expect(page.get_by_text("This model beats chance")).to_be_visible()
    page.snap("calibrated")
    calibrated = client.models()[0]
    click(page, "Calibrate")
    until(lambda: client.models()[0].name == "p01 (2)")
    stored = client.models()[0]
    assert client.upload_model(download(page, "Model file")).quality == stored.quality

    # A stray click is shown, is used by nothing, and can be discarded.
    click(page, "Markers", "tab")
    mean(page, WIN, "Ignore")
    expect(page.get_by_role("tab", name="Markers")).to_contain_text("unsaved")
    assert client.state(first).request.marker_map[WIN].reward == 1
    click(page, "Discard")
    expect(page.get_by_role("tab", name="Markers")).not_to_contain_text("unsaved")
    mean(page, WIN, "Loss")
    mean(page, LOSS, "Win")
    page.snap("markers")
    click(page, "Save changes")
    click(page, "It was wrong from the start", "radio")
    page.snap("correction")
    click(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert client.state(first).request.marker_map[WIN].reward == 0

    click(page, "Decode with this map")
    page.get_by_role("dialog").wait_for()
    box(page, "Model").select_option(calibrated.id)
    unfold(page, "Rig corrections")
    box(page, "Display delay").fill("8")
    page.snap("decode-again")
    click(page, "Decode")
    page.get_by_role("link", name="Original").wait_for()
    verdict(page).to_contain_text("Ended")
    expect(page.get_by_text("Its model has seen these trials")).to_be_visible()
    expect(page.get_by_role("banner")).to_contain_text("delay 8 ms")
    page.snap("decoded-again")
    second = session_id(page)
    before, after = client.trials(first), client.trials(second)
    assert (before["reward"] + after["reward"]).tolist() == [1] * 100
    assert (after["onset"] - before["onset"]).round(3).unique().tolist() == [0.008]

    click(page, "Data")
    click(page, "Delete session")
    expect(page.get_by_role("dialog").get_by_role("checkbox", checked=False)).to_have_count(2)
    front(page).get_by_role("checkbox", name="Upload").check()
    page.snap("delete")
    click(page, "Delete for good")
    expect(page.get_by_role("heading", name="New session")).to_be_visible()
    assert {first, second} & {state.id for state in client.sessions()} == {first}
    server.refusal(404, "GET", f"/v1/recordings/{uploaded}")
    page.get_by_role("region", name="Models").get_by_role("button", name="p01").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Cross-validated AUC")
    page.snap("model")


def test_each_upload_keeps_its_own_map_rig_and_log_columns(open_page, server, client, recording):
    page = open_page(server.url, refusals=True)
    start_afresh(page, "p04", "Recording")
    mapped = upload(
        page, [*run_files(recording), text_file("map.json", json.dumps({WIN: {"event": "feedback", "reward": 1}}))]
    )
    meanings = page.get_by_role("group", name=f"Meaning of {WIN}")
    expect(meanings.get_by_role("button", pressed=True)).to_have_text("Win")
    page.get_by_role("group", name=f"Meaning of {LOSS}").get_by_role("button", name="Loss").dblclick()
    reward = page.get_by_role("row").filter(has=meanings).get_by_label("Reward")
    reward.fill("5")
    reward.press("Enter")
    unfold(page, "Rig corrections")
    box(page, "Display delay").fill("20")

    points = [n % 3 for n in range(100)]
    lines = [f"main,{value},<b>{'red' if value else 'blue'}" for value in points]
    log = "\n".join(["phase,points,=colour", "practice,1,grey", *lines])
    upload(page, [*run_files(recording), text_file("log.csv", log)])
    assert "#session" not in page.url
    expect(page.locator("summary:visible", has_text="Rig corrections")).to_have_text("Rig corrections")
    saved = server.call("GET", f"/v1/recordings/{mapped}")
    assert (saved["marker_map"][WIN]["reward"], saved["marker_map"][LOSS]["reward"]) == (5, 0)
    assert saved["rig"]["delay"] == 0.02

    mean(page, WIN, "Feedback")
    mean(page, LOSS, "Feedback")
    expect(page.locator(".notice.warning:visible")).to_have_count(1)
    page.locator("details", has_text="Task log").get_by_label("Reward").first.select_option("points")
    expect(page.get_by_role("alert")).to_contain_text("“Only rows where”")
    page.snap("log-refused")
    box(page, "Only rows where").select_option("phase")
    box(page, "has the value").fill("main")
    box(page, "has the value").blur()
    expect(page.locator(".notice.good")).to_contain_text("100 feedbacks were joined")
    page.snap("log-columns")
    box(page, "Replay speed").select_option("10000")
    click(page, "Start session")
    verdict(page).to_contain_text("Ended")
    session = client.state(session_id(page))
    assert client.trials(session)["reward"].tolist() == points and not (session.rig and session.rig.delay)
    click(page, "Trials", "tab")
    expect(page.get_by_role("columnheader", name="=colour")).to_be_visible()
    expect(page.get_by_role("cell", name="<b>blue")).to_have_count(points.count(0))
    page.snap("own-columns")

    click(page, "Data")
    click(page, "Epochs (MNE)")
    page.get_by_role("link", name="Download").wait_for()
    page.snap("export")
    assert "<b>red" in mne.read_epochs(download(page, "Download"), verbose="error").metadata["=colour"].tolist()
    click(page, "Close")
    click(page, "Data")
    click(page, "BIDS-EEG (zip)")
    page.get_by_role("link", name="Download").wait_for()
    assert any(name.endswith("_events.tsv") for name in zipfile.ZipFile(download(page, "Download")).namelist())

    # A model that has been deleted is refused, and never replaced by none.
    click(page, "Close")
    click(page, "rewp", "link")
    start_afresh(page, "p04", "Recording")
    box(page, "Recording").and_(page.locator("select")).select_option(mapped)
    expect(page.locator("summary:visible", has_text="Rig corrections")).to_contain_text("delay 20 ms")
    click(page, "Calibrate on it")
    click(page, "Calibrate")
    page.get_by_role("button", name="Use this model").wait_for()
    page.snap("calibrated-upload")
    click(page, "Use this model")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(box(page, "Model")).to_have_value(model := client.models()[0].id)
    click(page, "Calibrate on it")
    page.get_by_role("button", name="Use this model").wait_for()
    server.call("DELETE", f"/v1/models/{model}")
    click(page, "Use this model")
    toast = page.locator(".toast.error")
    expect(toast).to_contain_text("That model has been deleted")
    start = page.get_by_role("button", name="Start session", include_hidden=True).bounding_box()
    assert toast.bounding_box()["y"] + toast.bounding_box()["height"] < start["y"]
    page.snap("toast")
    click(page, "Close")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(box(page, "Model").locator(":checked")).to_have_text("A model that has been deleted")
    click(page, "Start session")
    expect(page.get_by_role("alert")).to_contain_text("That model has been deleted")
    expect(toast).to_have_count(0)
    assert "#session" not in page.url


def test_the_word_task_shows_its_blocks_and_counts_unseen_words(open_page, server, client):
    session = client.open(eeg={"simulated": {"speed": 300}}, task={"name": "words", "seed": 0, "trials": 50})
    page = open_page(f"{server.url}/#session={session.id}")
    verdict(page).to_contain_text("Ended")
    expect(page.get_by_text("Simulated data: no person was recorded")).to_be_visible()
    expect(page.get_by_role("region", name="Knowledge")).to_contain_text(re.compile(r"\d+ of 60 known, \d+ unseen"))
    page.snap("words")
    click(page, "Trials", "tab")
    blocks = page.get_by_role("tabpanel").locator("td:nth-child(2)")
    expect(blocks.last).to_have_text("1")
    expect(blocks.first).to_have_text(re.compile("^[2-9]$"))


def test_switching_to_a_new_model_mid_session_and_then_a_report(open_page, server, client):
    session = client.open(participant="p02", **INGEST)
    Experiment(80).play(server, session.id)
    page = open_page(f"{server.url}/#session={session.id}")
    trials(page).to_have_text("80")
    page.keyboard.press("4")
    with page.expect_response("**/calibrations") as started:
        click(page, "Calibrate")
    server.finished("calibrations", started.value.json())
    click(page, "Go on with this model")
    expect(page.get_by_role("banner")).to_contain_text("model: p02")
    state = client.state(session)
    assert (state.runs, state.status, state.request.model) == (1, "running", client.models()[0].id)
    click(page, "Stop")
    page.snap("stop")
    click(page, "Stop session")
    verdict(page).to_contain_text("Ended")

    # A report that is finished after its dialog was closed waits there, and does not pop up elsewhere.
    click(page, "Report")
    click(page, "Make report")
    page.get_by_role("progressbar").wait_for()
    click(page, "Close")
    click(page, "rewp", "link")
    (report,) = server.call("GET", f"/v1/reports?source={session.id}")
    assert server.finished("reports", report)["status"] == "done"
    page.get_by_role("region", name="Sessions").get_by_role("link", name="p02").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    click(page, "Report")
    expect(page.get_by_role("dialog")).to_have_accessible_name(re.compile(f"p02.*{YEAR}"))
    page.get_by_role("link", name=re.compile(r"\.html$")).wait_for()
    page.snap("report")
    html = download(page, re.compile(r"\.html$"))
    assert "p02" in html.name and YEAR in html.name
    assert "p02" in html.read_text(encoding="utf-8")
    assert rows(download(page, re.compile(r"\.csv$")))
    colours = "names => names.map((name) => getComputedStyle(document.body).getPropertyValue(name))"
    assert page.evaluate(colours, ["--win", "--loss"]) == [style.WIN, style.LOSS]


def test_only_the_channels_in_view_are_sent_and_only_while_they_are(open_page, server, client):
    session = client.open(eeg={"ingest": {"rate": 250, "channels": [f"E{n}" for n in range(1, 257)]}})
    page = open_page(f"{server.url}/#session={session.id}")
    eeg = noise(1, channels=256)
    eeg[:, 200] = 0
    with client.sender(session) as sender:

        def stream():
            sender.push(eeg[:25])
            page.wait_for_timeout(50)
            return page.get_by_role("img", name="Channel quality: E201 flat").is_visible()

        until(stream)
        with page.expect_websocket(lambda socket: "first=192" in socket.url) as opened:
            page.get_by_title("E201:").dispatch_event("click")
    traces = json.loads(opened.value.wait_for_event("framereceived"))
    assert "E201" in traces["channels"] and len(traces["channels"]) == 12 and traces["step"] >= 0.004
    page.snap("256-channels")
    with opened.value.expect_event("close"):
        click(page, "Trials", "tab")


def test_the_posterior_the_decisions_and_the_agent_are_shown(open_page, server, client):
    eeg = {"simulated": {"speed": 200, "effect": 4}}
    session = client.open(eeg=eeg, task={"name": "choose", "calibration": 200, "rounds": 3, "seed": 0})
    page = open_page(f"{server.url}/#session={session.id}")
    verdict(page).to_contain_text("Ended")
    selections = [event.steering.selection for event in client.events(session) if event.type == "steering"]
    decisions = [selection.decision.option for selection in selections if selection.decision]
    cells = page.get_by_role("region", name="Decisions").locator("td:nth-child(2)")
    assert len(decisions) == 3
    expect(cells).to_have_text(decisions[::-1])
    bars = page.get_by_role("list", name="Probability of each option").locator("b")
    expect(bars).to_have_text([f"{p:.0%}" for p in [*selections[-1].posterior.values(), selections[-1].p_none]])
    page.snap("choose")

    task = {"name": "agent", "options": ["left", "right"], "stimuli": ["red", "green"], "trials": 30, "seed": 0}
    session = client.open(eeg=eeg, task=task)
    page.goto(f"{server.url}/#session={session.id}")
    page.get_by_role("region", name="Agent").wait_for()
    verdict(page).to_contain_text("Ended")
    policies = [event.steering.policy for event in client.events(session) if event.type == "steering"]
    best = {policy.stimulus: policy.best for policy in policies}
    headings = page.get_by_role("list", name="Situations").get_by_role("heading")
    expect(headings).to_have_text([f"{stimulus} → {action}" for stimulus, action in best.items()])
    page.snap("agent")
