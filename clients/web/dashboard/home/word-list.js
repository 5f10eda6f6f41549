// The user's own word list for the word task, pasted or uploaded as a table. The service reads the table.

import { el, field } from "../../dom.js";
import { client } from "../access.js";
import { asHandler, faultLine } from "../common/dialogs.js";
import { count, some } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { filePicker, foldable } from "../common/widgets.js";

const cell = (text) => (/[",;|\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
const asTable = (items) =>
  [["stimulus", "answer"], ...Object.entries(items)].map((row) => row.map(cell).join("\t")).join("\n");

/** `load(items)` fills the form in. `value()` resolves to the items, or to null for the built-in signs. */
export function wordListForm() {
  /** The items that were last read, and the text that they stand for. */
  let known = { text: "", items: null };
  const fault = faultLine();
  const text = el("textarea", {
    rows: 4,
    placeholder: "dog, Hund\ncat, Katze",
    spellcheck: false,
    onchange: asHandler(value, fault),
  });
  const read = async (file) => (await client.upload([file], "/word_lists")).items;
  const readFile = ([file]) => asHandler(async () => load(await read(file)), fault)();
  const node = foldable(
    LABELS.items,
    field(
      "Your own words",
      text,
      "One pair on each line: what is shown, then its answer. You can paste two columns from a spreadsheet.",
    ),
    el(".row", filePicker("Read a table", readFile)),
    fault,
  );

  function remember(items, asText) {
    known = { text: asText, items };
    const pairs = Object.entries(items ?? {}).map((pair) => pair.join(" → "));
    node.note.textContent = items ? `${count(pairs.length, "word")}: ${some(pairs, 2)}` : "the built-in signs";
  }

  function load(items) {
    text.value = items ? asTable(items) : "";
    remember(items, text.value);
  }

  async function value() {
    const typed = text.value;
    if (typed !== known.text) remember(typed.trim() ? await read(new File([typed], "The word list")) : null, typed);
    return known.items;
  }

  load(null);
  return { node, load, value };
}
