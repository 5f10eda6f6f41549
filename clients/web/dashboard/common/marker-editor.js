// A table in which each marker label is given its meaning by clicking.

import { el } from "../../dom.js";
import { splitList } from "./format.js";
import { badge, table, tableRow } from "./widgets.js";

const MOST_ROWS = 300;
const MEANINGS = {
  Win: { event: "feedback", reward: 1 },
  Loss: { event: "feedback", reward: 0 },
  Feedback: { event: "feedback", reward: null },
  Trial: { event: "trial" },
  Choice: { event: "choice" },
  Block: { event: "block" },
  Cancel: { event: "cancel" },
  Ignore: { event: "ignore" },
};
/** The further fields of a meaning. Each turns its box's text into a value (`read`), and back (`write`). */
const DETAILS = {
  reward: { name: "Reward", input: { type: "number", step: "any" }, read: Number, write: String },
  options: { name: "Options", input: { placeholder: "A, B" }, read: splitList, write: (names) => names.join(", ") },
  stimulus: { name: "Stimulus", read: String, write: String },
  choice: { name: "Chosen", input: { placeholder: "A" }, read: String, write: String },
  position: {
    name: "or option no.",
    input: { type: "number", min: 1 },
    read: (text) => text - 1,
    write: (index) => index + 1,
  },
};
const DETAILS_OF_EVENT = { feedback: ["reward"], trial: ["options", "stimulus"], choice: ["choice", "position"] };
const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** The name of the button that stands for a marker's fields, if there is one. */
function buttonOf(fields) {
  if (fields?.event !== "feedback") return Object.keys(MEANINGS).find((name) => MEANINGS[name].event === fields?.event);
  if (typeof fields.reward !== "number") return "Feedback";
  return fields.reward > 0 ? "Win" : "Loss";
}

/** A marker's fields in words, such as "Win (reward 1)". Two meanings are the same if their words are. */
export function describeMeaning(fields) {
  if (!fields) return "no meaning";
  const details = Object.entries(fields)
    .filter(([key, value]) => key !== "event" && value !== null)
    .sort();
  const text = details.map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", ");
  return (buttonOf(fields) ?? fields.event) + (text && ` (${text})`);
}

/** Make Enter in a box run `work`, and not submit the form around it. */
const onEnter = (work) => (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  work(event);
};

/** One label's row. Its controls are kept, so that focus and typing survive each update. */
function labelRow(label, change) {
  let fields = null;
  let lastCount = Infinity;
  const tally = el("span");
  const flag = badge("No meaning", "warning");
  const other = el("span.soft");
  const buttons = Object.entries(MEANINGS).map(([name, meaning]) => {
    const kept = () => (fields?.event === meaning.event ? fields : {});
    const onclick = () => buttonOf(fields) !== name && change({ ...kept(), ...meaning });
    return el(`button.small.as-${name.toLowerCase()}`, { onclick }, name);
  });
  const clear = el(
    "button.small.quiet",
    { onclick: () => change(null), title: "Remove its meaning", "aria-label": `Remove the meaning of ${label}` },
    "×",
  );
  const details = Object.entries(DETAILS).map(([key, { name, input, read, write }]) => {
    const onchange = () => change({ ...fields, [key]: box.value.trim() ? read(box.value.trim()) : null });
    const box = el("input.small", { ...input, onchange, onkeydown: onEnter(() => box.blur()) });
    return { key, box, write, node: el("label.detail", el("span.soft", name), box) };
  });
  const node = tableRow(
    "tr",
    el("code.clip", { title: label }, label),
    tally,
    el(".segments", { role: "group", "aria-label": `Meaning of ${label}` }, buttons),
    el(
      ".row.wrap",
      flag,
      other,
      details.map((detail) => detail.node),
    ),
    clear,
  );

  function show({ meaning, seen, unsaved }) {
    // The row lights up as its label arrives, which shows what it goes with on the participant's screen.
    if (seen > lastCount) node.animate({ background: ["var(--accent-wash)", "transparent"] }, 900);
    lastCount = seen;
    fields = meaning;
    node.classList.toggle("unsaved", unsaved);
    tally.textContent = seen.toLocaleString("en");
    flag.hidden = Boolean(fields);
    clear.hidden = !fields;
    other.textContent = fields && !buttonOf(fields) ? describeMeaning(fields) : "";
    for (const button of buttons) button.ariaPressed = buttonOf(fields) === button.textContent;
    for (const { key, box, write, node: detail } of details) {
      const value = fields?.[key] ?? null;
      detail.hidden = value === null && !DETAILS_OF_EVENT[fields?.event]?.includes(key);
      if (document.activeElement !== box) box.value = value === null ? "" : write(value);
    }
  }

  return { node, show };
}

/** A copy of a marker map with `edits`, which are pairs of a label and its new fields, or null for no meaning. */
export function withEdits(markerMap, edits) {
  const meanings = new Map([...Object.entries(markerMap), ...edits]);
  return Object.fromEntries([...meanings].filter(([, fields]) => fields));
}

/**
 * `onEdit(label, fields)` hears of each edit, and `nothing` is shown while there are no labels.
 * `show` takes the map, how often each label was seen, the labels that lack a meaning, and those with unsaved edits.
 */
export function markerEditor(onEdit, nothing) {
  const rows = new Map();
  const grid = table(["Label", "Seen", "Meaning", "Details", ""], []);
  const more = el("p.hint", `Only the first ${MOST_ROWS} labels are shown.`);
  const newLabel = el("input.small", {
    placeholder: "A label that is yet to come",
    "aria-label": "New label",
    maxLength: 200,
    onkeydown: onEnter(addTyped),
  });

  function addRow(label) {
    rows.set(
      label,
      labelRow(label, (fields) => onEdit(label, fields)),
    );
    rows.get(label).show({ meaning: null, seen: 0, unsaved: false });
    grid.tBodies[0].append(rows.get(label).node); // new labels go last, so that no row moves under the pointer
    grid.hidden = false;
    nothing.hidden = true;
  }

  function addTyped() {
    const label = newLabel.value.trim();
    if (label && !rows.has(label)) addRow(label);
    rows.get(label)?.node.querySelector("button").focus();
    newLabel.value = "";
  }

  function show({ markerMap, labels = {}, unmapped = Object.keys(labels), unsaved = [] }) {
    const meanings = new Map(Object.entries(markerMap));
    const counts = new Map(Object.entries(labels));
    const all = [...new Set([...meanings.keys(), ...unmapped])].sort(inNaturalOrder);
    all
      .filter((label) => !rows.has(label))
      .slice(0, Math.max(0, MOST_ROWS - rows.size))
      .forEach(addRow);
    for (const [label, row] of rows) {
      row.show({
        meaning: meanings.get(label) ?? null,
        seen: counts.get(label) ?? 0,
        unsaved: unsaved.includes(label),
      });
    }
    more.hidden = all.length <= MOST_ROWS;
  }

  grid.hidden = true;
  const adder = el(".row.adder", newLabel, el("button.small", { onclick: addTyped }, "Add label"));
  return { node: el(".markers", grid, nothing, more, adder), show };
}
