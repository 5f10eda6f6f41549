from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from support.server import until

ANSWERING = {"simulated": {"plays": False}}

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


def begin(page, skip=(), photodiode=False):
    page.get_by_text("Screen settings").click()
    page.get_by_label("Fill the screen").uncheck()
    page.get_by_label("Photodiode patch").set_checked(photodiode)
    page.evaluate(PARTICIPANT, list(skip))
    page.get_by_role("button", name="Begin").press("Enter")
    return page


def phase(page, name):
    page.locator(f"#stage[data-phase={name}]").wait_for(timeout=180_000)


def test_each_feedback_of_both_tasks_gets_its_trial_and_the_eyes_their_cues(open_page, server, client):
    """All three at once, since they take real time."""
    reversal = client.open(eeg=ANSWERING, task={"name": "reversal", "trials": 12})
    words = client.open(eeg=ANSWERING, task={"name": "words", "trials": 10})
    eyes = client.open(eeg=ANSWERING)
    small = {"viewport": {"width": 640, "height": 480}}
    address = f"{server.url}/static/task.html#session="
    words_page = begin(open_page(address + words.id, **small))
    eyes_page = begin(open_page(f"{address}{eyes.id}&task=eyes", **small))
    reversal_page = begin(open_page(address + reversal.id, **small), skip=[3], photodiode=True)

    until(lambda: client.state(reversal).trials >= 5)
    client.stop(reversal)
    phase(reversal_page, "hold")
    expect(reversal_page.get_by_role("img")).to_have_accessible_name(
        "The session has ended Please wait for the experimenter."
    )
    client.carry_on(reversal)

    for page, session in [(reversal_page, reversal), (words_page, words)]:
        phase(page, "done")
        seen, trials = page.evaluate("seen"), client.trials(session)
        shown = [screen["label"] == "win" for screen in seen if screen["phase"] == "feedback"]
        assert trials["reward"].tolist() == shown and len(shown) >= session.request.task.trials
        answered = trials.dropna(subset="choice")
        assert (answered["choice"] == answered["options"].str[0]).all() and (answered["rt"] > 0.1).all()
        assert trials["valence.p_positive"].notna().mean() > 0.5
    assert client.trials(words)["stimulus"].notna().all()
    seen = reversal_page.evaluate("seen")
    assert "late" in [screen["phase"] for screen in seen]
    assert all(screen["corner"] == 255 * (screen["phase"] == "feedback") for screen in seen)

    phase(eyes_page, "done")
    cues = {"eyes/blink": 8, "eyes/left": 4, "eyes/right": 4, "eyes/up": 4, "eyes/down": 4}
    assert client.stop(eyes).labels == cues


# Runs a task's own code for two trials, against a session that only takes notes.
REHEARSAL = """async (name) => {
    const [{ TaskController }, { Stage }, tasks] = await Promise.all(
        ["controller", "stage", name].map((file) => import(`/static/tasks/${file}.js`)));
    Object.assign(window, { markers: [], painted: [] });
    const mark = (marker, stamp) => markers.push({ ...marker, stamp });
    const item = { block: 1, stimulus: "S", options: ["A", "B"], rewards: { A: 1, B: 0 } };
    const session = {
        state: async () => ({ status: "running" }),
        sender: async () => ({ mark, flush() {} }),
        next: async (after) => ({ ...item, after_trial: after ?? 0, stop: after === 2 }),
    };
    const canvas = document.getElementById("stage");
    new MutationObserver(() => painted.push([canvas.dataset.phase, performance.now() / 1000]))
        .observe(canvas, { attributeFilter: ["data-phase"] });
    const stage = new Stage(canvas, { distance: 60, width: 36, ...tasks[name].colours });
    const controller = new TaskController(session, stage, { status: "running" });
    await controller.connect();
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


def test_a_session_without_a_task_is_explained(open_page, server, client):
    page = open_page(f"{server.url}/static/task.html#session={client.open(loop='behaviour').id}")
    expect(page.get_by_role("alert")).to_contain_text("This session has no task")
    page.snap("no-task")
