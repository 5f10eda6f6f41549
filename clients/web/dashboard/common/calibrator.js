// The form that fits a model, beside its progress and its result.

import { checkbox, el, field, fill, select, whenChanged } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { asHandler, faultLine } from "./dialogs.js";
import { count, modelName, sessionName } from "./format.js";
import { LABELS } from "./messages.js";
import { modelLink, qualityCard } from "./model-card.js";
import { empty, notice } from "./widgets.js";

/** The titles of the built-in methods. A plug-in goes by its name. */
const METHODS = new Map([
  ["default", "Default: the whole window"],
  ["paper", "Philiastides 2010: window filters"],
]);
/** The most sessions and models that are offered to add to a calibration. */
const MOST_OFFERED = 100;
const deleted = () => "One that has been deleted";

/**
 * `source` is `{id, participant}` of a session or an upload, and `data()` resolves to the request's fields that name
 * it. `uses(modelId)` gives the buttons for a finished model. Call `refresh` whenever the form comes into view.
 */
export function calibrator({ source, data, uses, signal }) {
  // Only the job's id is kept here, so that a reload finds the job on the service again.
  const jobKey = `rewp.calibration.${source.id}`;
  const name = el("input", { maxLength: 200, placeholder: "By default, the participant’s code" });
  const method = select([...METHODS]);
  const horizon = el("input", { type: "number", min: 260, max: 1000, step: 10, value: 380, required: true });
  const eyes = select([], { missing: deleted });
  const prior = select([], { missing: deleted });
  const others = el(".others");
  const start = el("button.primary", { type: "submit" }, "Calibrate");
  const fault = faultLine();
  const nothing = empty(
    "No model yet",
    "Calibrate to learn how well this person can be decoded, and whether more trials would help.",
  );
  const result = el(".scroll.result", nothing);

  const showModel = (id, quality, title) =>
    fill(result, qualityCard(quality, signal, el(".row.wrap", title && el("b.clip", title), uses(id), modelLink(id))));

  async function follow(id) {
    const step = el("strong", "Starting");
    const bar = el("progress", { value: 0, "aria-label": "Calibration progress" });
    fill(result, el(".empty", step, bar, el("span", "Live sessions go on meanwhile.")));
    start.disabled = true;
    try {
      const job = await client.follow(`/calibrations/${id}`, (progress) => {
        step.textContent = progress.step;
        bar.value = progress.progress;
      });
      showModel(job.model, job.quality, null);
    } catch (error) {
      sessionStorage.removeItem(jobKey);
      fill(result, error.status === 404 ? nothing : notice("error", `No model was made. ${error.message}`));
    }
    start.disabled = false;
  }

  async function calibrate() {
    const request = await data();
    const earlier = [...others.querySelectorAll(":checked")].map((box) => box.value).reverse();
    const { id } = await client.post("/calibrations", {
      ...request,
      sessions: [...earlier, ...(request.sessions ?? [])],
      name: name.value.trim() || null,
      method: method.value,
      horizon: horizon.valueAsNumber / 1000,
      eyes: eyes.value || null,
      priors: prior.value ? [prior.value] : [],
    });
    sessionStorage.setItem(jobKey, id);
    await follow(id);
  }

  const offerOthers = whenChanged((offered) => {
    const boxes = offered.map(([value, text]) => checkbox(text, { value }));
    fill(others, boxes.length > 0 && el("span.label", "Add this participant’s other sessions"), boxes);
  });

  /** Fill the form's lists, and show the latest model of this source if there is no calibration to show. */
  async function refresh() {
    const { participant } = source;
    const [sessions, models, plugins] = await Promise.all([
      participant ? client.get(withQuery("/sessions", { participant, limit: MOST_OFFERED })) : [],
      client.get(withQuery("/models", { limit: MOST_OFFERED, brief: true })),
      client.get("/plugins"),
    ]);
    method.offer(plugins.methods.map((each) => [each, METHODS.get(each) ?? each]));
    prior.offer([["", "No earlier model"], ...models.map((model) => [model.id, modelName(model)])]);

    const cued = sessions.filter(({ labels }) => "eyes/blink" in labels);
    const untouched = eyes.length < 2;
    eyes.offer([["", "From the blinks in the data"], ...cued.map((state) => [state.id, sessionName(state)])]);
    if (untouched && cued.some(({ id }) => id === source.id)) eyes.choose(source.id);

    const addable = sessions.filter(({ id, trials, parent }) => id !== source.id && trials > 0 && !parent);
    offerOthers(addable.map((state) => [state.id, `${sessionName(state)} (${count(state.trials, "trial")})`]));

    const latest = models.find(({ sources }) => sources.includes(source.id))?.id ?? source.model;
    if (models.some(({ id }) => id === latest) && result.contains(nothing)) {
      const model = await client.get(`/models/${latest}`);
      if (result.contains(nothing)) showModel(model.id, model.quality, model.name);
    }
  }

  const form = el(
    "form.stack",
    { onsubmit: asHandler(calibrate, fault) },
    field("Model name", name),
    field(LABELS.method, method),
    field(LABELS.horizon, horizon),
    field(LABELS.eyes, eyes),
    field(LABELS.priors, prior),
    others,
    start,
    fault,
  );
  if (sessionStorage.getItem(jobKey)) follow(sessionStorage.getItem(jobKey));
  // A failure here means that the service is away, which the page already says.
  return { node: el(".calibrator", form, result), refresh: () => refresh().catch(() => {}) };
}
