// The panel of the `agent` task: in each situation, how often the person approves of each action.

import { el, fill, whenChanged } from "../../dom.js";
import { percent, span } from "../common/format.js";
import { badge, empty, meter, panel } from "../common/widgets.js";

/** The panel shows the latest situations, and in each the actions that are approved of most. */
const MOST_STIMULI = 20;
const MOST_ACTIONS = 6;

function policyCard({ stimulus, approval, best }) {
  const ranked = Object.entries(approval)
    .sort(([, a], [, b]) => b.value - a.value)
    .slice(0, MOST_ACTIONS);
  const row = ([name, { value, low, high }]) =>
    el(
      ".approval",
      { title: `${name}: ${span(low, high, percent)}` },
      el(name === best ? "b.clip" : "span.clip", name),
      meter({ from: low, to: high, mark: value, kind: name === best ? "win" : "unsure" }),
      el("span.soft", percent(value)),
    );
  return el(
    "div",
    { role: "listitem" },
    el("h3.clip", stimulus === null ? `Best: ${best}` : `${stimulus} → ${best}`),
    ranked.map(row),
  );
}

export function agentPanel(store) {
  const body = el(".scroll.stack", { role: "list", "aria-label": "Situations" });
  const weak = badge("Weak decoder", "warning");
  const draw = whenChanged(() => {
    weak.hidden = !store.steering.at(-1)?.steering.weak;
    const policies = store.steering.map(({ steering }) => steering.policy).filter(Boolean);
    const latest = new Map(policies.map((policy) => [policy.stimulus, policy]));
    const cards = [...latest.values()].slice(-MOST_STIMULI).map(policyCard);
    fill(
      body,
      cards.length ? cards : empty("Nothing learned yet", "The agent learns from the response to each action."),
    );
  });
  return {
    node: panel("Agent", weak, body, el("p.hint", "How often each action is approved of, with its 95% interval.")),
    update: () => draw(store.steering.length),
  };
}
