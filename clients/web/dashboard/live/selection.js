// The panels of the `choose` task: the posterior over the options as it grows, and each round's decision.

import { el, fill, whenChanged } from "../../dom.js";
import { RANKED, axis, chart, growingScale, level, line, rankedLines, trialAxis } from "../common/chart.js";
import { count, percent } from "../common/format.js";
import { badge, empty, meter, panel, table, tableRow } from "../common/widgets.js";

const selections = (store) => store.steering.map(({ steering }) => steering.selection).filter(Boolean);
const sameRound = (a, b) => a.phase === b?.phase && a.round === b.round;
const likeliestFirst = ({ posterior }) => Object.keys(posterior).sort((a, b) => posterior[b] - posterior[a]);

export function posteriorPanel(store) {
  const { confidence } = store.state.request.task;
  const caption = el(".row");
  const bars = el(".posterior", { role: "list", "aria-label": "Probability of each option" });
  const plot = chart("The probability of each option after each showing of this round", store.signal, {
    scales: { x: growingScale(9), y: { range: [0, 1.02] } },
    axes: [
      trialAxis({ label: "Showings in this round" }),
      axis("P(wanted)", { size: 28, splits: () => [0, 0.5, confidence] }),
    ],
    series: [{}, line("faint", { width: 1.2 }), ...rankedLines()],
    hooks: { drawAxes: [level(confidence)] },
  });
  const cover = el(
    ".cover",
    empty("No showings yet", "Each option’s probability grows or shrinks with every response."),
  );
  const bar = (name, p, key) =>
    el(
      "div",
      { role: "listitem" },
      el(".row", el(`i.key.${key}`), el("span.clip.grow", { title: name }, name), el("b", percent(p))),
      meter({ to: p, mark: confidence }),
    );

  const draw = whenChanged(() => {
    const all = selections(store);
    const latest = all.at(-1);
    cover.hidden = Boolean(latest);
    if (!latest) return;
    const round = all.filter((selection) => sameRound(selection, latest));
    // The likeliest options are drawn in the task's order, so that a line keeps its colour as they overtake each other.
    const likeliest = likeliestFirst(latest).slice(0, RANKED);
    const options = Object.keys(latest.posterior).filter((name) => likeliest.includes(name));
    const target =
      latest.target === null ? badge("Hidden target", "accent") : badge(`Calibrating: the target is ${latest.target}`);
    fill(caption, target, el("span.soft", `Round ${latest.round}`));
    fill(
      bars,
      options.map((name, n) => bar(name, latest.posterior[name], `rank-${n}`)),
      bar("None of these", latest.p_none, "none-wanted"),
    );
    const lines = options.map((name) => round.map(({ posterior }) => posterior[name]));
    plot.show([round.map(({ showings }) => showings), round.map(({ p_none }) => p_none), ...lines]);
  });
  return {
    node: panel("Posterior", caption, el(".layers", el(".beside", plot.node, bars), cover)),
    update: () => draw(store.steering.length),
  };
}

const isUndecided = ({ option, none_wanted }) => option === null && !none_wanted;
const nameOf = (decision) => decision.option ?? (isUndecided(decision) ? "Undecided" : "None of these");

/** The large line above the list of decisions: the latest one, or why there is none yet. */
function latestDecision(latest, decided, live) {
  const reading = (kind, title, hint) =>
    el(`.decision.${kind}`, el("strong.clip", { title }, title), el("span.hint", hint));
  if (decided) {
    const { decision, showings } = decided;
    const after = `after ${count(showings, "showing")}`;
    if (isUndecided(decision)) return reading("unsure", nameOf(decision), `No option stood out ${after}.`);
    return reading("win", nameOf(decision), `With probability ${percent(decision.p)}, ${after}.`);
  }
  if (latest.phase === "choosing")
    return reading("unsure", live ? "Choosing…" : "No decision", "No option has reached the confidence.");
  if (live) return reading("unsure", "Calibrating…", "Hidden targets begin once the decoder beats chance.");
  return reading("unsure", "No decision", "The session ended before the decoder had beaten chance.");
}

export function decisionsPanel(store) {
  const body = el(".layers");
  const row = ({ round, showings, decision }) =>
    tableRow("tr", round, nameOf(decision), isUndecided(decision) ? "–" : percent(decision.p), showings);
  const weak = badge("Weak decoder", "warning");
  const draw = whenChanged((_, live) => {
    weak.hidden = !store.steering.at(-1)?.steering.weak;
    const all = selections(store);
    if (!all.length) return fill(body, empty("No decisions yet", "Each round with a hidden target ends in one."));
    const decided = all.filter(({ decision }) => decision).reverse();
    const list = decided.length > 0 && el(".scroll", table(["Round", "Decision", "P", "Showings"], decided.map(row)));
    fill(body, latestDecision(all.at(-1), decided[0], live), list);
  });
  return { node: panel("Decisions", weak, body), update: () => draw(store.steering.length, store.live) };
}
