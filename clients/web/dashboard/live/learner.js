// The panel with the reinforcement-learning model of the participant: its parameters, and the options' values.

import { el, fill, whenChanged } from "../../dom.js";
import { RANKED, axis, chart, growingScale, rankedLines, trialAxis } from "../common/chart.js";
import { fixed, percent, span } from "../common/format.js";
import { empty, fact, panel } from "../common/widgets.js";

/** The chart shows the values over this many recent trials. */
const HISTORY = 60;

function parameters({ alpha, beta, alpha_interval, beta_interval, p_switch }) {
  if (alpha === null) return el("dd.hint.whole", "Its parameters need the choices. Map them under Markers.");
  const tenths = (value) => fixed(value, 1);
  return [
    fact("Learning rate α", fixed(alpha), alpha_interval && span(...alpha_interval)),
    fact("Inverse temp. β", tenths(beta), beta_interval && span(...beta_interval, tenths)),
    fact("Will switch", percent(p_switch), "if offered again"),
  ];
}

/** The lines to draw for these trials, each as `{name, values}` with a value or null for every trial. */
function valueLines(trials) {
  const names = new Set(trials.toReversed().flatMap(({ learner }) => Object.keys(learner.values)));
  // Without choices there are no options, and the learner follows the reward rate.
  if (!names.size) return [{ name: "Reward rate", values: trials.map(({ learner }) => learner.expected) }];
  const shown = [...names].slice(0, RANKED).sort();
  return shown.map((name) => ({ name, values: trials.map(({ learner }) => learner.values[name] ?? null) }));
}

export function learnerPanel(store) {
  const facts = el("dl.facts");
  const key = el(".values");
  const plot = chart("The learner’s values by trial", store.signal, {
    scales: { x: growingScale(19), y: { range: (_, low, high) => [Math.min(0, low), Math.max(1, high)] } },
    axes: [trialAxis(), axis("Value (reward units)", { size: 30 })],
    series: [{}, ...rankedLines({ width: 1.6, spanGaps: true })],
  });
  const cover = el(".cover", empty("Nothing learned yet", "The learner needs feedback with a reward."));
  const node = panel("Learner", null, el(".layers", el(".series", facts, key, plot.node), cover));

  /** A `compact` panel has no chart, which leaves room for the knowledge panel. */
  const draw = whenChanged((_, compact) => {
    const at = store.trials.findLastIndex(({ learner }) => learner);
    cover.hidden = at >= 0;
    plot.node.hidden = compact;
    node.classList.toggle("compact", compact);
    if (at < 0) return;
    const latest = store.trials[at];
    // Without stimuli, the options' names stand for new things in each block.
    const alike = ({ block, stimulus, learner }) =>
      learner && stimulus === latest.stimulus && (stimulus || block === latest.block);
    const trials = compact ? [latest] : store.trials.slice(Math.max(0, at - HISTORY), at + 1).filter(alike);
    const lines = valueLines(trials);
    fill(facts, parameters(latest.learner));
    fill(
      key,
      lines.map(({ name, values }, n) =>
        el(
          "span",
          !compact && el(`i.key.rank-${n}`),
          el("span.clip.soft", { title: name }, name),
          el("b", fixed(values.findLast((value) => value !== null))),
        ),
      ),
    );
    if (!compact) plot.show([trials.map(({ trial }) => trial), ...lines.map(({ values }) => values)]);
  });
  return { node, update: () => draw(store.revision, store.knowledge !== null && store.hasEeg) };
}
