"""The dashboard from day to day: set-ups, returning participants, own word lists and long lists, in Chromium."""

import json
import re
from itertools import combinations

from playwright.sync_api import expect

from support.amplifier import CAP, marker_outlet
from support.browser import (
    box,
    click,
    download,
    mean,
    pick,
    session_id,
    start_afresh,
    text_file,
    trials,
    unfold,
    verdict,
)
from support.streaming import Amplifier

WORDS = {"Donaudampfschiff": "Danube steamer", "Hund": "dog", "Katze": "cat", "Maus, die": "mouse"}


def test_a_rig_is_set_up_once_and_the_next_session_takes_a_code_and_a_click(open_page, server, client):
    with Amplifier(labels=len(CAP)) as amplifier:
        outlets = [marker_outlet(f"{amplifier.name}-{name}") for name in ("task", "other")]
        page = open_page(server.url, refusals=True)
        start_afresh(page, "s01", "Amplifier")
        click(page, amplifier.name, "radio")
        expect(box(page, "Markers from").locator(":checked")).to_contain_text("choose one")
        click(page, "Start session")
        expect(page.get_by_role("alert")).to_contain_text("Several marker streams are in reach")
        page.snap("streams")
        pick(page, "Markers from", f"{amplifier.name}-task")
        expect(page.get_by_role("alert")).to_have_count(0)

        # A refusal names what the form shows.
        unfold(page, "Rig corrections")
        box(page, "Channel names").fill("Fz FCz")
        click(page, "Start session")
        expect(page.get_by_role("alert")).to_contain_text("“Rename channels”")
        box(page, "Channel names").fill(" ".join(CAP))
        box(page, "Display delay").fill("20")
        unfold(page, "Rarer corrections")
        page.snap("rig")
        unfold(page, "Rig corrections")

        unfold(page, "Marker map")
        page.get_by_label("Read a map file").set_input_files(text_file("map.csv", "label,event,reward\n31,feedback,1"))
        page.get_by_role("group", name="Meaning of 31").wait_for()
        box(page, "New label").fill("30")
        box(page, "New label").press("Enter")
        mean(page, "30", "Loss")
        page.snap("map")
        pick(page, "Task", "Reversal")
        click(page, "Manage")
        click(page, "Save as a set-up")
        page.get_by_role("dialog").wait_for()
        box(page, "Name").fill("Room 2")
        page.snap("save-setup")
        click(page, "Save")
        expect(page.get_by_role("dialog")).to_have_count(0)

        click(page, "Manage")
        exported = download(page, "Export this set-up")
        click(page, "Manage")
        click(page, "Delete this set-up")
        click(page, "Delete for good")
        expect(page.locator("summary:visible", has_text="Rig corrections")).to_have_text("Rig corrections")
        page.get_by_label("Import a set-up").set_input_files(exported)
        expect(box(page, "Set-up").locator(":checked")).to_have_text("Room 2")
        click(page, "Start session")
        first = client.state(session_id(page))
        assert first.request.task.name == "reversal"

        click(page, "rewp", "link")
        page.reload()
        expect(box(page, "Set-up").locator(":checked")).to_have_text("Room 2")
        expect(page.get_by_text("A session of s01 is still recording this stream")).to_be_visible()
        box(page, "Participant").fill("s02")
        page.snap("second-day")
        click(page, "Start session")
        expect(page.get_by_role("dialog")).to_contain_text("in use")
        page.snap("busy")
        click(page, "Start session")
        second = client.state(session_id(page))
        assert client.state(first).status == "stopped"
        for state in (first, second):
            assert (state.channels, state.rig.delay) == (CAP, 0.02)
            assert state.request.markers.lsl == f"{amplifier.name}-task"
            assert {label: fields.reward for label, fields in state.request.marker_map.items()} == {"31": 1, "30": 0}
        assert first.request.task.seed != second.request.task.seed
        click(page, "Set-up", "tab")
        expect(page.get_by_role("tabpanel")).to_contain_text("8 channel names, delay 20 ms")
        page.snap("set-up-tab")
        client.stop(second)
        del outlets


