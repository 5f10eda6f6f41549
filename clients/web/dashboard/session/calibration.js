// Fitting a model, with progress, and putting it to use.

import { client } from "../../access.js";
import { asHandler, checkbox, el, field, fill, select, whenChanged } from "../../dom.js";
import { canContinue, continueSession } from "./actions.js";
import { count, modelName, sessionName } from "../common/format.js";
import { badge, empty, icon, notice, openSession, panel } from "../common/widgets.js";
import { qualityCard } from "../common/quality.js";

export const modelLink = (id) =>
  el("a.button", { href: client.link(`/models/${id}/file`), download: "" }, icon("download"), "Model file");

/**
 * A form beside its result. `data()` names what to fit on, and `uses(model)` gives the buttons for the finished model.
 * The job is remembered under `source.id`, so a reload finds it again.
 */
export function calibrator({ source, data, uses, signal }) {
  const memory = `rewp.calibration.${source.id}`;
  const name = el("input", { value: source.name.slice(0, 200), maxLength: 200, required: true });
  const method = select([
    ["default", "Default: the whole window"],
    ["paper", "Philiastides 2010: window filters"],
  ]);
  const [eyes, prior] = [select([]), select([])];
  const others = el(".others");
  const start = el("button.primary", { type: "submit" }, "Calibrate");
  const nothing = empty(
    "No model yet",
    "Calibrate to learn how well this person can be decoded, and whether more trials would help.",
  );
  const result = el(".scroll.result", nothing);
  let boxes = [];

  async function follow(id) {
    const [step, bar] = [el("strong", "Starting"), el("progress", { value: 0, "aria-label": "Calibration progress" })];
    fill(result, el(".empty", step, bar, el("span", "Live sessions go on meanwhile.")));
    start.disabled = true;
    try {
      const job = await client.follow(
        `/calibrations/${id}`,
        (now) => ([step.textContent, bar.value] = [now.step, now.progress]),
      );
      fill(result, qualityCard(job.quality, signal, el(".row.wrap", uses(job.model), modelLink(job.model))));
    } catch (error) {
      sessionStorage.removeItem(memory);
      fill(result, notice("error", el("b", "No model was made. "), error.message));
    }
    start.disabled = false;
  }

  const onsubmit = asHandler(async () => {
    const request = data();
    const earlier = boxes
      .filter(({ input }) => input.checked)
      .map(({ input }) => input.value)
      .reverse();
    const sessions = [...earlier, ...(request.sessions ?? [])];
    const choices = {
      name: name.value,
      method: method.value,
      eyes: eyes.value || null,
      priors: prior.value ? [prior.value] : [],
    };
    const { id } = await client.post("/calibrations", { ...request, sessions, ...choices });
    sessionStorage.setItem(memory, id);
    await follow(id);
  });
  const form = el(
    "form.stack",
    { onsubmit },
    field("Model name", name),
    field("Method", method),
    field("Eye calibration", eyes),
    field("Start from", prior),
    others,
    start,
  );

  async function refresh() {
    const [sessions, models] = await Promise.all(["/sessions", "/models"].map(client.get)).catch(() => [[], []]);
    // Someone else's blinks would be of no use.
    const cued = sessions.filter(
      ({ participant, labels }) => participant === source.participant && "eyes/blink" in labels,
    );
    const untouched = eyes.length < 2;
    eyes.offer([["", "From the blinks in the data"], ...cued.map((state) => [state.id, sessionName(state)])]);
    if (untouched && cued.some(({ id }) => id === source.id)) eyes.value = source.id;
    prior.offer([["", "No earlier model"], ...models.map((model) => [model.id, modelName(model)])]);
    offerOthers(
      sessions
        .filter(
          ({ id, participant, trials, parent }) =>
            participant === source.participant && id !== source.id && trials && !parent,
        )
        .map((state) => [state.id, `${sessionName(state)} (${count(state.trials, "trial")})`]),
    );
  }
  const offerOthers = whenChanged((offered) => {
    boxes = offered.map(([value, text]) => checkbox(text, { value }));
    fill(others, boxes.length > 0 && el("span.label", "Add this participant’s other sessions"), boxes);
  });

  const remembered = sessionStorage.getItem(memory);
  if (remembered) follow(remembered);
  return {
    node: el(".calibrator", form, result),
    refresh,
    /** Show a stored model until there is a calibration to show. */
    showAtFirst({ id, name, quality }) {
      if (result.contains(nothing))
        fill(
          result,
          qualityCard(
            quality,
            signal,
            el(".row", el("b.clip", name), badge("In use", "good"), el("span.grow"), modelLink(id)),
          ),
        );
    },
  };
}

export function calibrationTab(store, showTab) {
  const { id, participant } = store.state;
  let offer = null;
  const uses = (model) => {
    const adapt = checkbox("Keep adapting");
    const goOn = asHandler(async () => {
      await continueSession(store, { model, adapt: adapt.input.checked });
      showTab("Live");
    });
    const again = asHandler(async () => openSession(await store.session.decode({ model, marker_map: store.draftMap })));
    const hint = "It starts a new run, which leaves a short gap: do it between blocks.";
    offer = {
      model,
      used: badge("In use", "good"),
      unused: el(".row", el("button.primary", { onclick: goOn, title: hint }, "Go on with this model"), adapt),
    };
    update(true);
    return [
      canContinue(store.state) && [offer.unused, offer.used],
      el("span.grow"),
      el("button", { onclick: again }, "Decode again with it"),
    ];
  };
  const source = { id, participant, name: sessionName(store.state) };
  const form = calibrator({
    source,
    uses,
    signal: store.signal,
    data: () => ({ sessions: [id], marker_map: store.draftMap }),
  });
  const onShow = whenChanged((shown) => shown && form.refresh());

  function update(shown) {
    onShow(shown);
    if (shown && store.model) form.showAtFirst(store.model);
    if (!offer) return;
    offer.unused.hidden = offer.model === store.state.request.model;
    offer.used.hidden = !offer.unused.hidden;
  }

  return { node: panel("Calibration", null, form.node), update };
}
