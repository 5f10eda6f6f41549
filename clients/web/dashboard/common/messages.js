// The service's messages name fields as programs send them. Here they are given the names that the forms show.

/** The label in the dashboard of each field of a request. */
export const LABELS = {
  participant: "Participant",
  eeg: "EEG",
  markers: "Markers from",
  marker_map: "Marker map",
  model: "Model",
  adapt: "Go on learning from this model",
  remember: "Start from what is remembered",
  learner: "Learner",
  loop: "The loop is fed",
  yoked_to: "The loop is fed",
  lsl_out: "Publish results as the LSL stream",
  method: "Method",
  horizon: "Horizon (ms)",
  priors: "Start from",
  eyes: "Eye calibration",
  by: "Contrast by",

  rig: "Rig corrections",
  preset: "Rig",
  unit: "Unit",
  scale: "Scale of one count",
  polarity: "Polarity",
  delay: "Display delay (ms)",
  channels: "Channel names",
  rename: "Rename channels",
  kinds: "Kinds of channel",
  triggers: "Trigger channels",
  trigger_mask: "Trigger mask",
  trigger_hold: "Trigger hold (samples)",
  marker_streams: "Marker streams of an XDF",
  clock: "Clock",

  task: "Task",
  trials: "Most trials",
  schedule: "Schedule",
  items: "Word list",
  mastery: "Mastery level",
  options: "Options",
  stimuli: "Situations",
  confidence: "Confidence",
  rounds: "Hidden rounds",
  calibration: "Most calibration trials",

  log: "Task log",
  onset: "Time of the feedback",
  reward: "Reward",
  choice: "Choice",
  position: "Index of the choice",
  stimulus: "Stimulus",
  rt: "Response time",
  block: "Block",
  code: "Trigger code",
  id: "Trial’s id",
  valence: "Your valence",
  expected: "Your expected value",
  rpe: "Your RPE",
  where: "Only rows where",

  rewp_uv: "RewP",
  evidence: "Evidence",
};
/** The command line's options, by the fields that do the same. */
const OPTIONS = { markers: "marker_map", log: "log", eyes: "eyes", by: "by", task: "task" };

const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : null);

/** The label for a path such as `rig.channels.3`: that of its last part which has one. */
const labelOfPath = (path) => path.split(".").map(labelOf).findLast(Boolean);

const quoted = (path) => `“${labelOfPath(path) ?? path}”`;
const inMs = (seconds) => `${Math.round(1000 * seconds)} ms`;

/** Each pattern in a message, and what takes its place. The forms ask for milliseconds where a request has seconds. */
const REWRITES = [
  [" /docs describes each field.", ""],
  [/There is no (\w+) '\w+'\. GET \S+ lists them\./, "That $1 has been deleted."],
  [/(?<=`delay` to )-?\d+(?:\.\d+)?/g, inMs],
  [/(-?[\d.]+) s(?= to the rig's `delay`)/g, (_, seconds) => inMs(seconds)],

  [/--(markers|log|eyes|by|task)\b/g, (_, option) => quoted(OPTIONS[option])],
  [/\[log\]/g, quoted("log")],
  [/(?<=^|; )[a-z_]+(?:\.[^:;]+)?(?=: )/g, (path) => labelOfPath(path) ?? path],
  [/(?:(?:the|a) rig's )?`([^`]+)`/g, (_, name) => quoted(name)],
];

/** Rewrite a message of the service for someone who has only the dashboard. */
export const inFormWords = (message) =>
  REWRITES.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), message);
