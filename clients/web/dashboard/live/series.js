// The panel with the decoded valence and magnitude against the learner's prediction error, trial by trial.

import { el, select, whenChanged } from "../../dom.js";
import { axis, bars, chart, growingScale, level, marks, trialAxis } from "../common/chart.js";
import { empty, legend, panel } from "../common/widgets.js";
import { probabilityBetter } from "../session/store.js";

/** Past this many trials, each mark is the mean of several, so that there are `BINS` of them. */
const MOST_MARKS = 300;
const BINS = 100;

/** The means of each `size` values in a row, leaving out nulls. */
const means = (values, size) =>
  Array.from({ length: Math.ceil(values.length / size) }, (_, bin) => {
    const present = values.slice(bin * size, (bin + 1) * size).filter((value) => value !== null);
    return present.length ? present.reduce((sum, value) => sum + value) / present.length : null;
  });

/** The chart of a session without EEG. */
function errorsAlone(store, x) {
  const plot = chart("The learner’s prediction error by trial", store.signal, {
    scales: { x, y: { range: [-1.08, 1.08] } },
    axes: [trialAxis(), axis("RPE / reward range")],
    series: [{}, bars("win"), bars("loss")],
    hooks: { drawAxes: [level(0)] },
  });
  return {
    title: "The learner’s prediction errors",
    node: plot.node,
    show(column, error) {
      const withSign = (sign) => column((trial) => (sign * error(trial) > 0 ? error(trial) : null));
      plot.show([column((trial) => trial.trial), withSign(1), withSign(-1)]);
    },
  };
}

/** The two charts of a session with EEG: valence above and magnitude below. */
function besideTheEeg(store, x) {
  const right = (label, splits) =>
    axis(label, { side: 1, scale: "rpe", size: 24, grid: { show: false }, splits: () => splits });
  const valence = chart("Decoded valence and the learner’s prediction error by trial", store.signal, {
    padding: [6, 0, 8, 0],
    scales: { x, y: { range: [-0.04, 1.04] }, rpe: { range: [-1.08, 1.08] } },
    axes: [
      { show: false },
      axis("P(better)", { size: 28, splits: () => [0, 0.5, 1] }),
      right("RPE / range", [-1, 0, 1]),
    ],
    series: [
      {},
      bars("line", { scale: "rpe" }),
      marks("win", "up"),
      marks("loss", "down"),
      marks("soft", "dot"),
      marks("soft", "cross"),
    ],
    hooks: { drawAxes: [level(0.5)] },
  });
  const magnitude = chart("Decoded magnitude and the size of the learner’s prediction error by trial", store.signal, {
    padding: [6, 0, 0, 0],
    scales: { x, y: { range: [0, 1.04] }, rpe: { range: [0, 1.04] } },
    axes: [trialAxis(), axis("Magnitude", { size: 28, splits: () => [0, 0.5, 1] }), right("|RPE|", [0, 1])],
    series: [{}, bars("line", { scale: "rpe" }), marks("size", "dot")],
  });
  const key = legend(
    ["up", "EEG after a win"],
    ["down", "after a loss"],
    ["unrewarded", "no reward"],
    ["size", "magnitude"],
    ["rpe", "learner’s RPE"],
    ["cross", "rejected"],
  );
  return {
    title: "Decoded against the learner",
    node: [key, valence.node, magnitude.node],
    show(column, error) {
      const numbers = column((trial) => trial.trial);
      const decoded = [true, false, null].map((won) =>
        column((trial) => (store.won(trial) === won ? probabilityBetter(trial) : null)),
      );
      const rejected = column((trial) => Number(trial.status === "rejected")).map((share) =>
        share >= 0.25 ? 0.5 : null,
      );
      valence.show([numbers, column(error), ...decoded, rejected]);
      magnitude.show([
        numbers,
        column((trial) => error(trial) && Math.abs(error(trial))),
        column((trial) => trial.magnitude?.abs_rpe),
      ]);
    },
  };
}

export function seriesPanel(store) {
  const reach = select(
    [
      [60, "Last 60"],
      [MOST_MARKS, "Last 300"],
      [Infinity, "All"],
    ],
    { className: "small", ariaLabel: "Trials shown", onchange: () => store.changed() },
  );
  const x = growingScale(19, 1);
  const plots = (store.hasEeg ? besideTheEeg : errorsAlone)(store, x);
  const cover = el(".cover", empty("No trials yet", "Each feedback adds one."));
  const note = el("span.hint");
  const error = ({ learner }) => (typeof learner?.rpe === "number" ? learner.rpe / store.rewardRange : null);
  const draw = whenChanged((_, shown) => {
    cover.hidden = store.trials.length > 0;
    if (!cover.hidden) return;
    const trials = store.trials.slice(-shown);
    const size = trials.length > MOST_MARKS ? Math.ceil(trials.length / BINS) : 1;
    note.textContent = size > 1 ? `Means of ${size} trials` : "";
    plots.show(
      (read) =>
        means(
          trials.map((trial) => read(trial) ?? null),
          size,
        ),
      error,
    );
  });
  return {
    node: panel(plots.title, el(".row", note, reach), el(".layers", el(".series", plots.node), cover)),
    update: () => draw(store.revision, reach.value),
  };
}
