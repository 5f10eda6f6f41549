// Runs a task against its session: fetches each trial, sends the markers, and makes the participant wait whenever a
// trial could not be recorded.

import { sleep } from "../rewp.js";
import { now } from "../sender.js";

/** The participant is told to wait only once the service has been silent for this long. */
const PATIENCE_MS = 1500;
const RECHECK_MS = 100;
const TOO_SLOW_SECONDS = 1;
const PAUSED = ["Paused", "The experimenter will go on in a moment."];
const ENDED = ["The session has ended", "Please wait for the experimenter."];
const INTERRUPTED = ["One moment, please", "The recording is interrupted. Please call the experimenter."];

const ALREADY_OVER = "The task of this session is already over. To go on, start a new session for this participant.";

/** The message to show while no trial may start, or null if one may. */
function reasonToWait({ state, listening }) {
  if (state?.status === "paused") return PAUSED;
  if (state?.status === "stopped") return ENDED;
  const recording = state?.status === "running" && ["flowing", "none"].includes(state.health.stream);
  return recording && listening ? null : INTERRUPTED;
}

export class TaskController {
  #trialCount = 0;

  constructor(connection, stage) {
    this.connection = connection;
    this.stage = stage;
  }

  /**
   * Resolve once the promise `work` has settled and the session can record a trial.
   * Resolves to true if the participant had to wait, so that the screen has changed.
   */
  async ready(work) {
    for (let waited = false; ; waited = true) {
      // The session may have been paused or stopped while "Ready?" was on the screen, so it is asked each time.
      let answered = false;
      const answers = Promise.allSettled([work, this.connection.refresh()]).then(() => (answered = true));
      await Promise.race([answers, sleep(PATIENCE_MS)]);
      const reason = () => reasonToWait(this.connection) ?? (answered ? null : INTERRUPTED);
      if (!reason()) return waited;
      for (let shown = null, lines; (lines = reason()); shown = lines) {
        if (lines !== shown) await this.stage.say("hold", lines);
        await sleep(RECHECK_MS);
      }
      await this.rest(["Ready?"]);
    }
  }

  /** Show lines of text until the participant presses the space bar. `options` are those of `Stage.say`. */
  async rest(lines, options) {
    const onset = await this.stage.say("rest", [...lines, "Press the space bar to go on."], options);
    await this.stage.key([" "], onset);
  }

  /**
   * Run the session's schedule, and resolve to its last answer, the one with `stop`.
   *
   * `fixation(at)` shows the screen between trials from the time `at`, and resolves to the time at which it ends.
   * `interlude(item, previous)` may show a break before a trial, and resolves to whether it did.
   * `trial(item, at)` runs one trial, and resolves to the result of `feedback` or of `tooSlow`.
   */
  async runTrials({ fixation, interlude, trial }) {
    await this.ready();
    let previous = null;
    let afterTrial = null;
    let at = 0;
    for (;;) {
      // The answer takes the last trial into account, and arrives while its feedback is still on the screen.
      const asking = this.connection.next(afterTrial);
      asking.catch(() => {}); // it is awaited below
      at = await fixation(at);
      let interrupted = await this.ready(asking);
      const item = await asking;
      if (item.stop && !previous && !item.decision && !item.message) throw new Error(ALREADY_OVER);
      if (item.stop) return item;
      if (item.new_block && item.block !== previous?.block) this.connection.mark({ event: "block" }, now());
      interrupted = (await interlude(item, previous)) || interrupted;
      while (interrupted) {
        at = await fixation(0);
        interrupted = await this.ready();
      }
      this.#trialCount++;
      const { ends, counts } = await trial(item, at);
      previous = item;
      afterTrial = item.after_trial + (counts ? 1 : 0);
      at = ends;
    }
  }

  /** Send a marker of the present trial, with that trial's id. */
  mark(fields, stamp) {
    this.connection.mark({ ...fields, id: `${this.connection.page}-${this.#trialCount}` }, stamp);
  }

  /** Show the options from the time `at`, and resolve to the one chosen within `limit` seconds, or else to null. */
  async choose({ stimulus, options }, keys, draw, { at, limit }) {
    const label = [stimulus, options.join(", ")].filter(Boolean).join(": ");
    const onset = await this.stage.show("choose", draw, { at, label });
    this.mark({ event: "trial", stimulus, options }, onset);
    const press = await this.stage.key(keys.slice(0, options.length), onset, onset + limit);
    if (!press) return null;
    const choice = options[press.index];
    this.mark({ event: "choice", choice, rt: press.stamp - onset }, press.stamp);
    return choice;
  }

  /** Cancel a trial that got no answer in time, and tell the participant so. */
  async tooSlow() {
    this.mark({ event: "cancel" });
    const onset = await this.stage.say("late", ["Too slow"]);
    return { ends: onset + TOO_SLOW_SECONDS, counts: false };
  }

  /**
   * Show the feedback from the time `at` and mark it with `fields`. If that could not be recorded, cancel the trial.
   */
  async feedback(fields, draw, { at, seconds, label = fields.reward > 0 ? "win" : "loss" }) {
    await this.stage.frameBefore(at - this.stage.period);
    if (!this.connection.listening) {
      this.mark({ event: "cancel" });
      return { ends: 0, counts: false };
    }
    const onset = await this.stage.show("feedback", draw, { at, label });
    this.mark({ event: "feedback", ...fields }, onset);
    return { ends: onset + seconds, counts: true };
  }

  /** Show the task's last words, and note in the session's log that it is over. */
  async finish(title, lines) {
    await this.connection.close();
    await this.stage.say("done", lines);
    // A note that cannot be saved is no reason to alarm the participant.
    await this.connection.session.note(`The participant has finished “${title}”.`).catch(() => {});
  }
}
