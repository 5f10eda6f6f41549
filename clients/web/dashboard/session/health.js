// Is it working? One verdict, the figures behind it, and a banner for each thing that cannot wait.

import { asHandler, el, fill, whenChanged } from "../../dom.js";
import { canContinue, continueSession, taskLink } from "./actions.js";
import { count, duration, fixed, percent, plain, some, span } from "../common/format.js";
import { OFFLINE, banner, icon } from "../common/widgets.js";
import { verdict } from "./verdict.js";

const FAULTS = { markers: "Marker stream lost", unit: "The signal’s size is wrong", clock: "The clocks disagree" };
const SAID_ABOVE = ["disk_full", "stream_lost", "stream_changed"];

function alarms(store) {
  const { status, health } = store.state;
  if (!store.online) return [OFFLINE];
  if (status === "failed")
    return [{ title: "This session failed", detail: store.log.findLast(({ level }) => level === "error")?.message }];
  if (status === "interrupted") {
    const resumable = canContinue(store.state);
    const remedy = resumable
      ? "it can go on with its learner, decoder and schedule"
      : "the recording can be replayed anew";
    return [
      {
        title: "This session was interrupted",
        detail: `The service went down while it ran. Its data are safe, and ${remedy}.`,
        resumable,
      },
    ];
  }
  if (!store.live) return [];
  const changed = store.faults.get("stream")?.code === "stream_changed" && store.faults.get("stream").message;
  return [
    !health.storing && {
      title: "Disk full: nothing is being saved",
      detail: "Decoding goes on, but this EEG may be lost. Free some space on the service’s disk now.",
    },
    health.stream === "lost" && {
      title: "EEG stream lost",
      detail:
        changed ||
        "Check the amplifier, its battery and its cable. The session goes on by itself when the stream is back.",
    },
    ...[...store.faults]
      .filter(([, { code }]) => !SAID_ABOVE.includes(code))
      .map(([topic, { message }]) => ({ title: FAULTS[topic] ?? "Something went wrong", detail: message, topic })),
  ].filter(Boolean);
}

/** `[label, value, detail, level]` for each tile. */
function figures(store) {
  const { health, decoder, channels, rate } = store.state;
  const trials = store.trials.length;
  const total = trials.toLocaleString("en");
  if (!channels.length) return [["Trials", total, "with feedback"]];
  const leftOut = Object.keys(decoder?.left_out ?? {});
  const score = decoder?.running;
  const doubt = trials > 0 && (store.weak ? "weak" : store.modelHasSeenThis && "inflated");
  return [
    [
      "EEG recorded",
      duration(health.seconds),
      leftOut.length ? `left out: ${some(leftOut, 2)}` : `${count(channels.length, "channel")}, ${plain(rate)} Hz`,
      store.live && health.stream === "lost" ? "error" : leftOut.length && "warning",
    ],
    [
      "Trials",
      total,
      trials ? `${store.rejected} rejected (${percent(store.rejected / trials)})` : "none yet",
      trials >= 10 && store.rejected > trials / 4 && "warning",
    ],
    [
      doubt ? `Running AUC: ${doubt}` : "Running AUC",
      fixed(score?.auc),
      score ? `${span(score.low, score.high)}, ${count(score.trials, "trial")}` : "too few trials",
      doubt && "warning",
    ],
    [
      "Latency",
      health.latency === null ? "–" : `${fixed(1000 * health.latency, 1)} ms`,
      "last sample to event",
      health.latency > 0.05 && "warning",
    ],
  ];
}

export function healthStrip(store, showTab) {
  const [banners, headline, tiles] = [el(".banners"), el(".verdict", { role: "status" }), el(".tiles")];
  const remedies = {
    markers: () => el("button", { onclick: () => showTab("Markers") }, "Map markers"),
    calibrate: () => el("button", { onclick: () => showTab("Calibration") }, "Go to calibration"),
    task: () => taskLink(store.state, "Open it"),
  };
  const showAlarms = whenChanged((all) =>
    fill(
      banners,
      all.map((alarm) =>
        banner(alarm, [
          alarm.resumable &&
            el("button.primary", { onclick: asHandler(() => continueSession(store)) }, "Continue session"),
          alarm.topic && el("button.quiet", { onclick: () => store.dismiss(alarm.topic) }, "Dismiss"),
        ]),
      ),
    ),
  );
  // The wording may tick every second, so it is kept apart from the button, which must hold its focus.
  const [words, remedy] = [el(".row.grow"), el(".row")];
  const showWords = whenChanged(({ level, picture = level, title, detail }) => {
    headline.className = `verdict ${level}`;
    fill(words, icon(picture), el(".grow", el("strong.clip", title), el("span.clip", { title: detail }, detail)));
  });
  const showRemedy = whenChanged((name) => fill(remedy, remedies[name]?.()));
  const showFigures = whenChanged((all) =>
    fill(
      tiles,
      all.map(([label, value, detail, level]) =>
        el(
          `.tile.${level || "plain"}`,
          { role: "group", "aria-label": label },
          el("span.label", label),
          el("strong", value),
          el("span.hint.clip", { title: detail }, detail),
        ),
      ),
    ),
  );
  headline.append(words, remedy);
  return {
    banners,
    node: el(".health", headline, tiles),
    update() {
      const urgent = alarms(store);
      const now = verdict(store);
      showAlarms(urgent);
      showWords(now);
      showRemedy(now.remedy);
      showFigures(figures(store));
      document.title = `${urgent.length ? `⚠ ${urgent[0].title} · ` : ""}${store.state.participant} · rewp`;
    },
  };
}
