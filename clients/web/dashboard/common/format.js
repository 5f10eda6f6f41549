// Numbers, dates and names as people read them. A missing value is shown as a dash, never as a zero.

const missing = (value) => value === null || value === undefined;

/** A number with a fixed count of decimals, a true minus sign, and no "−0.00". */
export function fixed(value, digits = 2) {
  if (missing(value)) return "–";
  const size = Math.abs(value).toFixed(digits);
  return value < 0 && Number(size) > 0 ? `−${size}` : size;
}

/** The same as `fixed`, with a plus sign where the number is above zero. */
export const signed = (value, digits = 2) => (Number(value?.toFixed(digits)) > 0 ? "+" : "") + fixed(value, digits);
/** A number with at most four significant digits. */
export const plain = (value) => (missing(value) ? "–" : String(+value.toPrecision(4)).replace("-", "−"));
export const percent = (value) => (missing(value) ? "–" : `${Math.round(100 * value)}%`);
export const span = (low, high, format = fixed) => `${format(low)} to ${format(high)}`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** The parts that are present, as one line. */
export const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);
/** The first few names, and how many more there are. */
export const some = (names, most = 3) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
/** The names in a typed list, whether commas, semicolons, bars, tabs or line breaks separate them. */
export const splitList = (text) =>
  text
    .split(/[,;|\t\n]/)
    .map((name) => name.trim())
    .filter(Boolean);

const DAY = { day: "numeric", month: "short", year: "numeric" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
const dateFormat = (options) => {
  const format = new Intl.DateTimeFormat([], options);
  return (time) => (missing(time) ? "–" : format.format(new Date(time)));
};
export const day = dateFormat(DAY);
export const when = dateFormat({ ...DAY, ...MINUTE });
export const exactlyWhen = dateFormat({ ...DAY, ...MINUTE, second: "2-digit" });

/** Seconds as m:ss, or as h:mm:ss from an hour on. */
export function duration(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (n) => String(n).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

export const sessionName = (state) => `${state.participant}, ${when(state.created)}`;
export const uploadName = ({ runs, created }) =>
  `${some(
    runs.map((run) => run.name),
    1,
  )}, ${when(created)}`;

/** What else may explain a score that beats chance, as a phrase. Empty if nothing does. */
export const confoundsOf = (score) => (score?.confounds?.length ? `may reflect ${score.confounds.join(", ")}` : "");

/** A model's name, with all that a user should know before choosing it. */
export function modelName({ name, quality: { valence, weak, simulated } }) {
  const notes = [
    valence && `AUC ${fixed(valence.auc)}`,
    weak && "weak",
    confoundsOf(valence),
    simulated && "simulated",
  ];
  return `${name} (${joined(notes, ", ")})`;
}

/** Where a session's EEG comes from. */
export function sourceName({ request: { eeg }, parent }) {
  if (parent) return "Decoded again";
  if (!eeg) return "No EEG";
  if (eeg.lsl) return `LSL: ${eeg.lsl}`;
  if (eeg.ingest) return `Pushed: ${eeg.ingest.name}`;
  return eeg.recording ? "Replay" : "Simulator";
}

/** What the loop can be fed, by the names in a session's request. */
export const LOOPS = {
  eeg: "This participant’s EEG",
  behaviour: "Behaviour alone",
  shuffled: "Sham: this EEG, shuffled",
  yoked: "Sham: another session’s EEG",
};
