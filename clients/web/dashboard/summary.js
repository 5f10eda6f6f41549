// What a session that is over holds, in the place of its scrolling EEG.

import { el, fill, whenChanged } from "../dom.js";
import { downloads } from "./actions.js";
import { count, duration, fixed, modelName, sentence } from "./format.js";
import { panel } from "./parts.js";

function rejections(trials) {
  const reasons = new Map();
  for (const { status, reason } of trials) {
    // What follows a colon, and any number, is particular to one trial.
    const kind = status === "rejected" && (reason ?? "").split(":")[0].replace(/\d+(\.\d+)?/g, "…");
    if (kind) reasons.set(kind, (reasons.get(kind) ?? 0) + 1);
  }
  return [...reasons].sort(([, a], [, b]) => b - a).map(([reason, n]) => `${reason} (${n})`).join(", ");
}

export function summaryPanel(feed) {
  const [facts, files] = [el("dl.summary.scroll"), el(".row.wrap")];
  const node = panel("Summary", null, facts, files);
  const showFiles = whenChanged(() => fill(files, downloads(feed)));
  const draw = whenChanged(() => {
    const { channels, decoder, health, request, runs } = feed.state;
    const outcomes = feed.trials.map((trial) => feed.won(trial));
    const [wins, losses] = [true, false].map((won) => outcomes.filter((each) => each === won).length);
    const rows = [
      ["Trials", `${count(outcomes.length, "trial")} in ${count(runs, "run")}: ${wins.toLocaleString("en")} won, ${losses.toLocaleString("en")} lost`],
      ...(channels.length ? [
        ["EEG", duration(health.seconds) + (health.lost_seconds ? `, with ${fixed(health.lost_seconds, 1)} s lost in gaps` : "")],
        ["Model", feed.model ? modelName(feed.model) : request.model ? "One that is no longer stored" : "None: the decoder learned during the session"],
        ["Rejected", sentence(rejections(feed.trials)) || "None"],
        ["Channels left out", Object.entries(decoder?.left_out ?? {}).map(([name, reason]) => `${name} (${reason})`).join(", ") || "None"],
      ] : []),
      ...feed.log.filter(({ code }) => code === "note").map(({ message }) => ["Note", message]),
    ];
    fill(facts, rows.map(([name, text]) => [el("dt.soft", name), el("dd", text)]));
  });
  return {
    node,
    update() {
      node.hidden = feed.live;
      if (feed.live) return;
      draw(feed.trials.length, feed.log.length, feed.state.seq, feed.model?.id);
      showFiles(feed.state.status, feed.state.trials);
    },
  };
}
