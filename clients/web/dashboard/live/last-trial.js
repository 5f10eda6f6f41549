// The latest trial, large enough to read from across the room.

import { el, fill, whenChanged } from "../../dom.js";
import { fixed, percent, plain, sentence, signed } from "../common/format.js";
import { badge, empty, meter, panel } from "../common/widgets.js";

const fact = (name, value, colourName) =>
  el("div", el("dt.label", name), el(`dd.clip.${colourName ?? "plain"}`, { title: value }, value));

function estimate(trial, hasEeg) {
  if (!hasEeg)
    return el(
      ".reading",
      el(
        ".row",
        el("strong", signed(trial.learner?.rpe)),
        el(".grow", el("b", "Prediction error"), el("span.hint", "of the learner, from the choices")),
      ),
    );
  if (trial.status === "rejected")
    return el(".reading.rejected", el("strong", "Rejected"), el("span", sentence(trial.reason ?? "")));
  if (!trial.valence)
    return el(".reading.rejected", el("strong", "No estimate"), el("span", "The decoder lacks the channels for one."));
  const p = trial.valence.p_positive;
  const unclear = Math.abs(p - 0.5) < 0.05;
  const kind = trial.weak || unclear ? "unsure" : p > 0.5 ? "win" : "loss";
  const lean = p > 0.5 ? "▲ Better" : "▼ Worse";
  const words = unclear ? "Unclear" : trial.weak ? `${lean}, or just noise` : `${lean} than expected`;
  return el(
    `.reading.${kind}`,
    el(
      ".row",
      el("strong", percent(Math.min(0.99, Math.max(p, 1 - p)))),
      el(".grow", el("b", words), el("span.hint", "probability, from the EEG alone")),
    ),
    meter({ from: 0.5, to: p, mark: 0.5, kind }),
    el(".ends.hint", el("span", "worse"), el("span", "better")),
  );
}

export function lastTrialPanel(store) {
  const [tags, body] = [el(".row"), el(".last")];
  const hasEeg = store.state.channels.length > 0;
  const draw = whenChanged((total) => {
    const trial = store.trials.at(-1);
    if (!total)
      return fill(
        body,
        empty("No feedback yet", hasEeg && "The brain’s response appears here as soon as it is decoded."),
      );
    const won = store.won(trial);
    const { magnitude, learner } = trial;
    fill(
      tags,
      trial.weak && trial.valence && badge("Weak decoder", "warning"),
      el("span.soft", `Trial ${trial.trial}`),
    );
    fill(
      body,
      estimate(trial, hasEeg),
      hasEeg &&
        el(
          "dl.facts",
          fact(
            magnitude?.weak ? "Magnitude (weak)" : "Magnitude",
            magnitude ? `${fixed(magnitude.abs_rpe)} ± ${fixed(magnitude.sd)}` : "–",
          ),
          fact("RewP at FCz", trial.rewp_uv === null ? "–" : `${signed(trial.rewp_uv, 1)} µV`),
          fact("Learner’s RPE", signed(learner?.rpe)),
        ),
      el(
        "dl.facts",
        fact(
          "Feedback",
          won === null ? "no reward" : `${won ? "▲ win" : "▼ loss"} (${plain(trial.reward)})`,
          { true: "won", false: "lost" }[won],
        ),
        fact("Choice", [trial.stimulus, trial.choice ?? "–"].filter(Boolean).join(" → ")),
        fact("Response time", trial.rt === null ? "–" : `${Math.round(1000 * trial.rt)} ms`),
      ),
    );
  });
  return { node: panel("Last trial", tags, body), update: () => draw(store.trials.length) };
}
