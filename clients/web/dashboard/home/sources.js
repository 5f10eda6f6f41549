// Where a new session's EEG can come from.
//
// A source has a `title` and a `detail` for its card, and a `node` with its part of the form. `request()` resolves to
// its part of the session's request. `load(request)` fills its form in from a set-up, if `accepts(request.eeg)`.
// It may also have `confirm()`, which resolves to whether the session should start, and these flags:
// `isPerson` (somebody sits there now), `noEeg`, `needsTask` and `hasOwnTask`.

import { el, field, select } from "../../dom.js";
import { amplifierSource } from "./amplifier.js";
import { recordingSource } from "./recording.js";
import { speedSelect } from "./speed.js";

function simulatedSource() {
  let otherSettings = {};
  const speed = speedSelect([1, 4, 20]);
  const arrange = () => (speed.disabled = player.value === "me");
  const player = select(
    [
      ["simulation", "A simulated participant"],
      ["me", "I do, in the browser"],
    ],
    { onchange: arrange },
  );
  return {
    title: "Simulated",
    detail: "Try it out",
    needsTask: true,
    node: el(
      ".fields",
      field("Who does the task", player, "Either way the EEG is simulated, and marked as such."),
      field("Speed", speed),
    ),
    request() {
      const plays = player.value === "simulation";
      return { eeg: { simulated: { ...otherSettings, plays, speed: plays ? Number(speed.value) : 1 } } };
    },
    accepts: (eeg) => eeg?.simulated,
    load({ eeg }) {
      otherSettings = eeg.simulated;
      player.choose(eeg.simulated.plays === false ? "me" : "simulation");
      speed.choose(eeg.simulated.speed ?? 1);
      arrange();
    },
  };
}

const behaviourSource = () => ({
  title: "None",
  detail: "Behaviour alone",
  isPerson: true,
  noEeg: true,
  node: el("p.soft", "The learner and the task’s schedule follow choices and response times. Nothing is decoded."),
  request: () => ({ eeg: null, loop: "behaviour", yoked_to: null }),
  accepts: (eeg) => !eeg,
  load() {},
});

/** `context` has the view's `signal`, `participant()` for the typed code, and `useModel(id)`. */
export const makeSources = (context) =>
  [amplifierSource, recordingSource, simulatedSource, behaviourSource].map((make) => make(context));
