// The panel that sums up a session which has ended. It takes the place of the scrolling EEG.

import { el, fill, whenChanged } from "../../dom.js";
import { count, duration, fixed, joined, sentence } from "../common/format.js";
import { inFormWords } from "../common/messages.js";
import { factList, panel } from "../common/widgets.js";
import { downloads } from "../session/links.js";
import { describeModel } from "../session/settings.js";

/** The reasons for rejection, commonest first, each with its count. */
function rejections(trials) {
  const counts = new Map();
  for (const { reason } of trials.filter(({ status }) => status === "rejected")) {
    // What follows a colon, and any number, is particular to one trial.
    const kind = reason.split(":")[0].replace(/\d+(\.\d+)?/g, "…");
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  const ranked = [...counts].sort(([, a], [, b]) => b - a);
  return ranked.map(([kind, total]) => `${inFormWords(kind)} (${total})`).join(", ");
}

function eegFacts(store) {
  const { decoder, health } = store.state;
  const leftOut = Object.entries(decoder?.left_out ?? {}).map(([name, reason]) => `${name} (${reason})`);
  return [
    [
      "EEG",
      joined([duration(health.seconds), health.lost_seconds && `with ${fixed(health.lost_seconds, 1)} s lost`], ", "),
    ],
    ["Model", describeModel(store)],
    ["Rejected", sentence(rejections(store.trials)) || "None"],
    ["Channels left out", leftOut.join(", ") || "None"],
  ];
}

function facts(store) {
  const outcomes = store.trials.map((trial) => store.won(trial));
  const totals = [
    [true, "won"],
    [false, "lost"],
    [null, "without a reward"],
  ].map(([won, words]) => {
    const total = outcomes.filter((outcome) => outcome === won).length;
    return total > 0 && `${total.toLocaleString("en")} ${words}`;
  });
  const notes = store.log.filter(({ code }) => code === "note");
  return [
    [
      "Trials",
      joined([`${count(outcomes.length, "trial")} in ${count(store.state.runs, "run")}`, joined(totals, ", ")], ": "),
    ],
    ...(store.hasEeg ? eegFacts(store) : []),
    ...notes.map(({ message }) => ["Note", message]),
  ];
}

export function summaryPanel(store) {
  const list = el(".scroll");
  const files = el(".row.wrap.files");
  const node = panel("Summary", null, list, files);
  const showFacts = whenChanged(() => fill(list, factList(facts(store))));
  const showFiles = whenChanged(() => fill(files, downloads(store)));

  function update() {
    node.hidden = store.live;
    if (store.live) return;
    showFacts(store.revision, store.log.length, store.state.seq, store.model?.id);
    showFiles(store.state.status, store.state.trials);
  }

  return { node, update };
}
