// Which column of an uploaded task log holds which field of a trial. docs/logs.md explains the join.

import { el, field, fill, select } from "../../dom.js";
import { some } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { foldable, notice } from "../common/widgets.js";

const FIELDS = [
  "onset",
  "reward",
  "choice",
  "options",
  "position",
  "stimulus",
  "rt",
  "block",
  "code",
  "id",
  "valence",
  "expected",
  "rpe",
];

/** `onChange` gets the whole new `[log]` table. Call `showJoin` with the upload whenever that has been saved. */
export function logColumnsForm({ logs, log_columns, log }, onChange) {
  // What the form has no control for is kept as the marker file gave it.
  let table = log ?? {};
  const join = el(".stack");

  function change(fields) {
    table = { ...table, ...fields };
    onChange(table);
  }

  function columnSelect(chosen, onchange) {
    const control = select([["", "–"], ...log_columns.map((name) => [name, name])], { missing: String, onchange });
    control.choose(String(chosen ?? ""));
    return control;
  }

  /** The first condition of `where`, which leaves out rows such as those of practice. */
  function rowFilter() {
    const [[firstColumn, firstValue] = [], ...others] = Object.entries(table.where ?? {});
    const onchange = () => {
      const condition = column.value && value.value ? [[column.value, value.value]] : [];
      change({ where: Object.fromEntries([...condition, ...others]) });
    };
    const column = columnSelect(firstColumn, onchange);
    const value = el("input", { value: firstValue ?? "", onchange });
    return [field(LABELS.where, column), field("has the value", value)];
  }

  const columnField = (key) =>
    field(
      LABELS[key],
      columnSelect(table[key], ({ target }) => change({ [key]: target.value || null })),
    );
  const node = foldable(
    LABELS.log,
    el(".fields.wrapping", FIELDS.map(columnField), rowFilter()),
    el("p.hint", "All other columns reach the tables under their own names."),
  );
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
