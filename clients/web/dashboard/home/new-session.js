// The form that opens a session.

import { client } from "../../access.js";
import { asHandler, checkbox, el, field, select } from "../../dom.js";
import { modelName, sessionName } from "../common/format.js";
import { openSession, panel } from "../common/widgets.js";
import { amplifierSource, behaviourSource, recordingSource, simulatedSource } from "./sources.js";

const TASKS = {
  own: ["My own program", null],
  reversal: ["Reversal task (Philiastides 2010)", { name: "reversal" }],
  words: ["Word task (Williams 2019)", { name: "words" }],
  adaptive: ["Word task, adaptive schedule", { name: "words", schedule: "adaptive" }],
};

export function setupForm(signal, refresh) {
  const participant = el("input", { placeholder: "A code such as p01, not a name", maxLength: 200 });
  const task = select([]);
  const model = select([], { onchange: arrange });
  const adapt = checkbox("Go on learning from this model during the session");
  const learner = select([
    ["default", "Default"],
    ["philiastides", "Philiastides 2010"],
    ["williams", "Williams 2019"],
  ]);
  const loop = select([]);
  const trials = el("input", { type: "number", min: 1, placeholder: "As in the paper" });
  const outlet = el("input", { placeholder: "Not published", maxLength: 200 });
  const fault = el("p.fault.grow", { role: "alert" });

  async function useModel(id) {
    await refresh();
    model.value = id;
    arrange();
  }

  const sources = [amplifierSource, recordingSource, simulatedSource, behaviourSource].map((make) =>
    make({ signal, refresh, useModel }),
  );
  const radios = sources.map((_, index) =>
    el("input", { type: "radio", name: "source", checked: index === 0, onchange: arrange }),
  );
  const chosen = () => sources[radios.findIndex((radio) => radio.checked)];
  const [taskField, modelField] = [field("Task", task), field("Model", model)];

  function arrange() {
    const source = chosen();
    for (const each of sources) each.node.hidden = each !== source;
    task.offer(
      Object.entries(TASKS)
        .filter(([key]) => key !== "own" || !source.needsTask)
        .map(([key, [text]]) => [key, text]),
    );
    taskField.hidden = Boolean(source.hasOwnTask);
    modelField.hidden = Boolean(source.noEeg);
    adapt.hidden = modelField.hidden || !model.value;
    fault.textContent = "";
  }

  function request() {
    const source = chosen();
    const rules = !source.hasOwnTask && TASKS[task.value][1];
    const [mode, yoked] = loop.value.split(":");
    const stored = (!source.noEeg && model.value) || null;
    return {
      participant: participant.value.trim() || undefined,
      // Each participant gets their own order of trials. The seed is stored with the session.
      task: rules
        ? { ...rules, seed: crypto.getRandomValues(new Uint32Array(1))[0], trials: trials.valueAsNumber || null }
        : null,
      model: stored,
      adapt: Boolean(stored) && adapt.input.checked,
      learner: learner.value,
      loop: mode,
      yoked_to: yoked,
      lsl_out: outlet.value.trim() || null,
      ...source.request(),
    };
  }

  const onsubmit = asHandler(async () => {
    fault.textContent = "";
    try {
      openSession(await client.open(request()));
    } catch (error) {
      fault.textContent = error.message;
    }
  });
  const cards = sources.map(({ title, detail }, index) =>
    el("label.card", radios[index], el("span", el("b", title), el("span.hint", detail))),
  );
  const body = el(
    ".scroll.stack",
    el(".fields", field("Participant", participant), modelField),
    adapt,
    el(".field", el("span.label", "EEG"), el(".fields", { role: "radiogroup", "aria-label": "EEG" }, cards)),
    sources.map((source) => source.node),
    taskField,
    el(
      "details",
      el("summary", "More options"),
      el(
        ".stack",
        el(".fields", field("Learner", learner), field("The loop is fed", loop)),
        el(
          ".fields",
          field("Stop the task after (trials)", trials),
          field("Publish results as the LSL stream", outlet),
        ),
      ),
    ),
  );
  const footer = el("footer.row", fault, el("button.primary.large", { type: "submit" }, "Start session"));
  arrange();

  return {
    node: panel("New session", null, el("form.setup", { onsubmit }, body, footer)),
    useModel,
    update(stored) {
      model.offer([["", "None: learn during the session"], ...stored.models.map((each) => [each.id, modelName(each)])]);
      const partners = stored.sessions.filter((state) => state.status === "stopped" && state.trials > 0);
      loop.offer([
        ["eeg", "This participant’s EEG"],
        ["behaviour", "Behaviour alone"],
        ["shuffled", "Sham: this EEG, shuffled"],
        ...partners.map((state) => [`yoked:${state.id}`, `Sham: the EEG of ${sessionName(state)}`]),
      ]);
      for (const source of sources) source.update?.(stored);
    },
  };
}
