// Fitting a model, with progress, and putting it to use.

import { client } from "../access.js";
import { attempt, checkbox, el, field, fill, select, whenChanged } from "../dom.js";
import { canContinue, carryOn } from "./actions.js";
import { count, sessionName } from "./format.js";
import { empty, icon, notice, openSession, panel } from "./parts.js";
import { qualityCard } from "./quality.js";

export const modelLink = (id) => el("a.button", { href: client.link(`/models/${id}/file`), download: "" }, icon("download"), "Model file");

/**
 * A form beside its result. `data()` names what to fit on, and `uses(model)` gives the buttons for the finished model.
 * The job is remembered under `source.id`, so a reload finds it again.
 */
export function calibrator({ source, data, uses, signal }) {
  const memory = `rewp.calibration.${source.id}`;
  const name = el("input", { value: source.name.slice(0, 200), maxLength: 200, required: true });
  const method = select([["default", "Default: the whole window"], ["paper", "Philiastides 2010: window filters"]]);
  const eyes = select([]);
  const others = el(".others");
  const start = el("button.primary", { type: "submit" }, "Calibrate");
  const result = el(".scroll.result", empty("No model yet", "Calibrate to learn how well this person can be decoded, and whether more trials would help."));
  let boxes = [];

  async function follow(id) {
    const [step, bar] = [el("strong", "Starting"), el("progress", { value: 0, "aria-label": "Calibration progress" })];
    fill(result, el(".empty", step, bar, el("span", "Live sessions go on meanwhile.")));
    start.disabled = true;
    try {
      const job = await client.follow(`/calibrations/${id}`, (now) => ([step.textContent, bar.value] = [now.step, now.progress]));
      fill(result, qualityCard(job.quality, signal, el(".row.wrap", uses(job.model), modelLink(job.model))));
    } catch (error) {
      sessionStorage.removeItem(memory);
      fill(result, notice("error", el("b", "No model was made. "), error.message));
    }
    start.disabled = false;
  }

  const onsubmit = attempt(async () => {
    const request = data();
    const earlier = boxes.filter(({ input }) => input.checked).map(({ input }) => input.value).reverse();
    const sessions = [...earlier, ...(request.sessions ?? [])];
    const { id } = await client.post("/calibrations", { ...request, sessions, name: name.value, method: method.value, eyes: eyes.value || null });
    sessionStorage.setItem(memory, id);
    await follow(id);
  });
  const form = el("form.stack", { onsubmit }, field("Model name", name), field("Method", method), field("Eye calibration", eyes), others, start);

  async function refresh() {
    const sessions = await client.get("/sessions").catch(() => []);
    const cued = sessions.filter(({ labels }) => "eyes/blink" in labels);
    eyes.offer([["", "From the blinks in the data"], ...cued.map((state) => [state.id, sessionName(state)])]);
    offerOthers(sessions.filter(({ id, participant, trials, parent }) => participant === source.participant && id !== source.id && trials && !parent)
      .map((state) => [state.id, `${sessionName(state)} (${count(state.trials, "trial")})`]));
  }
  const offerOthers = whenChanged((offered) => {
    boxes = offered.map(([value, text]) => checkbox(text, { value }));
    fill(others, boxes.length > 0 && el("span.label", "Add this participant’s other sessions"), boxes);
  });

  const remembered = sessionStorage.getItem(memory);
  if (remembered) follow(remembered);
  return { node: el(".calibrator", form, result), refresh, remembered, result };
}

export function calibrationTab(feed, showLive) {
  const { id, participant, request } = feed.state;
  const adapt = checkbox("Keep adapting");
  const uses = (model) => {
    const goOn = attempt(async () => {
      await carryOn(feed, { model, adapt: adapt.input.checked });
      showLive();
    });
    const again = attempt(async () => openSession(await feed.session.decode({ model, marker_map: feed.draftMap })));
    return [
      canContinue(feed.state) && [el("button.primary", { onclick: goOn }, "Go on with this model"), adapt],
      el("span.grow"),
      el("button", { onclick: again, title: "The model has seen these trials, so it will look better on them than it is" }, "Decode again with it"),
    ];
  };
  const source = { id, participant, name: sessionName(feed.state) };
  const { node, refresh, remembered, result } = calibrator({ source, uses, signal: feed.signal, data: () => ({ sessions: [id], marker_map: feed.draftMap }) });
  const onShow = whenChanged((shown) => shown && refresh());
  if (request.model && !remembered) {
    const placeholder = result.firstChild;
    client.get("/models").then((models) => {
      const model = models.find((stored) => stored.id === request.model);
      if (model) placeholder.replaceWith(qualityCard(model.quality, feed.signal, el(".row", el("b.grow.clip", `In use: ${model.name}`), modelLink(model.id))));
    }, () => {}); // the feed reports an outage
  }
  return { node: panel("Calibration", null, node), update: onShow };
}
