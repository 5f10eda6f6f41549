// The panel with what the participant knows, for tasks whose trials have a stimulus.

import { el, fill, whenChanged } from "../../dom.js";
import { fixed, joined, percent, span } from "../common/format.js";
import { fact, panel } from "../common/widgets.js";

/** A name of more letters than this wraps. */
const LONGEST_LINE = 30;

const whole = (value) => fixed(value, 0);
const estimate = (name, interval, format) =>
  fact(name, format(interval?.value), interval && span(interval.low, interval.high, format));

/** A phrase such as "13 of 60 known". It counts the items of the task that have not been shown yet. */
export const describeKnown = ({ known, items, unseen = 0 }) => `${whole(known)} of ${items + unseen} known`;

const item = ([name, p]) =>
  el(
    ".item",
    { role: "listitem", title: `${name}: known with probability ${percent(p)}` },
    el("i", { style: { width: percent(p) } }),
    el("span.name", name),
    el("span.soft", percent(p)),
  );

/** Fill `node` with the chance that each item is known, weakest first, in columns as wide as the names need. */
export function showItems(node, { p_known }) {
  const weakestFirst = Object.entries(p_known).sort(([, a], [, b]) => a - b);
  const longest = Math.max(0, ...weakestFirst.map(([name]) => name.length));
  node.style.setProperty("--item-width", `calc(${Math.min(longest, LONGEST_LINE)}ch + 56px)`);
  fill(node, weakestFirst.map(item));
}

export function knowledgePanel(store) {
  const tally = el("span.soft");
  const forecasts = el("dl.facts");
  const items = el(".items", { tabIndex: 0, role: "list", "aria-label": "Items" });
  const note = el("p.hint");
  const node = panel("Knowledge", tally, forecasts, items, note);

  const draw = whenChanged((knowledge) => {
    node.hidden = !knowledge;
    if (!knowledge) return;
    const { unseen, gave_up, eeg_weight } = knowledge;
    tally.textContent = joined([describeKnown(knowledge), unseen && `${unseen} unseen`], ", ");
    fill(
      forecasts,
      estimate("If tested now", knowledge.accuracy, percent),
      estimate("After 100 trials", knowledge.retention, percent),
      gave_up
        ? fact("Mastery", "Not reached", "the task gave up")
        : estimate("Trials to mastery", knowledge.trials_to_mastery, whole),
    );
    showItems(items, knowledge);
    const weight = eeg_weight ? `The EEG has weight ${fixed(eeg_weight)}.` : "The EEG does not count yet.";
    note.textContent = joined(
      ["Forecasts and chances are for the items seen.", store.state.request.loop !== "behaviour" && weight],
      " ",
    );
  });
  return { node, update: () => draw(store.knowledge) };
}
