// Is it working? One verdict, the figures behind it, and a banner for each thing that cannot wait.

import { el, fill, whenChanged } from "../dom.js";
import { count, duration, fixed, percent, plain, sentence, some, span } from "./format.js";
import { OFFLINE, banner, icon } from "./parts.js";

const RECENT = 10;
const lastError = (feed) => feed.log.findLast((entry) => entry.level === "error")?.message;

function alarms(feed) {
  const { status, health } = feed.state;
  if (!feed.online) return [OFFLINE];
  return [
    feed.live && !health.storing && {
      title: "Disk full: nothing is being saved",
      detail: "Decoding goes on, but this EEG will be lost. Free some space on the service’s disk now.",
    },
    feed.live && health.stream === "lost" && {
      title: "EEG stream lost",
      detail: "Check the amplifier, its battery and its cable. The session goes on by itself when the stream is back.",
    },
    status === "interrupted" && {
      title: "This session was interrupted",
      detail: "The service went down while it ran. Its data are safe, and it can go on with its learner, decoder and schedule.",
      canContinue: true,
    },
    status === "failed" && { title: "This session failed", detail: lastError(feed) ?? "The log tells why." },
  ].filter(Boolean);
}

/** `[level, icon, headline, detail]`, for the most pressing thing first. */
function verdict(feed) {
  const { status, health, decoder, unmapped, request } = feed.state;
  const recent = feed.trials.slice(-RECENT);
  const rejected = recent.filter((trial) => trial.status === "rejected");
  const usesEeg = health.stream !== "none";
  if (!feed.online) return ["error", "error", "Unknown", "The service does not answer"];
  if (status === "interrupted") return ["error", "error", "Interrupted", "Nothing is being recorded"];
  if (status === "failed") return ["error", "error", "Failed", "Nothing is being recorded"];
  if (status === "stopped") return ["plain", "stopped", "Ended", "Nothing is being recorded"];
  if (!health.storing) return ["error", "error", "Not saving", "The disk refuses writes"];
  if (health.stream === "lost") return ["error", "error", "No EEG", "Trials are rejected until it is back"];
  if (status === "paused") return ["warning", "paused", "Paused", "Press Resume to go on"];
  if (health.stream === "waiting") return ["warning", "waiting", "Waiting for EEG", "No sample has arrived yet"];
  if (!recent.length && unmapped.length) return ["warning", "warning", "Markers need a meaning", `Say under Markers what these are: ${some(unmapped)}`];
  if (!recent.length) {
    const waitsForPage = request.task && !request.eeg?.simulated?.plays;
    return ["plain", "waiting", "Waiting for the first feedback", waitsForPage ? "Open the participant’s screen to begin" : "Start the task"];
  }
  if (!usesEeg) return ["good", "good", "Tracking choices", "This session has no EEG"];
  if (rejected.length >= Math.max(3, recent.length / 2)) {
    return ["warning", "warning", `${rejected.length} of the last ${recent.length} trials rejected`, sentence(rejected.at(-1).reason ?? "")];
  }
  if (decoder?.weak ?? recent.at(-1).weak) {
    return ["warning", "warning", "Running, but the decoder is weak", "Not shown to beat chance: estimates may be noise"];
  }
  if (decoder?.running?.high < 0.55) return ["warning", "warning", "The model does not fit today", "It is at chance on this session: calibrate again"];
  return ["good", "good", "Working", "EEG flows, trials are decoded, and the model beats chance"];
}

/** `[label, value, detail, level]` for each tile. */
function figures(feed) {
  const { health, decoder, channels, rate } = feed.state;
  const leftOut = Object.keys(decoder?.left_out ?? {});
  const trials = feed.trials.length;
  const rejected = feed.trials.filter((trial) => trial.status === "rejected").length;
  const total = ["Trials", trials.toLocaleString("en"), "with feedback"];
  if (health.stream === "none" && !channels.length) return [total];
  const layout = channels.length ? `${count(channels.length, "channel")}, ${plain(rate)} Hz` : "no samples yet";
  const score = decoder?.running;
  const weak = trials > 0 && (decoder?.weak ?? feed.trials.at(-1).weak);
  return [
    ["EEG recorded", duration(health.seconds), leftOut.length ? `left out: ${some(leftOut, 2)}` : layout,
      feed.live && health.stream === "lost" ? "error" : leftOut.length && "warning"],
    ["Trials", total[1], trials ? `${rejected} rejected (${percent(rejected / trials)})` : "none yet", trials >= RECENT && rejected > trials / 4 && "warning"],
    [weak ? "Running AUC: weak" : "Running AUC", fixed(score?.auc), score ? `${span(score.low, score.high)}, ${count(score.trials, "trial")}` : "needs wins and losses", weak && "warning"],
    ["Latency", health.latency === null ? "–" : `${fixed(1000 * health.latency, 1)} ms`, "last sample to event", health.latency > 0.05 && "warning"],
  ];
}

export function healthStrip(feed, continueButton) {
  const banners = el(".banners");
  const headline = el(".verdict", { role: "status" });
  const tiles = el(".tiles");
  const showAlarms = whenChanged((all) => fill(banners, all.map((alarm) => banner(alarm, alarm.canContinue && continueButton()))));
  const showVerdict = whenChanged(([level, picture, title, detail]) => {
    headline.className = `verdict ${level}`;
    fill(headline, icon(picture), el(".grow", el("strong.clip", title), el("span.clip", { title: detail }, detail)));
  });
  const showFigures = whenChanged((all) =>
    fill(tiles, all.map(([label, value, detail, level]) =>
      el(`.tile.${level || "plain"}`, { role: "group", "aria-label": label }, el("span.label", label), el("strong", value), el("span.hint.clip", { title: detail }, detail)))));
  return {
    banners,
    node: el(".health", headline, tiles),
    update() {
      const urgent = alarms(feed);
      showAlarms(urgent);
      showVerdict(verdict(feed));
      showFigures(figures(feed));
      document.title = `${urgent.length ? `⚠ ${urgent[0].title} · ` : ""}${feed.state.participant} · rewp`;
    },
  };
}
