"""The participant's page, in Chromium."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import click
from support.server import until
from support.streaming import Amplifier

ANSWERING = {"simulated": {"plays": False}}
SMALL = {"viewport": {"width": 480, "height": 360}}

# A participant who lives in the page, and so answers in time however busy the machine is. It lets the trials
# numbered in `skip` go by, and notes the brightness of each feedback and of the photodiode's corner.
PARTICIPANT = """(skip) => {
    const stage = document.getElementById("stage");
    const pixels = (...box) => stage.getContext("2d").getImageData(...box).data;
    const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
    let offers = 0;
    window.seen = [];
    new MutationObserver(() => {
        const { phase } = stage.dataset;
        seen.push({ phase, label: stage.ariaLabel, corner: pixels(2, stage.height - 2, 1, 1)[0] });
        const key = phase === "rest" ? " " : phase === "choose" && !skip.includes(++offers) && "ArrowLeft";
        const again = () => stage.dataset.phase === phase && (press(key), setTimeout(again, 100));
        if (key) setTimeout(again, 250);
    }).observe(stage, { attributeFilter: ["data-phase"] });
}"""


def begin(page, skip=(), photodiode=False, participant=PARTICIPANT):
    page.get_by_text("Screen settings").click()
    page.get_by_label("Fill the screen").uncheck()
    page.get_by_label("Photodiode patch").set_checked(photodiode)
    page.evaluate(participant, list(skip))
    page.get_by_role("button", name="Begin").press("Enter")
    return page


def task_address(server, session):
    return f"{server.url}/static/task.html#session={session.id}"


def phase(page, name):
    page.locator(f"#stage[data-phase={name}]").wait_for(timeout=180_000)


def test_each_task_gives_its_trials_and_the_cards_go_from_calibration_to_a_hidden_target(open_page, server, client):
    """All four at once, since they take real time."""
    responsive = {"simulated": {"plays": False, "wants": "C", "effect": 6}}
    cards = client.open(eeg=responsive, task={"name": "choose", "calibration": 200, "confidence": 0.999, "seed": 0})
    reversal = client.open(eeg=ANSWERING, task={"name": "reversal", "seed": 0, "trials": 10})
    words = client.open(eeg=ANSWERING, task={"name": "words", "seed": 0, "trials": 6})
    eyes = client.open(eeg=ANSWERING)
    cards_page = begin(open_page(task_address(server, cards), **SMALL))
    words_page = begin(open_page(task_address(server, words), **SMALL), skip=[2])
    eyes_page = begin(open_page(f"{task_address(server, eyes)}&task=eyes", **SMALL))
    reversal_page = open_page(task_address(server, reversal), refusals=True, **SMALL)
    begin(reversal_page, skip=[3], photodiode=True)

    # A stop in the middle of a trial loses no feedback that was shown.
    until(lambda: client.state(reversal).trials >= 4)
    phase(reversal_page, "chosen")
    stopped = client.stop(reversal)
    phase(reversal_page, "hold")
    expect(reversal_page.get_by_role("img")).to_have_accessible_name(re.compile("The session has ended"))
    assert [screen["phase"] for screen in reversal_page.evaluate("seen")].count("feedback") == stopped.trials
    client.carry_on(reversal)

    for page, session in [(reversal_page, reversal), (words_page, words)]:
        phase(page, "done")
        seen, trials = page.evaluate("seen"), client.trials(session)
        shown = [screen["label"] == "win" for screen in seen if screen["phase"] == "feedback"]
        assert trials["reward"].tolist() == shown and len(shown) >= session.request.task.trials
        assert (trials["choice"] == trials["options"].str[0]).all() and (trials["rt"] > 0.1).all()
        assert trials["id"].is_unique and trials["id"].notna().all()
        assert trials["valence.p_positive"].notna().mean() > 0.5
        assert {screen["label"] for screen in seen if screen["phase"] == "late"} == {"Too slow"}
        assert all(screen["corner"] == 255 * (screen["phase"] == "feedback") for screen in seen) == (
            session is reversal
        )
        page.close()
        client.stop(session)
    assert client.trials(words)["stimulus"].notna().all()

    phase(eyes_page, "done")
    eyes_page.close()
    cues = {"eyes/blink": 8, "eyes/left": 4, "eyes/right": 4, "eyes/up": 4, "eyes/down": 4}
    assert client.stop(eyes).labels == cues

    phase(cards_page, "done")
    seen, trials = cards_page.evaluate("seen"), client.trials(cards)
    assert trials["choice"].tolist() == [screen["label"] for screen in seen if screen["phase"] == "feedback"]
    assert trials["reward"].notna().tolist() == sorted(trials["reward"].notna(), reverse=True)
    messages = [screen["label"] for screen in seen if screen["phase"] in ("rest", "done")]
    assert messages[0].startswith("Your card is") and "in secret" in messages[-2]
    assert messages[-1].startswith("Your card was: C")


def test_one_window_runs_the_task_and_only_while_the_session_records(open_page, server, client):
    with Amplifier() as amplifier:
        session = client.open(eeg={"lsl": amplifier.name}, task={"name": "reversal", "seed": 0})
        first = open_page(task_address(server, session), refusals=True)
        first.get_by_text("Screen settings").click()
        first.get_by_label("Width of the screen").fill("530")
        click(first, "Begin")
        assert first.get_by_label("Width of the screen").evaluate("box => box.validity.rangeOverflow")
        first.snap("intro")
        first.get_by_label("Width of the screen").fill("53")
        first.get_by_label("Fill the screen").uncheck()
        click(first, "Begin")
        phase(first, "rest")
        first.snap("block")

        page = begin(open_page(task_address(server, session), refusals=True), participant="() => {}")
        expect(page.get_by_role("heading")).to_have_text("The task is open in another window")
        page.snap("second-window")
        click(page, "Run it here instead")
        expect(first.get_by_role("alert")).to_contain_text("moved to another window")
        first.close()

        # Whatever has happened while the page waited for the space bar, no trial starts.
        def press_space_and_expect(message):
            phase(page, "rest")
            page.keyboard.press(" ")
            expect(page.get_by_role("img")).to_have_accessible_name(re.compile(message))

        phase(page, "rest")
        client.pause(session)
        press_space_and_expect("Paused")
        page.snap("hold")
        client.resume(session)
        phase(page, "rest")
        amplifier.on = False
        until(lambda: client.state(session).health.stream == "lost")
        press_space_and_expect("The recording is interrupted")
        amplifier.on = True
        phase(page, "rest")
        client.stop(session)
        press_space_and_expect("The session has ended")
        assert client.state(session).labels == {}

    client.delete(session)
    expect(page.get_by_role("alert")).to_have_text("This session is no longer there.")
    page.snap("deleted")


def test_a_reload_in_an_outage_loses_no_feedback_and_long_answers_wrap(open_page, server, client):
    answers = [f"{start} of the longest answers that anybody would want to learn by heart" for start in "ABCD"]
    items = dict(zip(["eins", "zwei", "drei", "vier"], answers, strict=True))
    session = client.open(loop="behaviour", task={"name": "words", "seed": 0, "items": items})
    page = open_page(f"{server.url}/static/task.html")
    outage = False

    def connect_until_the_feedback(socket):
        service = socket.connect_to_server()

        def forward(message):
            nonlocal outage
            outage = outage or json.loads(message).get("marker", {}).get("event") == "feedback"
            if not (outage and socket is sockets[0]):
                service.send(message)

        sockets.append(socket)
        socket.on_message(forward)

    sockets = []
    page.route_web_socket(re.compile("/ingest"), connect_until_the_feedback)
    page.add_init_script(NOTE_TEXT)
    page.goto("about:blank")
    page.goto(task_address(server, session))
    begin(page, participant="() => {}")
    phase(page, "choose")
    page.snap("long-answers")
    written = page.evaluate("written")
    assert min(size for _, size in written) >= 20 and not {text for text, _ in written} & set(answers)
    until(lambda: page.keyboard.press("ArrowLeft") or outage)
    assert client.state(session).trials == 0
    page.reload()
    until(lambda: page.wait_for_timeout(50) or client.state(session).trials)
    assert client.trials(session)["choice"].isin(answers).tolist() == [True]


# Notes each text that is drawn, with its size in pixels.
NOTE_TEXT = """
    window.written = [];
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        written.push([text, parseFloat(this.font)]);
        fillText.call(this, text, ...place);
    };
