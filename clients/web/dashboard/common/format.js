// Numbers and names as people read them. A missing value is a dash, never a zero.

const missing = (value) => value === null || value === undefined;

export const fixed = (value, digits = 2) =>
  missing(value)
    ? "–"
    : value
        .toFixed(digits)
        .replace(/^-(?=[0.]*$)/, "")
        .replace("-", "−");
export const signed = (value, digits = 2) => fixed(value, digits).replace(/^(?=\d.*[1-9]|[1-9])/, "+");
export const plain = (value) => (missing(value) ? "–" : String(+value.toPrecision(4)).replace("-", "−"));
export const percent = (value) => (missing(value) ? "–" : `${Math.round(100 * value)}%`);
export const span = (low, high, format = fixed) => `${format(low)} to ${format(high)}`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const when = (time) =>
  new Date(time).toLocaleString([], { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
export const some = (names, most = 3) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

export function duration(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (n) => String(n).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

export const sessionName = (state) => `${state.participant}, ${when(state.created)}`;

export function modelName({ name, quality }) {
  const notes = [
    quality.valence && `AUC ${fixed(quality.valence.auc)}`,
    quality.weak && "weak",
    quality.simulated && "simulated",
  ];
  return `${name} (${notes.filter(Boolean).join(", ")})`;
}

export function sourceName({ request: { eeg }, parent }) {
  if (parent) return "Decoded again";
  if (!eeg) return "No EEG";
  if (eeg.lsl) return `LSL: ${eeg.lsl}`;
  if (eeg.ingest) return `Pushed: ${eeg.ingest.name}`;
  return eeg.recording ? "Replay" : "Simulator";
}
