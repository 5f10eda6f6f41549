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
};

const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : null);

/** The label for a path such as `rig.channels.3`: that of its last part which has one. */
const labelOfPath = (path) => path.split(".").map(labelOf).findLast(Boolean);

/** Rewrite a message of the service for someone who has only the dashboard. */
export function inFormWords(message) {
  return message
    .replace(" /docs describes each field.", "")
    .replace(/(?<=`delay` to )-?\d+(\.\d+)?/, (seconds) => Math.round(1000 * seconds))
    .replace(/(?<=^|; )[a-z_]+(\.[^:;]+)?(?=: )/g, (path) => labelOfPath(path) ?? path)
    .replace(/(?:(?:the|a) rig's )?`([^`]+)`/g, (_, name) => `“${labelOfPath(name) ?? name}”`);
}
