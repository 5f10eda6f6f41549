// The form in which the experimenter describes this screen. The browser keeps it, since it belongs to this computer.

import { checkbox, el, field } from "../dom.js";

const STORAGE_KEY = "rewp.screen";
/** A browser's pixel is nominally a 96th of an inch, which gives a first guess at the width of the screen. */
const CM_PER_PIXEL = 2.54 / 96;

/** `read()` gives the settings of a `Stage`, and `fullscreen`. The form that holds `node` checks their ranges. */
export function screenSettings() {
  const guesses = { distance: 60, width: Math.round(screen.width * CM_PER_PIXEL), fullscreen: true };
  const saved = { ...guesses, ...JSON.parse(localStorage.getItem(STORAGE_KEY)) };
  const centimetres = (value, min, max) =>
    el("input", { type: "number", step: "any", required: true, min, max, value, oninvalid: () => (node.open = true) });
  const distance = centimetres(saved.distance, 20, 300);
  const width = centimetres(saved.width, 10, 200);
  const photodiode = checkbox("Photodiode patch: the bottom left corner turns white with each feedback", {
    checked: saved.photodiode,
  });
  const fullscreen = checkbox("Fill the screen", { checked: saved.fullscreen });
  const sizes = el(
    ".fields",
    field("Viewing distance (cm)", distance, "From the eyes to the screen."),
    field("Width of the screen (cm)", width, "A 24-inch monitor is 53 cm wide."),
  );
  const node = el(
    "details",
    el("summary", "Screen settings, for the experimenter"),
    el(".stack", sizes, photodiode, fullscreen),
  );

  function read() {
    const settings = {
      distance: distance.valueAsNumber,
      width: width.valueAsNumber,
      photodiode: photodiode.input.checked,
      fullscreen: fullscreen.input.checked,
    };
    localStorage.setItem(STORAGE_KEY, JSON.stringify(settings));
    return settings;
  }

  return { node, read };
}
