// What a session that is over holds, in the place of its scrolling EEG.

import { el, fill, whenChanged } from "../../dom.js";
import { downloads } from "../session/actions.js";
import { count, duration, fixed, modelName, sentence } from "../common/format.js";
import { panel } from "../common/widgets.js";

function rejections(trials) {
  const reasons = new Map();
  for (const { status, reason } of trials) {
    // What follows a colon, and any number, is particular to one trial.
    const kind = status === "rejected" && (reason ?? "").split(":")[0].replace(/\d+(\.\d+)?/g, "…");
    if (kind) reasons.set(kind, (reasons.get(kind) ?? 0) + 1);
  }
  return [...reasons]
    .sort(([, a], [, b]) => b - a)
    .map(([reason, n]) => `${reason} (${n})`)
    .join(", ");
}

export function summaryPanel(store) {
  const [facts, files] = [el("dl.summary.scroll"), el(".row.wrap")];
  const node = panel("Summary", null, facts, files);
  const showFiles = whenChanged(() => fill(files, downloads(store)));
  const draw = whenChanged(() => {
    const { channels, decoder, health, request, runs } = store.state;
    const outcomes = store.trials.map((trial) => store.won(trial));
    const [wins, losses] = [true, false].map((won) => outcomes.filter((each) => each === won).length);
    const rows = [
      [
        "Trials",
        `${count(outcomes.length, "trial")} in ${count(runs, "run")}: ${wins.toLocaleString("en")} won, ${losses.toLocaleString("en")} lost`,
      ],
      ...(channels.length
        ? [
            [
              "EEG",
              duration(health.seconds) +
                (health.lost_seconds ? `, with ${fixed(health.lost_seconds, 1)} s lost in gaps` : ""),
            ],
            [
              "Model",
              store.model
                ? modelName(store.model)
                : request.model
                  ? "One that is no longer stored"
                  : "None: the decoder learned during the session",
            ],
            ["Rejected", sentence(rejections(store.trials)) || "None"],
            [
              "Channels left out",
              Object.entries(decoder?.left_out ?? {})
                .map(([name, reason]) => `${name} (${reason})`)
                .join(", ") || "None",
            ],
          ]
        : []),
      ...store.log.filter(({ code }) => code === "note").map(({ message }) => ["Note", message]),
    ];
    fill(
      facts,
      rows.map(([name, text]) => [el("dt.soft", name), el("dd", text)]),
    );
  });
  return {
    node,
    update() {
      node.hidden = store.live;
      if (store.live) return;
      draw(store.trials.length, store.log.length, store.state.seq, store.model?.id);
      showFiles(store.state.status, store.state.trials);
    },
  };
}