def answer(client, session, correct):
    """Answer the word task once for each of `correct`, or until it stops."""
    for trial, right in enumerate(correct):
        if (item := client.next(session, trial)).stop:
            return
        choice = (max if right else min)(item.options, key=item.rewards.get)
        fields = item.model_dump(include={"stimulus", "options"})
        client.mark(session, event="feedback", choice=choice, reward=item.rewards[choice], rt=1, **fields)


def test_a_participant_learns_their_own_words_is_remembered_and_is_deleted(open_page, server, client):
    code = "lab/3 <i>"
    page = open_page(server.url, refusals=True)
    start_afresh(page, code, "None")
    pick(page, "Task", "Word task")
    box(page, "Schedule").select_option("adaptive")
    box(page, "Mastery level").fill("0.9")
    unfold(page, "Word list")
    box(page, "Your own words").fill("Hund\tdog\nHund\tcat\nMaus\tmouse")
    box(page, "Your own words").blur()
    expect(page.get_by_role("alert")).to_contain_text("Hund")
    box(page, "Your own words").fill("".join(f"{word}\t{meaning}\n" for word, meaning in WORDS.items()))
    box(page, "Your own words").blur()
    expect(page.locator("summary", has_text="Word list")).to_contain_text("4 words")
    expect(page.get_by_label("Start from what is remembered")).to_be_hidden()
    page.snap("word-list")
    box(page, "Participant").press("Enter")
    first = client.state(session_id(page))
    task = first.request.task
    assert (task.items, task.mastery, task.schedule, first.request.remember) == (WORDS, 0.9, "adaptive", False)
    verdict(page).to_contain_text("Waiting for the first feedback")
    page.snap("behaviour-waiting")
    with page.expect_popup() as opened:
        page.locator("a[href]", has_text="Open it").press("Enter")
    expect(opened.value.get_by_role("heading")).to_have_text("Learn a new language")
    opened.value.close()

    answer(client, first, [False] * 200)
    knowledge = page.get_by_role("region", name="Knowledge")
    expect(knowledge).to_contain_text("the task gave up")
    expect(knowledge).not_to_contain_text("Trials to mastery")
    name = knowledge.get_by_text("Donaudampfschiff")
    assert name.evaluate("node => node.scrollWidth <= node.clientWidth && node.clientHeight < 20")
    page.snap("behaviour")
    page.keyboard.press("p")
    verdict(page).to_contain_text("Paused")
    page.keyboard.press("2")
    page.snap("no-markers")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Trials")).to_contain_text("Learner")
    expect(page.get_by_role("tabpanel", name="Trials")).not_to_contain_text("Rejected")
    client.stop(first)

    click(page, code, "link")
    click(page, "New session", "link")
    expect(box(page, "Participant")).to_have_value(code)
    box(page, "Set-up").select_option("")
    click(page, "Simulated", "radio")
    expect(page.get_by_label("Start from what is remembered")).not_to_be_checked()
    click(page, "None", "radio")
    expect(page.get_by_label("Start from what is remembered")).to_be_checked()
    pick(page, "Task", "Word task")
    box(page, "Schedule").select_option("adaptive")
    table = "word;meaning\n" + "".join(f"{word};{meaning}\n" for word, meaning in WORDS.items())
    page.get_by_label("Read a table").set_input_files(text_file("words.csv", table))
    expect(page.locator("summary", has_text="Word list")).to_contain_text("4 words")
    page.snap("returning")
    click(page, "Start session")
    second = client.state(session_id(page))
    assert second.request.task.items == WORDS and second.remembered.session == first.id
    expect(page.get_by_role("banner")).to_contain_text("Remembered")
    answer(client, second, [True] * 12)
    trials(page).to_have_text("12")
    client.stop(second)

    click(page, code, "link")
    expect(page.get_by_role("region", name="Sessions").get_by_role("link")).to_have_count(2)
    expect(page.get_by_role("region", name="Knowledge over time").get_by_role("cell", name="of 4 known")).to_have_count(
        2
    )
    page.snap("participant")
    click(page, "Delete everything")
    page.snap("delete-participant")
    click(page, "Delete for good")
    expect(page.get_by_role("heading", name="New session")).to_be_visible()
    assert code not in [state.participant for state in client.sessions()]


