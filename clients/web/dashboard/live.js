// The panels to watch while a session runs.

import { el } from "../dom.js";
import { averagePanels } from "./averages.js";
import { eegPanel } from "./eeg.js";
import { lastTrialPanel } from "./last-trial.js";
import { knowledgePanel, learnerPanel } from "./learner.js";
import { seriesPanel } from "./series.js";

export function liveTab(feed) {
  const [eeg, series, last, averages, learner, knowledge] =
    [eegPanel, seriesPanel, lastTrialPanel, averagePanels, learnerPanel, knowledgePanel].map((make) => make(feed));
  return {
    node: el(".live", el(".column", eeg.node, series.node), el(".column", last.node, averages.erp), el(".column", averages.scalp, learner.node, knowledge.node)),
    update(shown) {
      eeg.update(shown);
      if (shown) for (const part of [series, last, averages, learner, knowledge]) part.update();
    },
  };
}
