// Which column of an uploaded task log holds which field of a trial. docs/logs.md explains the join.

import { el, field, fill, select } from "../../dom.js";
import { some } from "../common/format.js";
import { foldable, notice } from "../common/widgets.js";

const ROWS = [
  { onset: "Time of the feedback", reward: "Reward", choice: "Choice", options: "Options" },
  { stimulus: "Stimulus", rt: "Response time", block: "Block", code: "Trigger code" },
  { valence: "Your valence", expected: "Your expected value", rpe: "Your RPE", id: "Trial’s id" },
];

/** `onChange` gets the whole new `[log]` table. Call `showJoin` with the upload whenever that has been saved. */
export function logColumnsForm({ logs, log_columns, log }, onChange) {
  // What the form has no control for, such as `where`, is kept as the marker file gave it.
  let columns = log ?? {};
  const join = el(".stack");
  const pairs = [["", "–"], ...log_columns.map((name) => [name, name])];

  function columnField([key, label]) {
    const control = select(pairs, { missing: String });
    control.choose(String(columns[key] ?? ""));
    control.onchange = () => onChange((columns = { ...columns, [key]: control.value || null }));
    return field(label, control);
  }

  const rows = ROWS.map((row) => el(".fields", Object.entries(row).map(columnField)));
  const node = foldable("Task log", rows, el("p.hint", "All other columns reach the tables under their own names."));
  node.note.textContent = some(logs);

  /** Say how the logs were joined to the runs, or why they cannot be. A log that nothing needs is left aside. */
  function showJoin({ log, marker_map, log_problem, log_joins }) {
    const lacksReward = Object.values(marker_map ?? {}).some(
      ({ event, reward }) => event === "feedback" && reward === null,
    );
    const problem = (log || lacksReward) && log_problem;
    fill(join, problem ? notice("warning", problem) : log_joins.map((sentence) => notice("good", sentence)));
    if (problem) node.open = true;
  }

  return { node: [node, join], showJoin };
}
