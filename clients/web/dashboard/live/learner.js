// The model of the participant: values, parameters, and what they know.

import { el, fill, whenChanged } from "../../dom.js";
import { axis, chart, line, trialAxis } from "../common/chart.js";
import { fixed, percent, span } from "../common/format.js";
import { empty, panel } from "../common/widgets.js";

const HISTORY = 60;
const COLOURS = ["ink", "good", "size", "faint"];
const DASHES = [[], [7, 3], [2, 3], []];

const figure = (name, value, detail) =>
  el("div", el("dt.label.clip", name), el("dd", value), el("dd.hint.clip", detail));

export function learnerPanel(store) {
  const [parameters, values] = [el("dl.facts"), el(".values")];
  const plot = chart("The learner’s values by trial", store.signal, {
    scales: {
      x: { range: (_, first, last) => [first, Math.max(last, first + 19)] },
      y: { range: (_, low, high) => [Math.min(0, low), Math.max(1, high)] },
    },
    axes: [trialAxis(), axis("Value (reward units)", { size: 30 })],
    series: [
      {},
      ...COLOURS.map((colourName, n) =>
        line(colourName, { width: 1.6, spanGaps: true, dash: DASHES[n].map((d) => d * devicePixelRatio) }),
      ),
    ],
  });
  const cover = el(".cover", empty("Nothing learned yet", "The learner needs feedback with a reward."));
  const node = panel("Learner", null, el(".layers", el(".series", parameters, values, plot.node), cover));

  const draw = whenChanged((_, compact) => {
    const trial = store.trials.findLast(({ learner }) => learner);
    cover.hidden = Boolean(trial);
    plot.node.hidden = compact;
    node.classList.toggle("compact", compact);
    if (!trial) return;
    const { alpha, beta, alpha_interval, beta_interval, p_switch } = trial.learner;
    fill(
      parameters,
      alpha === null
        ? el("dd.hint.whole", "Its parameters need the choices. Map them under Markers.")
        : [
            figure("Learning rate α", fixed(alpha), alpha_interval ? span(...alpha_interval) : ""),
            figure(
              "Inverse temp. β",
              fixed(beta, 1),
              beta_interval ? span(...beta_interval, (value) => fixed(value, 1)) : "",
            ),
            figure("Will switch", percent(p_switch), "if offered again"),
          ],
    );
    const trials = store.trials
      .slice(-HISTORY)
      .filter(({ block, stimulus }) => block === trial.block && stimulus === trial.stimulus);
    const latest = new Map(
      (compact ? [trial] : trials).flatMap(({ learner }) => Object.entries(learner?.values ?? {})),
    );
    const names = [...new Set([...Object.keys(trial.learner.values), ...latest.keys()])]
      .slice(0, COLOURS.length)
      .sort();
    // Without choices there are no options, and the learner follows the reward rate.
    const tracks = names.length
      ? names.map((name) => [name, (learner) => learner?.values[name]])
      : [["Reward rate", (learner) => learner?.expected]];
    fill(
      values,
      tracks.map(([name, read], n) =>
        el(
          "span",
          !compact && el(`i.key.value-${n}`),
          el("span.clip.soft", { title: name }, name),
          el("b", fixed(latest.get(name) ?? read(trial.learner))),
        ),
      ),
    );
    if (compact || !trials.length) return;
    plot.show([
      trials.map((each) => each.trial),
      ...COLOURS.map((_, n) => trials.map(({ learner }) => tracks[n]?.[1](learner) ?? null)),
    ]);
  });
  return { node, update: () => draw(store.trials.length, store.knowledge !== null && store.state.channels.length > 0) };
}

export function knowledgePanel(store) {
  const [tally, forecast, items, note] = [
    el("span.soft"),
    el("dl.facts"),
    el(".items", { tabIndex: 0, role: "list", "aria-label": "Items" }),
    el("p.hint.clip"),
  ];
  const node = panel("Knowledge", tally, forecast, items, note);
  const interval = (name, estimate, format) =>
    figure(name, format(estimate?.value), estimate ? span(estimate.low, estimate.high, format) : "");
  const draw = whenChanged((knowledge) => {
    node.hidden = !knowledge;
    if (!knowledge) return;
    tally.textContent = `${fixed(knowledge.known, 0)} of ${knowledge.items} items known`;
    fill(
      forecast,
      interval("If tested now", knowledge.accuracy, percent),
      interval("After 100 trials", knowledge.retention, percent),
      interval("Trials to mastery", knowledge.trials_to_mastery, (value) => fixed(value, 0)),
    );
    const weakestFirst = Object.entries(knowledge.p_known).sort(([, a], [, b]) => a - b);
    fill(
      items,
      weakestFirst.map(([name, p]) =>
        el(
          ".item",
          { role: "listitem", title: `${name}: known with probability ${percent(p)}` },
          el("i", { style: { width: percent(p) } }),
          el("span.clip", name),
          el("span.soft", percent(p)),
        ),
      ),
    );
    const eeg = knowledge.eeg_weight
      ? `The EEG has weight ${fixed(knowledge.eeg_weight)}.`
      : "The EEG does not count yet.";
    note.textContent = `Chance that each is known. ${store.state.request.loop === "behaviour" ? "" : eeg}`;
  });
  return { node, update: () => draw(store.knowledge) };
}
