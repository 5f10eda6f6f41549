// The participant's page: instructions, and then the session's task or the eye calibration.

import { el, fill } from "../dom.js";
import { Client, ServiceError } from "../rewp.js";
import { TaskConnection } from "./connection.js";
import { TaskController } from "./controller.js";
import { eyes } from "./eyes.js";
import { PAGES } from "./pages.js";
import { screenSettings } from "./screen-settings.js";
import { Stage } from "./stage.js";

/** What the participant is told when the service refuses this page, by HTTP status. */
const REFUSALS = {
  401: "This link is no longer valid.",
  403: "This link is no longer valid.",
  404: "This session is no longer there.",
  409: "The task has moved to another window. You can close this one.",
};

const address = new URLSearchParams(location.hash.slice(1));
const intro = document.getElementById("intro");
const canvas = document.getElementById("stage");

function taskOf({ request }) {
  if (address.get("task") === "eyes") return eyes;
  if (!request.task) throw new Error("This session has no task. Choose one when you start a session.");
  if (!PAGES.has(request.task.name)) throw new Error("This session’s task is shown by a program of its own.");
  if (request.eeg?.simulated?.plays) throw new Error("A simulated participant is already doing this session’s task.");
  return PAGES.get(request.task.name);
}

/** Show a form with one button, and resolve when that is pressed. */
function ask(title, paragraphs, action, extras) {
  return new Promise((resolve) => {
    const button = el("button.primary", { type: "submit" }, action);
    const onsubmit = (event) => {
      event.preventDefault();
      resolve();
    };
    fill(
      intro,
      el(
        "form",
        { onsubmit },
        el("h1", title),
        paragraphs.map((text) => el("p", text)),
        button,
        extras,
      ),
    );
    button.focus();
  });
}

async function run(connection) {
  const state = await connection.open();
  const task = taskOf(state);
  const settings = screenSettings();
  await ask(task.title, task.instructions, "Begin", settings.node);
  // The eye calibration makes no trials, so it may run while the task's own page waits at a break.
  if (task !== eyes && !(await connection.acquire(false))) {
    await ask("The task is open in another window", ["Only one window can run it at a time."], "Run it here instead");
    await connection.acquire(true);
  }
  const screen = settings.read();
  if (screen.fullscreen) await document.documentElement.requestFullscreen?.().catch(() => {}); // a window will do
  fill(intro);
  canvas.hidden = false;
  const stage = new Stage(canvas, { ...screen, ...task.colours });
  const controller = new TaskController(connection, stage);
  await controller.finish(task.title, await task.run(controller, stage, state.request.task));
}

async function main() {
  const id = address.get("session");
  if (!id) throw new Error("Open this page from a session in the dashboard, with “Participant’s screen”.");
  // The link's own token opens this session's task and nothing else.
  const connection = new TaskConnection(new Client({ token: address.get("token") }).session(id));
  await Promise.race([run(connection), connection.failed]);
}

function showFailure(error) {
  const fromService = error instanceof ServiceError;
  const message = fromService ? (REFUSALS[error.status] ?? "The task cannot go on.") : error.message;
  const details = fromService && el("details", el("summary", "For the experimenter"), error.message);
  canvas.hidden = true;
  fill(intro, el("div", el("h1", "Please call the experimenter"), el("p", { role: "alert" }, message), details));
}

addEventListener("hashchange", () => location.reload());
main().catch(showFailure);
