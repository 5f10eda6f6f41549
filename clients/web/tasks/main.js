// The participant's screen: instructions, then the session's task or the eye calibration.

import { client, route, takeToken } from "../access.js";
import { checkbox, el, field, fill } from "../dom.js";
import { eyes } from "./eyes.js";
import { TaskController } from "./controller.js";
import { reversal } from "./reversal.js";
import { Stage } from "./stage.js";
import { words } from "./words.js";

const intro = document.getElementById("intro");
const surface = document.getElementById("stage");

/** What the experimenter sets once for this screen. */
function screenSettings() {
  const saved = {
    distance: 60,
    width: Math.round((screen.width / 96) * 2.54),
    fullscreen: true,
    ...JSON.parse(localStorage.getItem("rewp.screen")),
  };
  const [distance, width] = [saved.distance, saved.width].map((value) =>
    el("input", { type: "number", min: 10, max: 500, value }),
  );
  const photodiode = checkbox("Photodiode patch: the bottom left corner turns white with each feedback", {
    checked: saved.photodiode,
  });
  const fullscreen = checkbox("Fill the screen", { checked: saved.fullscreen });
  return {
    node: el(
      "details",
      el("summary", "Screen settings, for the experimenter"),
      el(
        ".stack",
        el(".fields", field("Viewing distance (cm)", distance), field("Width of the screen (cm)", width)),
        photodiode,
        fullscreen,
      ),
    ),
    read() {
      const centimetres = (input, fallback) => (input.valueAsNumber >= 10 ? input.valueAsNumber : fallback);
      const now = {
        distance: centimetres(distance, saved.distance),
        width: centimetres(width, saved.width),
        photodiode: photodiode.input.checked,
        fullscreen: fullscreen.input.checked,
      };
      localStorage.setItem("rewp.screen", JSON.stringify(now));
      return now;
    },
  };
}

async function main() {
  takeToken();
  if (!route().get("session"))
    throw new Error("Open this page from a session in the dashboard, with “Participant’s screen”.");
  const session = client.session(route().get("session"));
  const state = await session.state();
  const task = route().get("task") === "eyes" ? eyes : { reversal, words }[state.request.task?.name];
  if (!task) throw new Error("This session has no task. Start one with the reversal task or the word task.");
  if (task !== eyes && state.request.eeg?.simulated?.plays)
    throw new Error("A simulated participant is already doing this session’s task.");

  const settings = screenSettings();
  await new Promise((begin) => {
    const start = el("button.primary", { onclick: begin }, "Begin");
    fill(
      intro,
      el("h1", task.title),
      task.instructions.map((text) => el("p", text)),
      start,
      settings.node,
    );
    start.focus();
  });
  const chosen = settings.read();
  if (chosen.fullscreen) await document.documentElement.requestFullscreen?.().catch(() => {}); // a window will do
  fill(intro);
  surface.hidden = false;
  const stage = new Stage(surface, { ...chosen, ...task.colours });
  const controller = new TaskController(session, stage, state);
  await controller.connect();
  await task.run(controller, stage, state.request.task);
  await controller.finish(task);
}

addEventListener("hashchange", () => location.reload());
main().catch((error) => {
  surface.hidden = true;
  fill(intro, el("h1", "Please call the experimenter"), el("p.fault", { role: "alert" }, error.message));
});
