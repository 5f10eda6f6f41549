// The one line that says whether a session is working. docs/dashboard.md lists them.

import { duration, sentence, some } from "../common/format.js";

const RECENT = 10;
const QUIET_SECONDS = 30;

const error = (title, detail) => ({ level: "error", title, detail });
const warning = (title, detail, remedy) => ({ level: "warning", title, detail, remedy });
const waiting = (title, detail, remedy) => ({ level: "plain", picture: "waiting", title, detail, remedy });

/** `{level, picture, title, detail, remedy}` for the most pressing thing. */
export const verdict = (store) => connection(store) ?? signal(store) ?? feedback(store) ?? decoding(store);

function connection(store) {
  const { status, health } = store.state;
  if (!store.online) return error("Unknown", "The service does not answer");
  if (status === "interrupted") return error("Interrupted", "Nothing is being recorded");
  if (status === "failed") return error("Failed", "Nothing is being recorded");
  if (status === "stopped") return { level: "plain", picture: "stopped", title: "Ended", detail: outcome(store) };
  if (!health.storing) return error("Not saving", "The disk refuses writes");
  if (health.stream === "lost") return error("No EEG", "Trials are rejected until it is back");
  if (store.faults.has("markers")) return error("No markers", "EEG is recorded, but feedback goes unnoticed");
  if (status === "paused") return { ...warning("Paused", "No trial is decoded until you resume"), picture: "paused" };
  if (health.stream === "waiting")
    return { ...warning("Waiting for EEG", "No sample has arrived yet"), picture: "waiting" };
}

function outcome(store) {
  if (!store.trials.length)
    return store.state.unmapped.length
      ? "No trials: give the markers a meaning, then decode again"
      : "There were no trials";
  if (!store.state.channels.length) return "Choices were tracked without EEG";
  if (store.rejected === store.trials.length) return "Every trial was rejected";
  const { level, title, detail } = decoding(store);
  return level === "good" ? "The decoder beat chance" : `${title}. ${detail}`;
}

function signal(store) {
  const { channels } = store.state;
  const recent = store.trials.slice(-RECENT);
  const rejected = recent.filter(({ status }) => status === "rejected");
  if (store.faults.has("unit")) return error("The signal is not usable", "Its size does not fit its unit");
  if (channels.length && rejected.length >= Math.max(3, recent.length / 2) && store.quiet < QUIET_SECONDS) {
    return warning(
      `${rejected.length} of the last ${recent.length} trials rejected`,
      sentence(rejected.at(-1).reason ?? ""),
    );
  }
  if (store.poorChannels.length > channels.length / 4) {
    return warning(
      `${store.poorChannels.length} of ${channels.length} channels flat or noisy`,
      `Check the electrodes: ${some(store.poorChannels, 5)}`,
    );
  }
}

function feedback(store) {
  const { unmapped, request } = store.state;
  // With only the wins mapped, trials would arrive and all would look well.
  if (unmapped.length && store.rewards.size < 2)
    return warning("Markers need a meaning", `These are ignored so far: ${some(unmapped)}`, "markers");
  if (!store.trials.length) {
    const needsPage = request.task && !request.eeg?.simulated?.plays;
    return waiting(
      "Waiting for the first feedback",
      needsPage ? "The participant’s screen runs the task" : "Start the task",
      needsPage && "task",
    );
  }
  if (store.quiet >= QUIET_SECONDS)
    return waiting(`No feedback for ${duration(store.quiet)}`, "Unless this is a rest, check the task and its markers");
}

function decoding(store) {
  const { channels, decoder, request, simulated } = store.state;
  const drift = store.log.findLast(({ code }) => code === "drift" || code === "continued");
  if (!channels.length) return { level: "good", title: "Tracking choices", detail: "This session has no EEG" };
  if (store.weak && request.model)
    return warning("Weak model", "It has not beaten chance, so its estimates may be noise", "calibrate");
  if (store.weak)
    return warning("Weak decoder", "It has not beaten chance yet, so its estimates may be noise", "calibrate");
  if (decoder?.running?.high < 0.55)
    return warning("The model does not fit", "It is at chance on the recent trials", "calibrate");
  if (store.model?.quality.simulated && !simulated && !decoder?.running?.beats_chance) {
    return warning("The model is from simulated data", "It has not beaten chance on this person", "calibrate");
  }
  if (drift?.code === "drift" && store.trials.length - drift.afterTrial < 3 * RECENT) {
    return warning("Decoding has got worse", "Check the electrodes, or calibrate again", "calibrate");
  }
  if (store.modelHasSeenThis) return warning("The model has seen these trials", "It looks better here than it is");
  return { level: "good", title: "Working", detail: "EEG flows, trials are decoded, and the decoder beats chance" };
}