"""


# Runs a task's own code for two trials, against a connection that only takes notes.
REHEARSAL = """async (name) => {
    const [{ TaskController }, { Stage }, tasks] = await Promise.all(
        ["controller", "stage", name].map((file) => import(`/static/tasks/${file}.js`)));
    Object.assign(window, { markers: [], painted: [] });
    const mark = (marker, stamp) => markers.push({ ...marker, stamp });
    const item = { block: 1, stimulus: "S", options: ["A", "B"], rewards: { A: 1, B: 0 } };
    const connection = {
        state: { status: "running", health: { stream: "flowing" } },
        listening: true,
        refresh() {},
        mark,
        next: async (after) => ({ ...item, after_trial: after ?? 0, stop: after === 2 }),
    };
    const canvas = document.getElementById("stage");
    new MutationObserver(() => painted.push([canvas.dataset.phase, performance.now() / 1000]))
        .observe(canvas, { attributeFilter: ["data-phase"] });
    const stage = new Stage(canvas, { distance: 60, width: 36, ...tasks[name].colours });
    const controller = new TaskController(connection, stage);
    tasks[name].run(controller, stage, { seed: 0 });
}"""
FRAME = 0.016


@pytest.mark.parametrize(
    ("name", "screens"),
    [
        ("reversal", [("fixation", 0.5, 0.5), ("choose", 0, 1), ("chosen", 0.5, 0.5), ("feedback", 0.5, 0.5)]),
        (
            "words",
            [
                *[("fixation", 0.7, 1), ("stimulus", 0.5, 0.5), ("choose", 0, 6), ("chosen", 0.5, 0.5)],
                *[("fixation", 0.7, 1), ("feedback", 1, 1)],
            ],
        ),
    ],
)
def test_screens_last_as_in_the_papers_and_feedback_is_stamped_at_its_refresh(open_page, server, name, screens):
    """On a clock that the test winds, so that a busy machine changes nothing."""
    page = open_page(f"{server.url}/static/task.html", viewport={"width": 640, "height": 480})
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.evaluate(PARTICIPANT, [])
    page.evaluate(REHEARSAL, name)
    page.clock.run_for(10_000)
    painted, markers = page.evaluate("[painted, markers]")
    second_trial = painted[-len(screens) - 1 :]
    for ((shown, start), (_, end)), (wanted, least, most) in zip(pairwise(second_trial), screens, strict=True):
        assert shown == wanted and least - FRAME / 2 - 1e-6 <= end - start <= most + FRAME / 2 + 1e-6
    stamps = [marker["stamp"] for marker in markers if marker["event"] == "feedback"]
    assert stamps == pytest.approx([at + FRAME for shown, at in painted if shown == "feedback"], abs=1e-3)


@pytest.mark.parametrize("size", [60, 160])
def test_pictures_that_are_compared_are_equally_bright(open_page, server, size):
    script = """async (size) => {
        const { SYMBOLS, face, symbol, tickOrCross } = await import("/static/tasks/shapes.js");
        const ink = (draw) => {
            const pen = new OffscreenCanvas(400, 400).getContext("2d");
            pen.translate(200, 200);
            draw(pen);
            return pen.getImageData(0, 0, 400, 400).data.reduce((sum, value) => sum + value);
        };
        return [
            [true, false].map((won) => ink((pen) => face(pen, won, 0, 0, size))),
            [true, false].map((won) => ink((pen) => tickOrCross(pen, won, size))),
            SYMBOLS.map((cells) => ink((pen) => symbol(pen, cells, 0, 0, size))),
        ];
    }"""
    for inks in open_page(f"{server.url}/static/task.html").evaluate(script, size):
        assert min(inks) > 0 and np.ptp(inks) / max(inks) < 0.01


def test_a_card_looks_the_same_whether_or_not_it_is_the_target_and_failure_is_said(open_page, server):
    script = """async () => {
        const [{ choose }, { Stage }] = await Promise.all(
            ["cards", "stage"].map((file) => import(`/static/tasks/${file}.js`)));
        const canvas = document.getElementById("stage");
        const stage = new Stage(canvas, { distance: 60, width: 36, ...choose.colours });
        const pictures = [];
        const controller = {
            mark() {},
            feedback: (_, draw) => stage.show("feedback", draw).then(() => pictures.push(canvas.toDataURL())),
            async runTrials({ trial }) {
                for (const [proposal, target] of ["AA", "AB", "BB"])
                    await trial({ options: ["A", "B"], proposal, target, rewards: { [target]: 1 } });
                return { decision: null, message: "The decoder did not beat chance." };
            },
        };
        return [await choose.run(controller, stage), pictures];
    }"""
    last_words, (good, bad, other) = open_page(f"{server.url}/static/task.html", **SMALL).evaluate(script)
    assert good == bad != other
    assert "The decoder did not beat chance." in last_words


def test_a_session_without_a_task_or_with_a_finished_one_is_explained(open_page, server, client):
    page = open_page(f"{server.url}/static/task.html#session={client.open(loop='behaviour').id}")
    expect(page.get_by_role("alert")).to_contain_text("This session has no task")
    page.snap("no-task")
    page.close()
    session = client.open(loop="behaviour", task={"name": "reversal", "seed": 0, "trials": 1})
    client.mark(session, event="feedback", options=["A", "B"], choice="A", reward=1)
    page = begin(open_page(task_address(server, session), **SMALL))
    expect(page.get_by_role("alert")).to_contain_text("already over. To go on, start a new session")
