// The Live tab: the panels to watch while a session runs, in three columns.

import { el } from "../../dom.js";
import { agentPanel } from "./agent.js";
import { averagePanels } from "./averages.js";
import { eegPanel } from "./eeg.js";
import { knowledgePanel } from "./knowledge.js";
import { lastTrialPanel } from "./last-trial.js";
import { learnerPanel } from "./learner.js";
import { decisionsPanel, posteriorPanel } from "./selection.js";
import { seriesPanel } from "./series.js";
import { summaryPanel } from "./summary.js";

/** The makers of the wide panel below the EEG, and of those in the last column. They depend on what the task learns. */
function taskPanels({ name } = {}) {
  if (name === "choose") return [posteriorPanel, decisionsPanel];
  if (name === "agent") return [seriesPanel, agentPanel];
  return [seriesPanel, learnerPanel, knowledgePanel];
}

export function liveTab(store) {
  const eeg = eegPanel(store);
  const summary = summaryPanel(store);
  const last = lastTrialPanel(store);
  const averages = averagePanels(store);
  const [wide, first, second] = taskPanels(store.state.request.task ?? {}).map((make) => make(store));
  const columns = store.hasEeg
    ? [
        [eeg.node, summary.node, wide.node],
        [last.node, averages.erp],
        [averages.scalp, first.node, second?.node],
      ]
    : [[summary.node, wide.node], [last.node, first.node], [second?.node]];

  function update(shown) {
    eeg.update(shown);
    if (shown) for (const part of [summary, last, averages, wide, first, second]) part?.update();
  }

  return {
    node: el(
      ".live",
      columns.map((panels) => el(".column", panels)),
    ),
    update,
  };
}
