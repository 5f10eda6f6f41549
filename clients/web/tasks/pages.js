// The tasks that the participant's page can show, by their names in a session's request.
//
// Each has a `title`, `instructions`, `colours` for the stage, and `run(controller, stage, settings)`, which resolves
// to the lines of its last screen.

import { agent, choose } from "./cards.js";
import { reversal } from "./reversal.js";
import { words } from "./words.js";

export const PAGES = new Map(Object.entries({ reversal, words, choose, agent }));
