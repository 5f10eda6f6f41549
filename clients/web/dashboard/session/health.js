// Is it working? The service's verdict, the figures behind it, and a banner when something cannot wait.

import { el, fill, whenChanged } from "../../dom.js";
import { asHandler } from "../common/dialogs.js";
import { count, duration, fixed, percent, plain, some, span } from "../common/format.js";
import { inFormWords } from "../common/messages.js";
import { OFFLINE, banner, icon } from "../common/widgets.js";
import { continueSession, hasLiveSource } from "./actions.js";
import { participantLink } from "./links.js";

/**
 * The tiles turn yellow past these: a share of rejected trials, once there are enough to tell, and a latency in
 * seconds.
 */
const MANY_REJECTED = 0.25;
const ENOUGH_TRIALS = 10;
const SLOW = 0.05;
const UNKNOWN = { level: "error", title: "Unknown", detail: "The service does not answer" };

function eegTile({ live, state: { health, decoder, channels, rate } }) {
  const leftOut = Object.keys(decoder?.left_out ?? {});
  const layout = `${count(channels.length, "channel")}, ${plain(rate)} Hz`;
  return {
    label: "EEG recorded",
    value: duration(health.seconds),
    detail: leftOut.length ? `left out: ${some(leftOut, 2)}` : layout,
    level: live && health.stream === "lost" ? "error" : leftOut.length > 0 && "warning",
  };
}

function trialsTile({ hasEeg, trials, rejected, paused }) {
  const tile = { label: "Trials", value: trials.length.toLocaleString("en") };
  if (!hasEeg) return { ...tile, detail: "with feedback" };
  if (!trials.length) return { ...tile, detail: "none yet" };
  const decoded = trials.length - paused;
  const level = decoded >= ENOUGH_TRIALS && rejected > MANY_REJECTED * decoded && "warning";
  const detail = paused
    ? `${rejected} rejected, ${paused} paused`
    : `${rejected} rejected (${percent(rejected / decoded)})`;
  return { ...tile, detail, level };
}

/** The word for why the running AUC cannot be taken at face value, if there is a reason. */
function doubtOf(store) {
  if (!store.trials.length) return null;
  if (store.weak) return "weak";
  if (store.modelHasSeenThis) return "inflated";
  return store.state.decoder?.confounds?.length ? "confounded" : null;
}

function scoreTile(store) {
  const score = store.state.decoder?.running;
  const doubt = doubtOf(store);
  return {
    label: doubt ? `AUC: ${doubt}` : "Running AUC",
    value: fixed(score?.auc),
    detail: score ? `${span(score.low, score.high)}, ${count(score.trials, "trial")}` : "too few trials",
    level: doubt && "warning",
  };
}

const latencyTile = ({ state: { health } }) => ({
  label: "Latency",
  value: health.latency === null ? "–" : `${fixed(1000 * health.latency, 1)} ms`,
  detail: "last sample to event",
  level: health.latency > SLOW && "warning",
});

const tile = ({ label, value, detail, level }) =>
  el(
    `.tile.${level || "plain"}`,
    { role: "group", "aria-label": label },
    el("span.label", label),
    el("strong", value),
    el("span.hint.clip", { title: detail }, detail),
  );

/** `showTab(name)` brings a tab to the front. The result's `banners` go above the page, and its `node` within. */
export function healthStrip(store, showTab) {
  const banners = el(".banners");
  const tiles = el(".tiles");
  // The wording may change every second, so it is kept apart from the button, which must hold its focus.
  const words = el(".row.grow");
  const remedy = el(".row");
  const headline = el(".verdict", { role: "status" }, words, remedy);
  const tabButton = (name, text) => el("button", { onclick: () => showTab(name) }, text);
  const remedies = {
    markers: () => tabButton("Markers", "Map markers"),
    marker_stream: () => tabButton("Markers", "Choose a stream"),
    calibrate: () => tabButton("Calibration", "Go to calibration"),
    task: () => participantLink(store, "Open it"),
  };

  const showBanner = whenChanged((alarm, canContinue) => {
    const button =
      canContinue && el("button.primary", { onclick: asHandler(() => continueSession(store)) }, "Continue session");
    fill(banners, alarm && banner(alarm, button));
  });
  const showWords = whenChanged(({ level, title, detail }, paused) => {
    const text = inFormWords(detail);
    headline.className = `verdict ${level}`;
    fill(
      words,
      icon(paused && level !== "error" ? "paused" : level),
      el(".grow", el("strong.clip", { title }, title), el("span.detail-line", { title: text }, text)),
    );
  });
  const showRemedy = whenChanged((name) => fill(remedy, remedies[name]?.()));
  const showTiles = whenChanged((all) => fill(tiles, all.map(tile)));

  function update() {
    const { state, online } = store;
    const verdict = online ? state.verdict : UNKNOWN;
    const alarm = online ? verdict.level === "error" && verdict : OFFLINE;
    showBanner(alarm, online && state.status === "interrupted" && hasLiveSource(state));
    showWords(verdict, state.status === "paused");
    showRemedy(verdict.remedy);
    showTiles((store.hasEeg ? [eegTile, trialsTile, scoreTile, latencyTile] : [trialsTile]).map((make) => make(store)));
    document.title = `${alarm ? `⚠ ${alarm.title} · ` : ""}${state.participant} · rewp`;
  }

  return { banners, node: el(".health", headline, tiles), update };
}
