// Giving each marker label its meaning, by clicking.

import { asHandler, el, fill, toast } from "../../dom.js";
import { decodeAgain } from "./actions.js";
import { badge, empty, panel, table, tableRow } from "../common/widgets.js";

const MOST_ROWS = 300;
const MEANINGS = {
  Win: { event: "feedback", reward: 1 },
  Loss: { event: "feedback", reward: 0 },
  Trial: { event: "trial" },
  Choice: { event: "choice" },
  Block: { event: "block" },
  Cancel: { event: "cancel" },
  Ignore: { event: "ignore" },
};
const text = { read: (typed) => typed, write: (value) => value };
const DETAILS = {
  reward: { ...text, read: Number, name: "Reward", input: { type: "number", step: "any" } },
  options: {
    name: "Options",
    input: { placeholder: "A, B" },
    read: (typed) =>
      typed
        .split(/[,;|]/)
        .map((name) => name.trim())
        .filter(Boolean),
    write: (names) => names.join(", "),
  },
  stimulus: { ...text, name: "Stimulus" },
  choice: { ...text, name: "Chosen", input: { placeholder: "A" } },
  position: {
    name: "or option no.",
    input: { type: "number", min: 1 },
    read: (typed) => typed - 1,
    write: (index) => index + 1,
  },
};
const ASKED = { feedback: ["reward"], trial: ["options", "stimulus"], choice: ["choice", "position"] };

function meaningOf(fields) {
  if (fields?.event !== "feedback") return Object.keys(MEANINGS).find((name) => MEANINGS[name].event === fields?.event);
  return typeof fields.reward !== "number" ? null : fields.reward > 0 ? "Win" : "Loss";
}

/** One label's row. Its controls are kept, so that focus and typing survive each update. */
function labelRow(label, change) {
  let [fields, seenBefore] = [undefined, Infinity];
  const tally = el("span");
  const flag = badge("No meaning", "warning");
  const buttons = Object.entries(MEANINGS).map(([name, meaning]) =>
    el(
      `button.small.as-${name.toLowerCase()}`,
      {
        onclick: () =>
          change(
            meaningOf(fields) === name ? undefined : { ...(fields?.event === meaning.event && fields), ...meaning },
          ),
      },
      name,
    ),
  );
  const details = Object.entries(DETAILS).map(([key, { name, input, read, write }]) => {
    const box = el("input.small", {
      ...input,
      onchange: () => change({ ...fields, [key]: box.value.trim() ? read(box.value.trim()) : null }),
    });
    return { key, box, write, node: el("label.detail", el("span.soft", name), box) };
  });
  const row = tableRow(
    "tr",
    el("code.clip", { title: label }, label),
    tally,
    el(".segments", { role: "group", "aria-label": `Meaning of ${label}` }, buttons),
    el(
      ".row.wrap",
      flag,
      details.map(({ node }) => node),
    ),
  );
  return {
    node: row,
    show(now, seen, unmapped) {
      // Lighting up shows which label goes with what is on the participant's screen.
      if (seen > seenBefore) row.animate({ background: ["var(--accent-wash)", "transparent"] }, 900);
      [fields, seenBefore] = [now, seen];
      tally.textContent = seen.toLocaleString("en");
      flag.hidden = Boolean(fields) || !unmapped;
      for (const button of buttons) button.ariaPressed = meaningOf(fields) === button.textContent;
      for (const { key, box, write, node } of details) {
        const value = fields?.[key] ?? null;
        node.hidden = value === null && !ASKED[fields?.event]?.includes(key);
        if (document.activeElement !== box) box.value = value === null ? "" : write(value);
      }
    },
  };
}

/** `onChange` gets the whole new map. Call `show` with what arrived and the map in force. */
export function markerEditor(onChange, nothing) {
  const rows = new Map();
  const grid = table(["Label", "Seen", "Meaning", "Details"], []);
  const more = el("p.hint", `Only the first ${MOST_ROWS} labels are shown.`);
  let present = new Map();
  const change = (label) => (fields) => {
    if (fields) present.set(label, fields);
    else present.delete(label);
    onChange(Object.fromEntries(present));
  };
  return {
    node: el(".markers", grid, nothing, more),
    show(labels, markerMap, unmapped = Object.keys(labels)) {
      present = new Map(Object.entries(markerMap));
      const [seen, open] = [new Map(Object.entries(labels)), new Set(unmapped)];
      const all = [...new Set([...present.keys(), ...unmapped])].sort(
        new Intl.Collator("en", { numeric: true }).compare,
      );
      for (const label of all.filter((label) => !rows.has(label)).slice(0, MOST_ROWS - rows.size)) {
        rows.set(label, labelRow(label, change(label)));
        grid.tBodies[0].append(rows.get(label).node); // new labels go last, so that no row moves under the pointer
      }
      for (const [label, row] of rows) row.show(present.get(label), seen.get(label) ?? 0, open.has(label));
      [grid.hidden, nothing.hidden, more.hidden] = [!rows.size, rows.size > 0, all.length <= MOST_ROWS];
    },
  };
}

export function markersTab(store) {
  let saving = Promise.resolve();
  let unsaved = null;
  const onChange = (markerMap) => {
    if (store.live) {
      unsaved = markerMap;
      // One after another, so that quick clicks cannot overtake each other.
      saving = saving.then(async () => {
        await store.session.mapMarkers(markerMap).catch((error) => toast(error.message));
        await store.refresh();
        if (unsaved === markerMap) unsaved = null;
      });
    } else store.draftMap = markerMap;
    update(true);
  };
  const editor = markerEditor(
    onChange,
    empty(
      "No labels to map",
      "Labels appear here as they arrive. Markers sent as JSON, like those of the built-in tasks, carry their own meaning.",
    ),
  );
  const advice = el("span.soft");
  const again = el("button.small.primary", { onclick: asHandler(() => decodeAgain(store)) }, "Decode with this map");
  const unmapped = () => store.state.unmapped.filter((label) => !Object.hasOwn(store.markerMap, label));

  function update(shown) {
    if (!shown) return;
    editor.show(store.state.labels, unsaved ?? store.markerMap, store.state.unmapped);
    again.hidden = store.live || !store.draftMap;
    fill(
      advice,
      store.live
        ? "A click counts from the next marker on. Win and Loss are enough to decode; Trial and Choice feed the learner."
        : "Changes are used when you calibrate, decode again or continue. This session’s trials stay as they are.",
    );
  }

  return {
    node: panel("Markers", el(".row", advice, again), el(".scroll", editor.node)),
    update,
    tally: () => unmapped().length > 0 && [unmapped().length, "warning"],
  };
}
