// The panels to watch while a session runs.

import { el } from "../../dom.js";
import { averagePanels } from "./averages.js";
import { eegPanel } from "./eeg.js";
import { lastTrialPanel } from "./last-trial.js";
import { knowledgePanel, learnerPanel } from "./learner.js";
import { seriesPanel } from "./series.js";
import { summaryPanel } from "./summary.js";

export function liveTab(store) {
  const [eeg, summary, series, last, averages, learner, knowledge] = [
    eegPanel,
    summaryPanel,
    seriesPanel,
    lastTrialPanel,
    averagePanels,
    learnerPanel,
    knowledgePanel,
  ].map((make) => make(store));
  const columns = store.state.channels.length
    ? [
        [eeg.node, summary.node, series.node],
        [last.node, averages.erp],
        [averages.scalp, learner.node, knowledge.node],
      ]
    : [[summary.node, series.node], [last.node, learner.node], [knowledge.node]];
  return {
    node: el(
      ".live",
      columns.map((panels) => el(".column", panels)),
    ),
    update(shown) {
      eeg.update(shown);
      if (shown) for (const part of [summary, series, last, averages, learner, knowledge]) part.update();
    },
  };
}
