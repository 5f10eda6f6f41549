// The eye calibration: cued blinks and saccades at the angles of Philiastides 2010, which a model learns to remove.

import { fixation } from "./shapes.js";

const REPEATS = 8;
/** Seconds for which the cross stays in one place, and for which it cues a blink. */
const DWELL = 1;
const BLINK_CUE = 0.5;
/** Each sweep's description, and the two places of its cross in degrees from the centre. */
const SWEEPS = [
  ["from side to side", { left: [-10, 0], right: [10, 0] }],
  ["up and down", { up: [0, -7.5], down: [0, 7.5] }],
];

export const eyes = {
  title: "Eye calibration",
  instructions: [
    "This takes under a minute. First, blink once each time that the cross appears.",
    "Then follow the cross with your eyes as it jumps. Keep your head still, and try not to blink.",
  ],
  colours: { background: "#808080", messages: "#000" },

  async run(controller, stage) {
    const within = (degrees, room) => Math.sign(degrees) * Math.min(Math.abs(degrees) * stage.degree, 0.46 * room);
    const cross =
      ([x, y]) =>
      () =>
        fixation(stage.pen, 0.6 * stage.degree, within(x, innerWidth), within(y, innerHeight));
    async function cue(name, place, at) {
      await controller.ready();
      const onset = await stage.show("cue", cross(place), { at, label: name });
      controller.connection.mark(`eyes/${name}`, onset);
      return onset;
    }

    await controller.rest(["Blink once each time that the cross appears."]);
    let at = 0;
    for (let n = 0; n < REPEATS; n++) {
      const blank = await stage.show("blank", () => {}, { at });
      at = (await cue("blink", [0, 0], blank + DWELL)) + BLINK_CUE;
    }
    at += DWELL;
    for (const [way, places] of SWEEPS) {
      await controller.rest([`Follow the cross ${way}.`], { at });
      // Start at the far end, so that the first saccade is as long as the rest.
      at = (await stage.show("fixation", cross(Object.values(places)[1]))) + DWELL;
      for (let n = 0; n < REPEATS / 2; n++) {
        for (const [name, place] of Object.entries(places)) at = (await cue(name, place, at)) + DWELL;
      }
    }
    await stage.show("blank", () => {}, { at });
    return ["That is all. Thank you!"];
  },
};