def test_the_first_page_is_paged_filtered_and_fits_a_phone(open_page, server, client):
    for number in range(22):
        session = client.open(participant=f"paged-{number:02}", loop="behaviour")
        if number:
            client.stop(session)
    page = open_page(server.url)
    links = page.get_by_role("region", name="Sessions").get_by_role("link")
    page.get_by_label("Find a participant").fill("PAGED")
    expect(links).to_have_text([f"paged-{number:02}" for number in range(21, 1, -1)])
    page.snap("home")
    page.get_by_role("region", name="Sessions").get_by_role("button", name="Older").click()
    expect(links).to_have_text(["paged-01", "paged-00"])
    page.get_by_label("Live only").check()
    expect(links).to_have_text(["paged-00"])
    listings = [address for address in page.requests if re.search(r"/v1/(sessions|models|recordings)(\?|$)", address)]
    assert listings and all("limit=" in address for address in listings)

    plugins = server.call("GET", "/v1/plugins")
    options = "select => [...select.options].map((option) => option.value).filter(Boolean)"
    start_afresh(page, "", "Simulated")
    assert box(page, "Task").evaluate(options) == plugins["tasks"]
    unfold(page, "More options")
    assert box(page, "Learner").evaluate(options) == plugins["learners"]
    pick(page, "Task", "Choose")
    page.snap("simulated")

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.body.scrollWidth <= innerWidth")
    cards = page.get_by_role("radiogroup", name="EEG", exact=True).locator("label").all()
    assert all(card.evaluate("card => card.scrollWidth <= card.clientWidth") for card in cards)
    for one, other in combinations([card.bounding_box() for card in cards], 2):
        assert one["x"] + one["width"] <= other["x"] or one["y"] + one["height"] <= other["y"]


def test_estimates_rest_on_the_evidence_and_confounds_are_named(open_page, server, client):
    """The model and the trial are edited on their way to the page, since no simulation gives these at will."""
    session = client.open(
        participant="edited", eeg={"simulated": {"speed": 200}}, task={"name": "reversal", "trials": 3}
    )
    trial = [event for event in client.events(session) if event.type == "trial"][-1].model_dump()
    trial |= {"status": "ok", "weak": False, "seq": client.state(session).seq}
    trial["valence"] = {"p_positive": 0.6, "evidence": -1.3863}
    score = {"auc": 0.8, "low": 0.7, "high": 0.9, "trials": 90, "beats_chance": True, "confounds": ["eye movements"]}
    quality = {"method": "default", "trials": 90, "channels": CAP, "weak": False, "valence": score, "curve": []}
    quality |= {"warnings": [], "bad_channels": {}, "unmapped": {}, "rejected": {}}
    model = {"id": "m", "name": "Suspect", "created": "2026-01-01T00:00:00Z", "quality": quality, "sources": []}

    page = open_page(f"{server.url}/static/task.html")
    page.route(re.compile(r"/v1/models\?"), lambda route: route.fulfill(json=[model]))
    page.route("**/v1/models/m", lambda route: route.fulfill(json=model))
    page.route_web_socket(re.compile("/events"), lambda socket: socket.send(json.dumps(trial)))
    page.goto(f"{server.url}/#session={session.id}")
    expect(page.get_by_role("region", name="Last trial")).to_contain_text("80%▼ Worse than expected")
    click(page, "rewp", "link")
    expect(page.get_by_role("region", name="Models")).to_contain_text("eye movements")
    expect(page.locator("option", has_text="Suspect")).to_contain_text("eye movements")
    click(page, "Suspect")
    expect(page.get_by_role("dialog").locator(".verdict.warning")).to_contain_text("eye movements")
    page.snap("confounded")
