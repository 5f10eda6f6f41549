// The choice of a task, and its settings. The tasks, and the JSON Schema of each one's settings, come from the service.

import { el, field, fill, select } from "../../dom.js";
import { sentence, splitList } from "../common/format.js";
import { LABELS } from "../common/messages.js";
import { wordListForm } from "./word-list.js";

const OWN_PROGRAM = ["", "My own program"];
/** Every task's schema has these, but they mean something only to the word task. */
const OF_WORDS = ["schedule", "mastery"];
/** These have no control of the usual kind. Each session draws its own seed. */
const NO_CONTROL = ["name", "seed", "items"];
/** What the form starts with, where a person in the browser needs something other than a program does. */
const SUGGESTED = new Map([["choose", { calibration: 300, rounds: 3 }]]);

/** A control for a property of a JSON Schema, as `{node, read(), write(value)}`. A blank one leaves the default. */
function controlFor(property) {
  const {
    type,
    minimum: min,
    maximum: max,
    enum: values = type === "boolean" ? [true, false] : null,
  } = { ...property, ...property.anyOf?.[0] };
  if (values) {
    const node = select(values.map((value) => [value, sentence(String(value))]));
    return { node, read: () => values[node.selectedIndex], write: (value) => node.choose(value ?? property.default) };
  }
  const show = (value) => (type === "object" && value ? JSON.stringify(value) : [value ?? ""].flat().join(", "));
  const parse = { number: Number, integer: Number, array: splitList, object: JSON.parse }[type] ?? String;
  const limits = parse === Number && { type: "number", min, max, step: type === "integer" ? 1 : "any" };
  const node = el("input", { ...limits, placeholder: show(property.default) || "Default" });
  return {
    node,
    read: () => (node.value.trim() ? parse(node.value.trim()) : undefined),
    write: (value) => (node.value = show(value)),
  };
}

/** `tasks` is the service's `task_info`. `load(task)` fills the form in, and `value()` resolves to the task or null. */
export function taskForm(tasks) {
  let controls = [];
  /** A seed that a set-up fixes is kept. */
  let seed;
  const pairs = tasks.map(({ name, title }) => [name, title]);
  const task = select([OWN_PROGRAM, ...pairs], { missing: (name) => `${name} (not installed)`, onchange: showChosen });
  const settings = el(".fields.wrapping");
  const words = wordListForm();

  function showChosen() {
    show(SUGGESTED.get(task.value) ?? {});
  }

  function show(values) {
    const properties = tasks.find(({ name }) => name === task.value)?.settings.properties ?? {};
    const hasControl = (key) => !NO_CONTROL.includes(key) && (task.value === "words" || !OF_WORDS.includes(key));
    controls = Object.keys(properties)
      .filter(hasControl)
      .map((key) => ({ key, ...controlFor(properties[key]) }));
    for (const { key, node, write } of controls) {
      node.title = properties[key].description?.replaceAll("`", "") ?? "";
      write(values[key]);
    }
    fill(
      settings,
      controls.map(({ key, node }) => field(LABELS[key] ?? properties[key].title, node)),
    );
    settings.hidden = !controls.length;
    words.node.hidden = task.value !== "words";
    seed = values.seed;
  }

  function load(saved) {
    task.choose(saved?.name ?? "");
    show(saved ?? {});
    words.load(saved?.items ?? null);
  }

  async function value() {
    if (!task.value) return null;
    const given = Object.fromEntries(controls.map(({ key, read }) => [key, read()]));
    return { name: task.value, seed, ...given, ...(task.value === "words" && { items: await words.value() }) };
  }

  /** Offer "My own program" only where there can be one. */
  function requireTask(required) {
    const before = task.value;
    task.offer(required ? pairs : [OWN_PROGRAM, ...pairs]);
    if (task.value !== before) showChosen();
  }

  showChosen();
  return { node: el(".stack", field(LABELS.task, task), settings, words.node), load, value, requireTask };
}
