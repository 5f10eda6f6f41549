// The tasks in which the participant only watches: `choose` and `agent`. The session holds their rules.
//
// Good and bad outcomes look alike. Every card is dealt in the same way and turns over at the point of gaze, and
// nothing on the screen shows the target during a trial. So neither eye movements nor the visual response can stand
// in for the participant's judgement.

import { fixation } from "./shapes.js";

// How long each screen lasts, in seconds. The wait varies, so that no slow wave is locked to the feedback.
const DEAL = 0.25;
const WAIT = [0.35, 0.55];
const FACE_UP = 0.7;
const SITUATION = 1;
/** The height of a card, in degrees of visual angle, and its width as a share of that. */
const CARD_DEGREES = 5;
const CARD_ASPECT = 1.4;
/** In pixels. */
const SMALLEST_TEXT = 16;
const COLOURS = { background: "#808080", messages: "#000" };

const cardHeight = (stage) => Math.min(CARD_DEGREES * stage.degree, innerHeight / 3.5, innerWidth / 4);

const textRoom = (stage) => 0.9 * CARD_ASPECT * cardHeight(stage);

/** The largest size of text at which every option fits a card with its words whole. All cards then share it. */
function textSize(stage, options) {
  const height = cardHeight(stage);
  const fits = (text, size) => {
    const lines = stage.wrap(text, size, textRoom(stage)).length;
    return lines <= text.split(/[\s-]/).length && lines * size < 0.75 * height;
  };
  let size = height / 2;
  for (const text of options) while (size > SMALLEST_TEXT && !fits(text, size)) size *= 0.9;
  return size;
}

/**
 * Draw a card `y` pixels below the centre: face up with the `{text, size}` of `face`, or else with a fixation cross.
 */
function drawCard(stage, y, face) {
  const { pen } = stage;
  const height = cardHeight(stage);
  const width = CARD_ASPECT * height;
  pen.fillStyle = "#a8a8a8";
  pen.beginPath();
  pen.roundRect(-width / 2, y - height / 2, width, height, height / 12);
  pen.fill();
  if (face) stage.text(face.text, 0, y, face.size, "#000", textRoom(stage));
  else fixation(pen, height / 8, 0, y);
}

/** Slide a card, face down, into the centre from the time `at`. Resolves to the time at which it may turn over. */
async function deal(stage, at) {
  const show = (progress) => {
    const y = cardHeight(stage) * (1 - progress) ** 2;
    return stage.show("fixation", () => drawCard(stage, y), { at });
  };
  const start = await show(0);
  for (let time = start; time < start + DEAL;) time = await show((time - start) / DEAL);
  const [shortest, longest] = WAIT;
  return (await show(1)) + shortest + (longest - shortest) * Math.random();
}

/** Turn the card over to show the session's proposal. A trial has a reward only where the session knows the target. */
function reveal(controller, stage, { stimulus, options, proposal, rewards }, at) {
  const face = { text: proposal, size: textSize(stage, options) };
  controller.mark({ event: "trial", stimulus });
  const fields = { choice: proposal, reward: rewards[proposal] };
  return controller.feedback(fields, () => drawCard(stage, 0, face), { at, seconds: FACE_UP, label: proposal });
}

function describeDecision({ option, none_wanted }) {
  if (option !== null) return `Your card was: ${option}`;
  return none_wanted ? "It seems that you wanted none of the cards." : "No card stood out this time.";
}

export const choose = {
  title: "Choose a card by thought",
  instructions: [
    "Cards turn over one at a time. Keep one card in mind, and notice each time whether it is yours. You press nothing while they turn.",
    "At first you are told which card is yours, so that the computer can learn how you respond. Then you pick one in secret, and it tries to find it.",
    "Keep still, look at the cross, and try not to blink as a card turns.",
  ],
  colours: COLOURS,

  async run(controller, stage) {
    async function interlude(item, previous) {
      if (item.round === previous?.round && item.target === previous.target) return false;
      if (item.decision) await controller.rest([describeDecision(item.decision)]);
      if (item.target === null) {
        await controller.rest(["Pick one of these in secret, and keep it in mind.", item.options.join("  ·  ")]);
      } else {
        const height = cardHeight(stage);
        const draw = () => drawCard(stage, -0.6 * height, { text: item.target, size: textSize(stage, item.options) });
        await controller.rest([`Your card is ${item.target}. Watch for it.`], { draw, top: 0.5 * height });
      }
      return true;
    }

    const { decision, message } = await controller.runTrials({
      fixation: (at) => deal(stage, at),
      interlude,
      trial: (item, at) => reveal(controller, stage, item, at),
    });
    if (decision) return [describeDecision(decision), "That is all. Thank you!"];
    return ["No choice can be read from this recording", message ?? "", "That is not your fault. Thank you!"];
  },
};

export const agent = {
  title: "Teach the computer by watching",
  instructions: [
    "The computer turns over a card that shows what it does. Notice each time whether you approve. You press nothing: it learns from your response.",
    "Keep still, look at the cross, and try not to blink as a card turns.",
  ],
  colours: COLOURS,

  async run(controller, stage) {
    await controller.runTrials({
      fixation: (at) => deal(stage, at),
      interlude: async () => false,
      async trial(item, at) {
        if (item.stimulus === null) return reveal(controller, stage, item, at);
        const shown = await stage.say("stimulus", [item.stimulus], { at });
        return reveal(controller, stage, item, await deal(stage, shown + SITUATION));
      },
    });
    return ["That was the last card. Thank you!"];
  },
};
