// The less common options of a new session: the learner, what the loop is fed, and an LSL outlet for the results.

import { el, field, select } from "../../dom.js";
import { client, withQuery } from "../access.js";
import { asHandler } from "../common/dialogs.js";
import { LOOPS, joined, sessionName } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { foldable } from "../common/widgets.js";

/** The titles of the built-in learners. A plug-in goes by its name. */
const LEARNERS = new Map([
  ["default", "Default"],
  ["philiastides", "Philiastides 2010"],
  ["williams", "Williams 2019"],
]);
/** A yoked loop is offered the EEG of this many of the latest sessions. */
const MOST_PARTNERS = 50;

/**
 * `learners` are the service's names. `load(request)` fills the form in, and `value()` gives its fields of a request.
 */
export function optionsForm(learners) {
  const learner = select(
    learners.map((name) => [name, LEARNERS.get(name) ?? name]),
    { missing: (name) => `${name} (not installed)` },
  );
  // A yoked loop's value is "yoked:" and the id of the other session.
  const modes = Object.entries(LOOPS).filter(([mode]) => mode !== "yoked");
  const loop = select(modes, { missing: () => LOOPS.yoked });
  const outlet = el("input", { placeholder: "Not published", maxLength: 200 });
  const node = foldable(
    "More options",
    el(".fields", field(LABELS.learner, learner), field(LABELS.loop, loop), field(LABELS.lsl_out, outlet)),
  );

  function value() {
    const [mode, partner = null] = loop.value.split(":");
    return { learner: learner.value, loop: mode, yoked_to: partner, lsl_out: outlet.value.trim() || null };
  }

  function describe() {
    const options = value();
    const notes = [
      options.learner !== "default" && `learner: ${options.learner}`,
      options.loop !== "eeg" && LOOPS[options.loop],
      options.lsl_out && `results on ${options.lsl_out}`,
    ];
    node.note.textContent = joined(notes, ", ");
  }

  function load(saved) {
    learner.choose(saved.learner ?? "default");
    loop.choose(joined([(saved.eeg && saved.loop) || "eeg", saved.yoked_to], ":"));
    outlet.value = saved.lsl_out ?? "";
    describe();
  }

  node.oninput = describe;
  node.ontoggle = asHandler(async () => {
    const sessions = await client.get(withQuery("/sessions", { status: "stopped", limit: MOST_PARTNERS, brief: true }));
    const partners = sessions.filter(({ trials, rejected }) => trials > rejected);
    loop.offer([...modes, ...partners.map((state) => [`yoked:${state.id}`, `Sham: the EEG of ${sessionName(state)}`])]);
  });
  load({});
  return { node, load, value };
}
