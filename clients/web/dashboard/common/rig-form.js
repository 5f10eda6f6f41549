// Corrections to what an amplifier or a file says of itself.

import { client } from "../../access.js";
import { el, field, select } from "../../dom.js";

const UNITS = [
  ["", "As declared"],
  ["uV", "Microvolts"],
  ["mV", "Millivolts"],
  ["V", "Volts"],
  ["nV", "Nanovolts"],
];

export function rigFields() {
  const preset = select([["", "Recognise it"]]);
  const unit = select(UNITS);
  const names = el("input", { placeholder: "Fz, FCz, Cz, …" });
  const photodiode = el("input", { placeholder: "None" });
  const delay = el("input", { type: "number", min: -2000, max: 2000, step: "any", placeholder: "0" });
  return {
    node: el(
      "details",
      el("summary", "Rig corrections"),
      el(
        ".stack",
        el(
          ".fields",
          field("Rig", preset),
          field("Unit", unit),
          field("Display delay (ms)", delay),
          field("Photodiode’s channel", photodiode),
        ),
        field(
          "Channel names",
          names,
          "All of them, in the stream’s order. Needed where the amplifier gives only numbers.",
        ),
      ),
    ),
    async load() {
      if (preset.length > 1) return;
      const presets = await client.get("/rigs").catch(() => ({})); // the page already says that the service is away
      preset.offer([["", "Recognise it"], ...Object.keys(presets).map((name) => [name, name])]);
    },
    /** The corrections on top of an upload's `own` rig. Null while there are none. */
    value(own) {
      const typed = names.value.trim();
      const channels = typed
        .split(/[,;\t]/.test(typed) ? /[,;\t]/ : /\s+/)
        .map((name) => name.trim())
        .filter(Boolean);
      const kinds = photodiode.value.trim() && { ...own?.kinds, [photodiode.value.trim()]: "photodiode" };
      const given = Object.entries({
        preset: preset.value,
        unit: unit.value,
        channels: channels.length && channels,
        kinds,
        delay: delay.valueAsNumber / 1000,
      });
      const corrections = given.filter(([, value]) => value);
      return corrections.length
        ? { ...(typeof own === "string" ? { preset: own } : own), ...Object.fromEntries(corrections) }
        : null;
    },
  };
}
