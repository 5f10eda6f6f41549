// Shows what a calibration found, and a stored model with its file.

import { el } from "../../dom.js";
import { client } from "../access.js";
import { axis, chart, level, line, paint, trialAxis } from "./chart.js";
import { confirmDeletion, dialog } from "./dialogs.js";
import { confoundsOf, count, fixed, joined, sentence, span } from "./format.js";

import { scalpMaps } from "./scalp.js";
import { badge, downloadLink, icon, legend, meter, notice } from "./widgets.js";

const SCORES = {
  valence: "Valence",
  magnitude: "Magnitude",
  early: "Early valence",
  sensory: "First 150 ms (control)",
};
/** The place of an AUC on a bar that runs from 0.3 to 1. */
const place = (auc) => (auc - 0.3) / 0.7;

export const modelLink = (id) => downloadLink(client.link(`/models/${id}/file`), "Model file");

function scoreRow(name, score, isControl) {
  const doubtful = isControl || confoundsOf(score);
  const kind = !score.beats_chance ? "unsure" : doubtful ? "loss" : "accent";
  return el(
    ".score",
    el("span", name),
    el("b", fixed(score.auc)),
    el(".interval", meter({ from: place(score.low), to: place(score.high), mark: place(0.5), kind })),
    el("span.soft", span(score.low, score.high)),
    el("span.soft", joined([score.beats_chance ? "above chance" : "not above chance", confoundsOf(score)], "; ")),
  );
}

/** `{level, title, detail}` for a model as a whole. */
function modelVerdict({ weak, valence }) {
  if (weak)
    return { level: "warning", title: "Weak model", detail: "It did not beat chance, so its estimates may be noise" };
  const confounds = confoundsOf(valence);
  if (confounds)
    return {
      level: "warning",
      title: `This model beats chance, but ${confounds}`,
      detail: "It tells the outcomes apart, though perhaps not by reward",
    };
  return { level: "good", title: "This model beats chance", detail: "Tested on trials that the fit never saw" };
}

/** What a later horizon, and other methods on the same trials, would give for valence. */
function alternatives({ compared, later }) {
  const sentences = [
    later?.valence &&
      `A horizon of ${Math.round(1000 * later.horizon)} ms would give valence an AUC of ${fixed(later.valence)}.`,
    ...(compared ?? []).map(({ method, valence }) => `The method “${method}” gives ${fixed(valence)}.`),
  ];
  return el("p", joined(sentences, " "));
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

/** A line such as "Channels left out: Fz (flat).", or nothing if the object `entries` is empty. */
function listed(title, entries) {
  const items = Object.entries(entries).map(([name, value]) => `${name} (${value})`);
  return items.length > 0 && el("p.soft", `${title}: ${items.join(", ")}.`);
}

/** A calibration's `Quality`, with the elements `actions` below its verdict. */
export function qualityCard(quality, signal, actions) {
  const { simulated, trials, channels, curve, scalp, advice, warnings, reference, eyes, rewp } = quality;
  const { level, title, detail } = modelVerdict(quality);
  const size = `${count(trials, "trial")}, ${count(channels.length, "channel")}`;
  const scores = Object.entries(SCORES).map(
    ([key, name]) => quality[key] && scoreRow(name, quality[key], key === "sensory"),
  );
  return el(
    ".stack.quality",
    el(
      `.verdict.${level}`,
      icon(level),
      el(".grow", el("strong", title), el("span", `${detail}. ${size}.`)),
      simulated && badge("Simulated data", "simulation"),
    ),
    actions,
    el(".scores", el("span.label", "Cross-validated AUC with its 95% interval. The line marks chance."), scores),
    warnings.map((warning) => notice("warning", sentence(warning))),
    el(".fields", curve.length > 1 && learningCurve(curve, signal), scalp && patterns(scalp, signal)),
    advice && el("p", el("b", "Is another run worth it? "), sentence(advice)),
    alternatives(quality),
    el(
      "p.soft",
      joined(
        [
          `Method: ${quality.method}.`,
          !quality.weak && quality.features && `Valence rests on ${quality.features}.`,
          reference && `Reference: ${reference}.`,
          eyes && `Eyes: ${eyes}.`,
        ],
        " ",
      ),
    ),
    rewp && el("p.soft", `Reward positivity: ${rewp.description}.`),
    listed("Channels left out", quality.bad_channels),
    listed("Markers that had no meaning", quality.unmapped),
    listed("Trials left out", quality.rejected),
  );
}

/** Open a stored model in a dialog. `onDelete` is awaited if the user deletes it there. */
export async function showModel(id, onDelete) {
  const { name, quality } = await client.get(`/models/${id}`);
  const remove = () =>
    confirmDeletion("model", el("p", `“${name}” is deleted for good. Sessions keep their own copy.`), async () => {
      await client.delete(`/models/${id}`);
      details.close();
      await onDelete();
    });
  const body = el("div");
  const details = dialog({ title: name, size: "wide", body });
  body.append(
    qualityCard(
      quality,
      details.signal,
      el(".row", modelLink(id), el("button.remove", { onclick: remove }, "Delete model")),
    ),
  );
}
