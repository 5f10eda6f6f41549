// The word task, with the timing and colours of Williams 2019. The session holds its schedule.

import { fixation, tickOrCross } from "./shapes.js";

const [ALONE, CHOICE_LIMIT, CHOSEN, FEEDBACK] = [0.5, 6, 0.5, 1];
const SIGN_CM = Math.sqrt(4.5);
const PLACES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const jitter = () => 0.7 + 0.3 * Math.random();

export const words = {
  title: "Learn a new language",
  instructions: [
    "You will see a sign, then words around a centre. Choose the word that the sign means, with the arrow key that points to it. You have six seconds.",
    "At first you will have to guess. A tick means right and a cross means wrong.",
    "Keep still, and try not to blink when the tick or cross appears.",
  ],
  farewell: ["That was the last word. Thank you!"],
  colours: { background: "#404040", messages: "#fff" },

  run(controller, stage) {
    const { pen } = stage;
    const unit = () => Math.min(SIGN_CM * stage.cm, innerHeight / 7);
    const showCross = async (at) =>
      (await stage.show("fixation", () => fixation(pen, 0.35 * unit()), { at })) + jitter();

    return controller.runTrials({
      fixation: showCross,

      async beginBlock(_, first) {
        if (!first) await controller.rest(["Take a short rest."]);
        return !first;
      },

      async trial(item, at) {
        const sign = () => stage.text(item.stimulus, 0, 0, 1.2 * unit());
        const question = (chosen) => () => {
          sign();
          item.options.forEach((word, n) => {
            const [x, y] = Object.values(PLACES)[n];
            stage.text(
              word,
              1.9 * x * unit(),
              (2 + 0.7 * y) * unit(),
              0.5 * unit(),
              word === chosen ? "#fff" : "#000",
              3.5 * unit(),
            );
          });
        };
        const shown = await stage.show("stimulus", sign, { at, label: item.stimulus });
        const choice = await controller.choose(item, Object.keys(PLACES), question(), {
          at: shown + ALONE,
          limit: CHOICE_LIMIT,
        });
        if (!choice)
          return {
            ends: (await stage.show("late", () => stage.text("!", 0, 0, 1.2 * unit()))) + FEEDBACK,
            answered: false,
          };
        const due = await showCross((await stage.show("chosen", question(choice))) + CHOSEN);
        const reward = item.rewards[choice];
        return {
          ends: (await controller.feedback(reward, () => tickOrCross(pen, reward > 0, unit()), due)) + FEEDBACK,
          answered: true,
        };
      },
    });
  },
};
