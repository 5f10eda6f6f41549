// What a calibration found.

import { el } from "../../dom.js";
import { axis, chart, level, line, paint, trialAxis } from "./chart.js";
import { count, fixed, sentence, span } from "./format.js";
import { badge, icon, legend, meter, notice } from "./widgets.js";
import { scalpMaps } from "./scalp.js";

const SCORES = {
  valence: "Valence",
  magnitude: "Magnitude",
  early: "Early valence",
  sensory: "First 150 ms (control)",
};
const place = (auc) => (auc - 0.3) / 0.7;

function scoreRow(name, score, isControl) {
  const kind = !score.beats_chance ? "unsure" : isControl ? "loss" : "accent";
  return el(
    ".score",
    el("span", name),
    el("b", fixed(score.auc)),
    el(".interval", meter({ from: place(score.low), to: place(score.high), mark: place(0.5), kind })),
    el("span.soft", span(score.low, score.high)),
    el("span.soft", score.beats_chance ? "above chance" : "not above chance"),
  );
}

function learningCurve(curve, signal) {
  const points = (name) => ({ show: true, size: 6, fill: paint(name) });
  const plot = chart("Cross-validated AUC against the number of calibration trials", signal, {
    scales: {
      x: { range: (_, first, last) => [0, 1.05 * last] },
      y: { range: (_, low, high) => [Math.min(0.45, low - 0.03), Math.min(1, Math.max(0.7, high + 0.05))] },
    },
    axes: [trialAxis({ label: "Calibration trials" }), axis("AUC")],
    series: [{}, line("win", { points: points("win") }), line("size", { points: points("size"), dash: [6, 3] })],
    hooks: { drawAxes: [level(0.5)] },
  });
  plot.show(["trials", "valence", "magnitude"].map((key) => curve.map((point) => point[key])));
  return el(
    ".figure",
    el(
      ".row",
      el("h3.grow", "AUC against trials"),
      legend(["solid", "valence"], curve.some((point) => point.magnitude) ? ["dotted", "magnitude"] : ["none", ""]),
    ),
    plot.node,
  );
}

function patterns(scalp, signal) {
  const maps = scalpMaps(signal);
  maps.show(scalp);
  return el(".figure", el("h3", "Scalp patterns"), maps.node);
}

export function qualityCard(quality, signal, actions) {
  const { weak, simulated, trials, channels, curve, scalp, advice, warnings, bad_channels, rejected, unmapped } =
    quality;
  const listed = (title, entries) =>
    entries.length > 0 && el("p.soft", `${title}: ${entries.map(([name, value]) => `${name} (${value})`).join(", ")}.`);
  const [title, meaning] = weak
    ? ["Weak model", "It did not beat chance, so its estimates may be noise"]
    : ["This model beats chance", "Tested on trials that the fit never saw"];
  return el(
    ".stack.quality",
    el(
      `.verdict.${weak ? "warning" : "good"}`,
      icon(weak ? "warning" : "good"),
      el(
        ".grow",
        el("strong", title),
        el("span", `${meaning}. ${count(trials, "trial")}, ${count(channels.length, "channel")}.`),
      ),
      simulated && badge("Simulated data", "simulation"),
    ),
    actions,
    el(
      ".scores",
      el("span.label", "Cross-validated AUC with its 95% interval. The line marks chance."),
      Object.entries(SCORES).map(([key, name]) => quality[key] && scoreRow(name, quality[key], key === "sensory")),
    ),
    el(".fields", curve.length > 1 && learningCurve(curve, signal), scalp && patterns(scalp, signal)),
    advice && el("p", el("b", "Is another run worth it? "), sentence(advice)),
    warnings.map((warning) => notice("warning", sentence(warning))),
    el("p.soft", [quality.reference && `Reference: ${quality.reference}. `, quality.eyes && `Eyes: ${quality.eyes}.`]),
    listed("Channels left out", Object.entries(bad_channels)),
    listed("Markers with no meaning", Object.entries(unmapped)),
    listed("Trials left out", Object.entries(rejected)),
  );
}
