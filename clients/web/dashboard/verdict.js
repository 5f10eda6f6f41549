// The one line that says whether a session is working. docs/dashboard.md lists them.

import { duration, sentence, some } from "./format.js";

const RECENT = 10;
const QUIET_SECONDS = 30;

const error = (title, detail) => ({ level: "error", title, detail });
const warning = (title, detail, remedy) => ({ level: "warning", title, detail, remedy });
const waiting = (title, detail, remedy) => ({ level: "plain", picture: "waiting", title, detail, remedy });

/** `{level, picture, title, detail, remedy}` for the most pressing thing. */
export const verdict = (feed) => connection(feed) ?? signal(feed) ?? feedback(feed) ?? decoding(feed);

function connection(feed) {
  const { status, health } = feed.state;
  if (!feed.online) return error("Unknown", "The service does not answer");
  if (status === "interrupted") return error("Interrupted", "Nothing is being recorded");
  if (status === "failed") return error("Failed", "Nothing is being recorded");
  if (status === "stopped") return { level: "plain", picture: "stopped", title: "Ended", detail: outcome(feed) };
  if (!health.storing) return error("Not saving", "The disk refuses writes");
  if (health.stream === "lost") return error("No EEG", "Trials are rejected until it is back");
  if (feed.faults.has("markers")) return error("No markers", "EEG is recorded, but feedback goes unnoticed");
  if (status === "paused") return { ...warning("Paused", "No trial is decoded until you resume"), picture: "paused" };
  if (health.stream === "waiting") return { ...warning("Waiting for EEG", "No sample has arrived yet"), picture: "waiting" };
}

function outcome(feed) {
  if (!feed.trials.length) return feed.state.unmapped.length ? "No trials: give the markers a meaning, then decode again" : "There were no trials";
  if (!feed.state.channels.length) return "Choices were tracked without EEG";
  if (feed.rejected === feed.trials.length) return "Every trial was rejected";
  const { level, title, detail } = decoding(feed);
  return level === "good" ? "The decoder beat chance" : `${title}. ${detail}`;
}

function signal(feed) {
  const { channels } = feed.state;
  const recent = feed.trials.slice(-RECENT);
  const rejected = recent.filter(({ status }) => status === "rejected");
  if (feed.faults.has("unit")) return error("The signal is not usable", "Its size does not fit its unit");
  if (channels.length && rejected.length >= Math.max(3, recent.length / 2) && feed.quiet < QUIET_SECONDS) {
    return warning(`${rejected.length} of the last ${recent.length} trials rejected`, sentence(rejected.at(-1).reason ?? ""));
  }
  if (feed.poorChannels.length > channels.length / 4) {
    return warning(`${feed.poorChannels.length} of ${channels.length} channels flat or noisy`, `Check the electrodes: ${some(feed.poorChannels, 5)}`);
  }
}

function feedback(feed) {
  const { unmapped, request } = feed.state;
  // With only the wins mapped, trials would arrive and all would look well.
  if (unmapped.length && feed.rewards.size < 2) return warning("Markers need a meaning", `These are ignored so far: ${some(unmapped)}`, "markers");
  if (!feed.trials.length) {
    const needsPage = request.task && !request.eeg?.simulated?.plays;
    return waiting("Waiting for the first feedback", needsPage ? "The participant’s screen runs the task" : "Start the task", needsPage && "task");
  }
  if (feed.quiet >= QUIET_SECONDS) return waiting(`No feedback for ${duration(feed.quiet)}`, "Unless this is a rest, check the task and its markers");
}

function decoding(feed) {
  const { channels, decoder, request, simulated } = feed.state;
  const drift = feed.log.findLast(({ code }) => code === "drift" || code === "continued");
  if (!channels.length) return { level: "good", title: "Tracking choices", detail: "This session has no EEG" };
  if (feed.weak && request.model) return warning("Weak model", "It has not beaten chance, so its estimates may be noise", "calibrate");
  if (feed.weak) return warning("Weak decoder", "It has not beaten chance yet, so its estimates may be noise", "calibrate");
  if (decoder?.running?.high < 0.55) return warning("The model does not fit", "It is at chance on the recent trials", "calibrate");
  if (feed.model?.quality.simulated && !simulated && !decoder?.running?.beats_chance) {
    return warning("The model is from simulated data", "It has not beaten chance on this person", "calibrate");
  }
  if (drift?.code === "drift" && feed.trials.length - drift.afterTrial < 3 * RECENT) {
    return warning("Decoding has got worse", "Check the electrodes, or calibrate again", "calibrate");
  }
  if (feed.modelHasSeenThis) return warning("The model has seen these trials", "It looks better here than it is");
  return { level: "good", title: "Working", detail: "EEG flows, trials are decoded, and the decoder beats chance" };
}
