// The form that opens a session.

import { checkbox, el, field, select } from "../../dom.js";
import { client, openSession } from "../access.js";
import { asHandler, faultLine } from "../common/dialogs.js";
import { modelName } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { optionsForm } from "./options-form.js";
import { participantField } from "./participant-field.js";
import { setupChooser } from "./setups.js";
import { makeSources } from "./sources.js";
import { taskForm } from "./task-form.js";

const NO_MODEL = ["", "None: learn during the session"];

/** The choice of a model. One that is deleted stays chosen, so that the session is refused and not run without it. */
function modelField() {
  const arrange = () => (adapt.hidden = !model.value);
  const model = select([NO_MODEL], { missing: () => "A model that has been deleted", onchange: arrange });
  const adapt = checkbox(LABELS.adapt);
  let offered = [];

  function list(models) {
    offered = models;
    model.offer([NO_MODEL, ...models.map((stored) => [stored.id, modelName(stored)])]);
  }

  /** Offer one page of the stored models. The chosen one may be on another page, so it stays unless it is gone. */
  async function offer(models) {
    const chosen = offered.find(({ id }) => id === model.value);
    if (!chosen || models.some(({ id }) => id === chosen.id)) return list(models);
    const exists = await client.get(`/models/${chosen.id}`).catch((error) => error.status !== 404);
    list(exists ? [chosen, ...models] : models);
  }

  /** Choose a model. This fails if the service no longer has it. */
  async function use(id) {
    const stored = await client.get(`/models/${id}`);
    list([stored, ...offered.filter((other) => other.id !== id)]);
    model.choose(id);
    arrange();
  }

  arrange();
  return {
    node: el(".row.bottom", el(".grow", field(LABELS.model, model)), adapt),
    offer,
    use,
    value: () => ({ model: model.value || null, adapt: Boolean(model.value) && adapt.input.checked }),
  };
}

/**
 * Resolves to the form's `node`, with `offerModels(models)` and `useModel(id)`. `code` is the participant's, if known.
 */
export async function newSessionForm(code, signal) {
  const plugins = await client.get("/plugins");
  const setups = await setupChooser({ load, read: readSetup });
  const participant = participantField(code);
  const model = modelField();
  const task = taskForm(plugins.task_info);
  const options = optionsForm(plugins.learners);
  const sources = makeSources({ signal, participant: participant.code, useModel: model.use });
  const radios = sources.map(() => el("input", { type: "radio", name: "source", onchange: arrange }));
  const chosen = () => sources[radios.findIndex((radio) => radio.checked)];
  const fault = faultLine();
  /** The fields of the loaded set-up that the form has no control for. They are passed on as they are. */
  let passedOn = {};

  function arrange() {
    const source = chosen();
    for (const each of sources) each.node.hidden = each !== source;
    task.requireTask(source.needsTask);
    task.node.hidden = Boolean(source.hasOwnTask);
    model.node.hidden = Boolean(source.noEeg);
    participant.suggest(Boolean(source.isPerson));
  }

  /** Fill the form in from a set-up's request, or empty it for null. */
  function load(saved) {
    const { eeg, markers, marker_map, rig, model: modelId, adapt, ...rest } = saved ?? {};
    const accepted = saved ? sources.findIndex((source) => source.accepts(eeg)) : 0;
    const index = Math.max(0, accepted);
    radios[index].checked = true;
    sources[index].load(saved ?? {});
    task.requireTask(false);
    task.load(rest.task);
    options.load(saved ?? {});
    passedOn = rest;
    arrange();
    if (accepted < 0) fault.textContent = "This set-up is for EEG that a program pushes, so that program must open it.";
    if (modelId) asHandler(() => model.use(modelId), fault)();
  }

  async function readSetup() {
    const source = chosen();
    return {
      ...passedOn,
      task: source.hasOwnTask ? null : await task.value(),
      ...options.value(),
      ...(await source.request()),
    };
  }

  async function start() {
    const request = {
      ...(await readSetup()),
      ...(!chosen().noEeg && model.value()),
      participant: participant.code() || undefined,
      remember: (await participant.remember()) || undefined,
    };
    if (await (chosen().confirm?.() ?? true)) openSession(await client.open(request));
  }

  /** Enter starts the session only from the participant's code, where it cannot be meant to end an entry. */
  function onkeydown(event) {
    if (event.key === "Enter" && event.target.matches("input") && event.target !== participant.input)
      event.preventDefault();
  }

  const cards = sources.map(({ title, detail }, index) =>
    el("label.card", radios[index], el("span", el("b", title), el("span.hint", detail))),
  );
  const body = el(
    ".scroll.stack",
    el(".fields", participant.node, setups.node),
    participant.offer,
    el(".field", el("span.label", LABELS.eeg), el(".sources", { role: "radiogroup", "aria-label": LABELS.eeg }, cards)),
    sources.map((source) => source.node),
    model.node,
    task.node,
    options.node,
  );
  const footer = el("footer.row", fault, el("button.primary.large", { type: "submit" }, "Start session"));
  const node = el(
    "form.setup",
    { onsubmit: asHandler(start, fault), onkeydown, oninput: () => fault.replaceChildren() },
    body,
    footer,
  );
  setups.chooseLatest();
  return { node, offerModels: model.offer, useModel: model.use, focus: () => participant.input.focus() };
}
