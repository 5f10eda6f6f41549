// The reversal task, with the timing and sizes of Philiastides 2010. The session holds its rules.

import { SYMBOLS, face, fixation, symbol } from "./shapes.js";

// How long each screen lasts, in seconds.
const FIXATION = 0.5;
const CHOICE_LIMIT = 1;
const CHOSEN = 0.5;
const FEEDBACK = 0.5;
const NAMES = ["A", "B", "C"];

export const reversal = {
  title: "Find the best symbol",
  instructions: [
    "You will see two of three symbols. Choose one within a second, with the ← or → key. A smile wins a point; a frown wins none.",
    "One symbol wins more often than the others, though not always. Now and then another takes its place, so keep checking. The three pairs come in a fixed order.",
    "Keep still, and try not to blink when the face appears.",
  ],
  colours: { background: "#808080", messages: "#000" },

  async run(controller, stage, { seed }) {
    const { pen } = stage;
    const size = () => Math.min(4 * stage.degree, innerHeight / 3.5, innerWidth / 5);
    const cross = () => fixation(pen, 0.6 * stage.degree);
    /** Draw an option's symbol, at a place that is given in symbol widths from the centre. */
    function drawOption(name, block, x, y = 0) {
      // The seed picks each block's symbols, so a reload shows the same ones. Steps of seven reach all fifteen.
      const index = seed + 7 * (NAMES.length * (block - 1) + NAMES.indexOf(name));
      symbol(pen, SYMBOLS[index % SYMBOLS.length], x * size(), y * size(), size());
    }

    async function interlude({ block }, previous) {
      if (block === previous?.block) return false;
      const draw = () => NAMES.forEach((name, n) => drawOption(name, block, 1.6 * (n - 1), -0.5));
      await controller.rest([`Block ${block}: take a good look at these symbols.`], { draw, top: 0.8 * size() });
      return true;
    }

    async function trial(item, at) {
      const pair = () => {
        cross();
        item.options.forEach((name, side) => drawOption(name, item.block, side ? 0.9 : -0.9));
      };
      const choice = await controller.choose(item, ["ArrowLeft", "ArrowRight"], pair, { at, limit: CHOICE_LIMIT });
      if (choice === null) return controller.tooSlow();
      const chosen = () => drawOption(choice, item.block, 0);
      const shown = await stage.show("chosen", chosen);
      const reward = item.rewards[choice];
      const outcome = () => {
        chosen();
        face(pen, reward > 0, 0, 1.15 * size(), size());
      };
      return controller.feedback({ reward }, outcome, { at: shown + CHOSEN, seconds: FEEDBACK });
    }

    const showCross = async (at) => (await stage.show("fixation", cross, { at })) + FIXATION;
    await controller.runTrials({ fixation: showCross, interlude, trial });
    return ["That was the last trial. Thank you!"];
  },
};
