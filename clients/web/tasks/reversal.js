// The reversal task, with the timing and sizes of Philiastides 2010. The session holds its rules.

import { SYMBOLS, face, fixation, symbol } from "./shapes.js";

// How long each screen lasts, in seconds.
const FIXATION = 0.5;
const CHOICE_LIMIT = 1;
const CHOSEN = 0.5;
const FEEDBACK = 0.5;
const TOO_SLOW = 1;
const NAMES = ["A", "B", "C"];

export const reversal = {
  title: "Find the best symbol",
  instructions: [
    "You will see two of three symbols. Choose one within a second, with the ← or → key. A smile wins a point; a frown wins none.",
    "One symbol wins more often than the others, though not always. Now and then another takes its place, so keep checking. The three pairs come in a fixed order.",
    "Keep still, and try not to blink when the face appears.",
  ],
  farewell: ["That was the last trial. Thank you!"],
  colours: { background: "#808080", messages: "#000" },

  run(controller, stage, { seed }) {
    const { pen } = stage;
    const size = () => Math.min(4 * stage.degree, innerHeight / 3.5, innerWidth / 5);
    const cross = () => fixation(pen, 0.6 * stage.degree);
    // The seed picks each block's three symbols, so a reload shows the same ones. Seven is coprime to their number.
    const put = (name, block, x, y = 0) =>
      symbol(
        pen,
        SYMBOLS[(seed + 7 * (3 * (block - 1) + NAMES.indexOf(name))) % SYMBOLS.length],
        x * size(),
        y * size(),
        size(),
      );

    return controller.runTrials({
      fixation: async (at) => (await stage.show("fixation", cross, { at })) + FIXATION,

      async beginBlock({ block }) {
        const draw = () => NAMES.forEach((name, n) => put(name, block, 1.6 * (n - 1), -0.5));
        await controller.rest([`Block ${block}: take a good look at these symbols.`], { draw, top: 0.8 * size() });
        return true;
      },

      async trial(item, at) {
        const pair = () => {
          cross();
          item.options.forEach((name, side) => put(name, item.block, side ? 0.9 : -0.9));
        };
        const choice = await controller.choose(item, ["ArrowLeft", "ArrowRight"], pair, { at, limit: CHOICE_LIMIT });
        if (!choice) return { ends: (await stage.say("late", ["Too slow"])) + TOO_SLOW, answered: false };
        const chosen = () => put(choice, item.block, 0);
        const shown = await stage.show("chosen", chosen);
        const reward = item.rewards[choice];
        const outcome = () => {
          chosen();
          face(pen, reward > 0, 0, 1.15 * size(), size());
        };
        return { ends: (await controller.feedback(reward, outcome, shown + CHOSEN)) + FEEDBACK, answered: true };
      },
    });
  },
};
