// The decoded valence and magnitude against the learner's prediction error, trial by trial.

import { el, select, whenChanged } from "../dom.js";
import { axis, bars, chart, level, marks, trialAxis } from "./chart.js";
import { empty, legend, panel } from "./parts.js";

function errorsAlone(feed, x) {
  const plot = chart("The learner’s prediction error by trial", feed.signal, {
    scales: { x, y: { range: [-1.08, 1.08] } },
    axes: [trialAxis(), axis("RPE / reward range")],
    series: [{}, bars("win"), bars("loss")],
    hooks: { drawAxes: [level(0)] },
  });
  return {
    title: "The learner’s prediction errors",
    node: plot.node,
    show: (_, numbers, errors) => plot.show([numbers, errors.map((rpe) => (rpe > 0 ? rpe : null)), errors.map((rpe) => (rpe < 0 ? rpe : null))]),
  };
}

function besideTheEeg(feed, x) {
  const right = (label, splits) => axis(label, { side: 1, scale: "rpe", size: 24, grid: { show: false }, splits: () => splits });
  const valence = chart("Decoded valence and the learner’s prediction error by trial", feed.signal, {
    padding: [6, 0, 8, 0],
    scales: { x, y: { range: [-0.04, 1.04] }, rpe: { range: [-1.08, 1.08] } },
    axes: [{ show: false }, axis("P(better)", { size: 28, splits: () => [0, 0.5, 1] }), right("RPE / range", [-1, 0, 1])],
    series: [{}, bars("line", { scale: "rpe" }), marks("win", "up"), marks("loss", "down"), marks("soft", "dot"), marks("soft", "cross")],
    hooks: { drawAxes: [level(0.5)] },
  });
  const magnitude = chart("Decoded magnitude and the size of the learner’s prediction error by trial", feed.signal, {
    padding: [6, 0, 0, 0],
    scales: { x, y: { range: [0, 1.04] }, rpe: { range: [0, 1.04] } },
    axes: [trialAxis(), axis("Magnitude", { size: 28, splits: () => [0, 0.5, 1] }), right("|RPE|", [0, 1])],
    series: [{}, bars("line", { scale: "rpe" }), marks("size", "dot")],
  });
  const key = legend(["up", "EEG after a win"], ["down", "after a loss"], ["size", "EEG magnitude"], ["rpe", "learner’s RPE"], ["cross", "rejected"]);
  return {
    title: "Decoded against the learner",
    node: [key, valence.node, magnitude.node],
    show(trials, numbers, errors) {
      const decoded = (won) => trials.map((trial) => (feed.won(trial) === won ? (trial.valence?.p_positive ?? null) : null));
      valence.show([numbers, errors, decoded(true), decoded(false), decoded(null), trials.map((trial) => (trial.status === "rejected" ? 0.5 : null))]);
      magnitude.show([numbers, errors.map((rpe) => rpe && Math.abs(rpe)), trials.map((trial) => trial.magnitude?.abs_rpe ?? null)]);
    },
  };
}

export function seriesPanel(feed) {
  const reach = select([[60, "Last 60"], [300, "Last 300"], [Infinity, "All"]], { className: "small", ariaLabel: "Trials shown", onchange: () => feed.changed() });
  const x = { range: (_, first, last) => [first - 1, Math.max(last, first + 19) + 1] };
  const plots = (feed.state.channels.length ? besideTheEeg : errorsAlone)(feed, x);
  const cover = el(".cover", empty("No trials yet", "Each feedback adds one."));
  const draw = whenChanged((total, shown) => {
    cover.hidden = total > 0;
    if (!total) return;
    const trials = feed.trials.slice(-shown);
    const errors = trials.map(({ learner }) => (typeof learner?.rpe === "number" ? learner.rpe / feed.range : null));
    plots.show(trials, trials.map((trial) => trial.trial), errors);
  });
  return {
    node: panel(plots.title, reach, el(".layers", el(".series", plots.node), cover)),
    update: () => draw(feed.trials.length, reach.value),
  };
}
