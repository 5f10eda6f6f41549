// The latest trial, large enough to read from across the room.

import { el, fill, whenChanged } from "../dom.js";
import { fixed, percent, plain, sentence, signed } from "./format.js";
import { badge, empty, meter, panel } from "./parts.js";

const fact = (name, value) => el("div", el("dt.label", name), el("dd.clip", { title: value }, value));

function estimate(trial) {
  if (trial.status === "rejected") return el(".reading.rejected", el("strong", "Rejected"), el("span", sentence(trial.reason ?? "")));
  if (!trial.valence) return el(".reading.rejected", el("strong", "No estimate"), el("span", "There is no EEG to decode."));
  const p = trial.valence.p_positive;
  const kind = trial.weak || Math.abs(p - 0.5) < 0.05 ? "unsure" : p > 0.5 ? "win" : "loss";
  const words = { unsure: trial.weak ? "May be noise" : "Unclear", win: "▲ Better than expected", loss: "▼ Worse than expected" }[kind];
  return el(`.reading.${kind}`,
    el(".row", el("strong", percent(p)), el(".grow", el("b", words), el("span.hint", "chance that the brain took it as better"))),
    meter({ from: 0.5, to: p, mark: 0.5, kind }),
    el(".ends.hint", el("span", "worse"), el("span", "better")));
}

export function lastTrialPanel(feed) {
  const [tags, body] = [el(".row"), el(".last")];
  const draw = whenChanged((total) => {
    const trial = feed.trials.at(-1);
    if (!total) return fill(body, empty("No feedback yet", "The brain’s response appears here 380 ms after each one."));
    const won = feed.won(trial);
    const { magnitude, learner } = trial;
    fill(tags, trial.weak && trial.valence && badge("Weak decoder", "warning"), el("span.soft", `Trial ${trial.trial}`));
    fill(body, estimate(trial),
      el("dl.facts",
        fact("Magnitude", magnitude ? `${fixed(magnitude.abs_rpe)} ± ${fixed(magnitude.sd)}` : "–"),
        fact("RewP at FCz", trial.rewp_uv === null ? "–" : `${signed(trial.rewp_uv, 1)} µV`),
        fact("Learner’s RPE", signed(learner?.rpe))),
      el("dl.facts",
        fact("Feedback", won === null ? "no reward" : `${won ? "▲ win" : "▼ loss"} (${plain(trial.reward)})`),
        fact("Choice", [trial.stimulus, trial.choice ?? "–"].filter(Boolean).join(" → ")),
        fact("Response time", trial.rt === null ? "–" : `${Math.round(1000 * trial.rt)} ms`)));
  });
  return { node: panel("Last trial", tags, body), update: () => draw(feed.trials.length) };
}
