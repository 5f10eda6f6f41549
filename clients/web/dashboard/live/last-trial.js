// The panel with the latest trial, large enough to read from across the room.

import { el, fill, whenChanged } from "../../dom.js";
import { fixed, joined, percent, plain, sentence, signed } from "../common/format.js";
import { inFormWords } from "../common/messages.js";
import { badge, empty, fact, meter, panel } from "../common/widgets.js";
import { probabilityBetter, wasPaused } from "../session/store.js";

/** A probability within this distance of a half is called unclear. */
const UNCLEAR = 0.05;
/** No single trial is shown as certain. */
const SUREST = 0.99;

const headline = (figure, words, hint) =>
  el(".row", el("strong", figure), el(".grow", el("b", words), el("span.hint", hint)));

const learnerReading = ({ learner }) =>
  el(".reading", headline(signed(learner?.rpe), "Prediction error", "of the learner, from the choices"));

function neuralReading(trial) {
  const without = (title, why) => el(".reading.rejected", el("strong", title), el("span", why));
  if (wasPaused(trial)) return without("Not decoded", "The session was paused.");
  if (trial.status === "rejected") return without("Rejected", sentence(inFormWords(trial.reason)));
  const p = probabilityBetter(trial);
  if (p === null) return without("No estimate", "The decoder lacks the channels for one.");
  const unclear = Math.abs(p - 0.5) < UNCLEAR;
  const [direction, colour] = p > 0.5 ? ["▲ Better", "win"] : ["▼ Worse", "loss"];
  const kind = trial.weak || unclear ? "unsure" : colour;
  const words = trial.weak ? `${direction}, or just noise` : `${direction} than expected`;
  return el(
    `.reading.${kind}`,
    headline(
      percent(Math.min(SUREST, Math.max(p, 1 - p))),
      unclear ? "Unclear" : words,
      "from the EEG alone, at even odds",
    ),
    meter({ from: 0.5, to: p, mark: 0.5, kind }),
    el(".ends.hint", el("span", "worse"), el("span", "better")),
  );
}

function neuralFacts({ magnitude, rewp_uv, learner }, rewp) {
  return [
    el(
      "dl.facts",
      fact(
        magnitude?.weak ? "Magnitude (weak)" : "Magnitude",
        magnitude ? `${fixed(magnitude.abs_rpe)} ± ${fixed(magnitude.sd)}` : "–",
      ),
      fact("RewP", rewp_uv === null ? "–" : `${signed(rewp_uv, 1)} µV`),
      fact("Learner’s RPE", signed(learner?.rpe)),
    ),
    rewp && el("p.hint.fine", `RewP: ${rewp.description}`),
  ];
}

function behaviourFacts(trial, won) {
  const outcome = joined([won ? "▲ win" : "▼ loss", trial.reward !== null && `(${plain(trial.reward)})`], " ");
  return el(
    "dl.facts",
    won === null ? fact("Feedback", "no reward") : fact("Feedback", outcome, null, won ? "won" : "lost"),
    fact(joined(["Choice", trial.stimulus], " for "), trial.choice ?? "–"),
    fact("Response time", trial.rt === null ? "–" : `${Math.round(1000 * trial.rt)} ms`),
  );
}

export function lastTrialPanel(store) {
  const tags = el(".row");
  const body = el(".last");
  const draw = whenChanged((_, rewp) => {
    const trial = store.trials.at(-1);
    if (!trial)
      return fill(
        body,
        empty("No feedback yet", store.hasEeg && "The brain’s response appears here as soon as it is decoded."),
      );
    fill(
      tags,
      trial.weak && trial.valence && badge("Weak decoder", "warning"),
      el("span.soft", `Trial ${trial.trial}`),
    );
    fill(
      body,
      store.hasEeg ? [neuralReading(trial), neuralFacts(trial, rewp)] : learnerReading(trial),
      behaviourFacts(trial, store.won(trial)),
    );
  });
  return { node: panel("Last trial", tags, body), update: () => draw(store.revision, store.state.decoder?.rewp) };
}
