// The word task, with the timing and colours of Williams 2019. The session holds its schedule.

import { fixation, tickOrCross } from "./shapes.js";
import { LINE_HEIGHT } from "./stage.js";

// How long each screen lasts, in seconds.
const FIXATION = [0.7, 1];
const ALONE = 0.5;
const CHOICE_LIMIT = 6;
const CHOSEN = 0.5;
const FEEDBACK = 1;
/** The side of a sign, which covers 4.5 square centimetres. All other sizes are multiples of it. */
const SIGN_CM = Math.sqrt(4.5);
/** Long text wraps, and shrinks only if it still does not fit, but never below this many pixels. */
const SMALLEST_TEXT = 20;
const KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];

/** Reduce a text size until `fits(size)`, or until it is the smallest that is easy to read. */
function shrink(size, fits) {
  while (size > SMALLEST_TEXT && !fits(size)) size = Math.max(SMALLEST_TEXT, 0.9 * size);
  return size;
}

/** Draw the stimulus in the centre. One of several lines grows upwards, away from the answers. */
function drawStimulus(stage, text, unit) {
  const height = (size) => stage.wrap(text, size, 0.9 * innerWidth).length * LINE_HEIGHT * size;
  const size = shrink(1.2 * unit, (size) => height(size) <= 2 * unit);
  stage.text(text, 0, Math.min(0, 0.7 * unit - height(size) / 2), size);
}

/** Draw the answers below the stimulus, in three rows, each on the side of its arrow key. */
function drawAnswers(stage, answers, chosen, unit) {
  const [left, right, up, down] = answers;
  const room = 0.42 * innerWidth;
  const top = 0.95 * unit;
  const lines = (text, size) => stage.wrap(text ?? "", size, room);
  function rowHeights(size) {
    const counts = [[up], [left, right], [down]].map((row) => Math.max(...row.map((text) => lines(text, size).length)));
    // Answers of several lines need a wider gap, or they would read as one paragraph.
    const gap = Math.max(...counts) > 1 ? 1 : 0.25;
    return counts.map((count) => size * (gap + LINE_HEIGHT * count));
  }
  const size = shrink(
    0.5 * unit,
    (size) => rowHeights(size).reduce((sum, height) => sum + height, top) <= innerHeight / 2,
  );

  const [first, second, third] = rowHeights(size);
  const widest = Math.max(
    ...[left, right].flatMap((text) => lines(text, size)).map((line) => stage.pen.measureText(line).width),
  );
  const aside = Math.max(1.9 * unit, widest / 2 + 0.4 * unit);
  const middle = top + first + second / 2;
  const places = [
    [-aside, middle],
    [aside, middle],
    [0, top + first / 2],
    [0, top + first + second + third / 2],
  ];
  answers.forEach((text, n) => stage.text(text, ...places[n], size, text === chosen ? "#fff" : "#000", room));
}

export const words = {
  title: "Learn a new language",
  instructions: [
    "You will see a sign or a word, and then some answers. Choose its meaning with the arrow key that points to it. You have six seconds.",
    "At first you will have to guess. A tick means right and a cross means wrong.",
    "Keep still, and try not to blink when the tick or cross appears.",
  ],
  colours: { background: "#404040", messages: "#fff" },

  async run(controller, stage) {
    const unit = () => Math.min(SIGN_CM * stage.cm, innerHeight / 7);

    async function showCross(at) {
      const onset = await stage.show("fixation", () => fixation(stage.pen, 0.35 * unit()), { at });
      const [shortest, longest] = FIXATION;
      return onset + shortest + (longest - shortest) * Math.random();
    }

    async function interlude(item, previous) {
      if (!previous || item.block === previous.block) return false;
      await controller.rest(["Take a short rest."]);
      return true;
    }

    async function trial(item, at) {
      const stimulus = () => drawStimulus(stage, item.stimulus, unit());
      const question = (chosen) => () => {
        stimulus();
        drawAnswers(stage, item.options, chosen, unit());
      };
      const asked = await stage.show("stimulus", stimulus, { at, label: item.stimulus });
      const choice = await controller.choose(item, KEYS, question(null), { at: asked + ALONE, limit: CHOICE_LIMIT });
      if (choice === null) return controller.tooSlow();
      const chosen = await stage.show("chosen", question(choice));
      const due = await showCross(chosen + CHOSEN);
      const reward = item.rewards[choice];
      return controller.feedback({ reward }, () => tickOrCross(stage.pen, reward > 0, unit()), {
        at: due,
        seconds: FEEDBACK,
      });
    }

    await controller.runTrials({ fixation: showCross, interlude, trial });
    return ["That was the last word. Thank you!"];
  },
};
