// The form for a rig: corrections to what an amplifier or a file says of itself. docs/rigs.md explains each.

import { el, field, select } from "../../dom.js";
import { client } from "../access.js";
import { count, joined, plain, some, splitList } from "./format.js";
import { LABELS } from "./messages.js";
import { foldable } from "./widgets.js";

const UNITS = [
  ["", "As declared"],
  ["uV", "Microvolts"],
  ["mV", "Millivolts"],
  ["V", "Volts"],
  ["nV", "Nanovolts"],
];
const CLOCKS = [
  ["", "Recognise it"],
  ["lsl", "LSL’s"],
  ["unix", "Unix time"],
];
const POLARITIES = [
  ["", "Recognise it"],
  [1, "Normal"],
  [-1, "Upside down"],
];
/** The form asks for the channels of each kind, where a rig gives the kind of each channel. */
const KINDS = { photodiode: "Photodiode’s channel", eog: "Eye channels", other: "Channels that are not EEG" };

// Each type of control turns its text into a rig's value (`read`), and back (`write`).
const choice = (pairs, read = String) => ({
  make: () => select(pairs, { missing: String }),
  read,
  write: (value) => (value === "auto" ? "" : value),
});
const number = (limits, factor = 1) => ({
  make: () => el("input", { type: "number", ...limits }),
  read: (text) => text / factor,
  write: (value) => +(value * factor).toPrecision(12) || "",
});
const names = (placeholder) => ({
  make: () => el("input", { placeholder }),
  // Channel names may hold spaces, so spaces separate them only where nothing else does.
  read: (text) => splitList(/[,;\t]/.test(text) ? text : text.replace(/\s+/g, ",")),
  write: (list) => list.join(", ") + (list.length === 1 && list[0].includes(" ") ? "," : ""),
});
const renaming = {
  make: () =>
    el("input", { placeholder: "1=Fz, 2=Cz", pattern: "([^=,]+=[^=,]+(,\\s*|$))+", title: "Pairs such as 1=Fz, 2=Cz" }),
  read: (text) => Object.fromEntries(splitList(text).map((pair) => pair.split("=").map((name) => name.trim()))),
  write: (pairs) =>
    Object.entries(pairs)
      .map((pair) => pair.join("="))
      .join(", "),
};

const FIELDS = {
  preset: choice([["", "Recognise it"]]),
  unit: choice(UNITS),
  delay: number({ min: -2000, max: 2000, step: "any", placeholder: "0" }, 1000),
  channels: names("All of them in the stream’s order, such as Fz, FCz, Cz"),
  rename: renaming,
  scale: number({ min: 1e-12, step: "any", placeholder: "As declared" }),
  polarity: choice(POLARITIES, Number),
  clock: choice(CLOCKS),
  triggers: names("All"),
  marker_streams: names("All"),
  trigger_mask: number({ min: 1, placeholder: "All bits" }),
  trigger_hold: number({ min: 1, max: 100, placeholder: "Automatic" }),
};

/** A request may give a rig as the name of a preset. */
const asObject = (rig) => (typeof rig === "string" ? { preset: rig } : (rig ?? {}));

/** What a rig corrects, in a few words. Empty if it corrects nothing. */
export function describeRig(rig) {
  const { preset, channels, rename, kinds, unit, scale, polarity, delay, clock, ...markers } = asObject(rig);
  const { triggers, trigger_mask, trigger_hold, marker_streams } = markers;
  const notEeg = Object.entries(kinds ?? {}).filter(([, kind]) => kind !== "eeg");
  return joined(
    [
      preset !== "generic" && preset,
      channels && count(channels.length, "channel name"),
      renaming.write(rename ?? {}),
      some(notEeg.map(([name, kind]) => `${name} is ${kind}`)),
      unit && `unit ${unit}`,
      scale && `scale ${plain(scale)}`,
      polarity && (polarity < 0 ? "upside down" : "normal polarity"),
      delay && `delay ${plain(1000 * delay)} ms`,
      clock && clock !== "auto" && `${clock} clock`,
      triggers?.length && `triggers on ${triggers.join(", ")}`,
      trigger_mask && `trigger mask ${trigger_mask}`,
      trigger_hold && `trigger hold ${trigger_hold}`,
      marker_streams?.length && `markers from ${marker_streams.join(", ")}`,
    ],
    ", ",
  );
}

/** `load(rig)` fills the form in, and `value()` gives the rig, or null if it corrects nothing. */
export function rigForm(onchange) {
  let loaded = {};
  const controls = Object.fromEntries(Object.entries(FIELDS).map(([key, type]) => [key, type.make()]));
  const kindBoxes = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, el("input", { placeholder: "None" })]));
  const row = (...keys) =>
    el(
      ".fields",
      keys.map((key) => field(LABELS[key] ?? KINDS[key], controls[key] ?? kindBoxes[key])),
    );
  const node = foldable(
    LABELS.rig,
    row("preset", "unit", "delay", "photodiode"),
    row("channels"),
    foldable(
      "Rarer corrections",
      row("rename", "eog", "other"),
      row("scale", "polarity", "clock"),
      row("triggers", "trigger_mask", "trigger_hold", "marker_streams"),
    ),
  );
  const describe = () => (node.note.textContent = describeRig(value()));
  node.oninput = describe;
  node.onchange = onchange;

  function value() {
    // What the form has no control for is kept as it was loaded.
    const rig = Object.fromEntries(Object.entries(loaded).filter(([key]) => !(key in FIELDS) && key !== "kinds"));
    for (const [key, control] of Object.entries(controls)) {
      if (control.value.trim()) rig[key] = FIELDS[key].read(control.value.trim());
    }
    const kinds = [
      ...Object.entries(loaded.kinds ?? {}).filter(([, kind]) => !(kind in KINDS)),
      ...Object.entries(kindBoxes).flatMap(([kind, box]) => splitList(box.value).map((name) => [name, kind])),
    ];
    if (kinds.length) rig.kinds = Object.fromEntries(kinds);
    return Object.keys(rig).length ? rig : null;
  }

  function load(rig) {
    loaded = Object.fromEntries(Object.entries(asObject(rig)).filter(([, given]) => given !== null));
    for (const [key, control] of Object.entries(controls)) {
      const text = key in loaded ? FIELDS[key].write(loaded[key]) : "";
      if (control.choose) control.choose(text);
      else control.value = text;
    }
    for (const [kind, box] of Object.entries(kindBoxes)) {
      box.value = Object.keys(loaded.kinds ?? {})
        .filter((name) => loaded.kinds[name] === kind)
        .join(", ");
    }
    describe();
  }

  node.ontoggle = async () => {
    const presets = await client.get("/rigs").catch(() => ({})); // the page already says that the service is away
    controls.preset.offer([["", "Recognise it"], ...Object.keys(presets).map((name) => [name, name])]);
  };
  return { node, load, value };
}
