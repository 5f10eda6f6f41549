// Between a task and its session: fetches the trials, sends the markers, and holds the task while the session cannot listen.

import { sleep } from "../rewp.js";
import { now } from "../sender.js";

const PATIENCE_MS = 1500;
const HOLDS = {
  paused: ["Paused", "The experimenter will go on in a moment."],
  stopped: ["The session has ended", "Please wait for the experimenter."],
  away: ["One moment, please", "The recording is interrupted. Please call the experimenter."],
};
const SPACE = "Press the space bar to go on.";

export class TaskController {
  #status;
  #sender;
  #refusal = null;

  constructor(session, stage, state) {
    Object.assign(this, { session, stage });
    this.#status = state.status;
    this.#watch();
  }

  async connect() {
    const connecting = this.session.sender({ onError: (error) => (this.#refusal = error) });
    await this.ready(connecting);
    this.#sender = await connecting;
  }

  mark(marker, stamp) {
    if (this.#refusal) throw this.#refusal;
    this.#sender.mark(marker, stamp);
  }

  /** Wait for `work` and for a session that is running. True if the participant had to be told to wait. */
  async ready(work) {
    let [done, told] = [false, null];
    const settled = Promise.resolve(work).finally(() => (done = true));
    await Promise.race([settled, sleep(PATIENCE_MS)]);
    while (!done || this.#status !== "running") {
      if (this.#refusal) throw this.#refusal;
      const hold = HOLDS[this.#status] ?? HOLDS.away;
      if (hold !== told) await this.stage.say("hold", (told = hold));
      await sleep(100);
    }
    await settled;
    if (told) await this.rest(["Ready?"]);
    return Boolean(told);
  }

  async rest(lines, options) {
    await this.stage.key([" "], await this.stage.say("rest", [...lines, SPACE], options));
  }

  /**
   * Run the session's schedule. `fixation(at)` shows the cross and resolves to the time at which it ends.
   * `beginBlock(item, first)` says whether it used the screen. `trial(item, at)` resolves as its last screen appears,
   * to `{ends, answered}`.
   */
  async runTrials({ fixation, beginBlock, trial }) {
    let [block, at] = [null, 0];
    for (let afterTrial = null; ;) {
      // The answer uses the trial just decoded, and arrives while its feedback is still on the screen.
      const asking = this.#ask(afterTrial);
      asking.catch(() => {}); // it is awaited below
      at = await fixation(at);
      let held = await this.ready(asking);
      const item = await asking;
      if (item.stop) return;
      if (item.block !== block) {
        if (item.new_block) this.mark({ event: "block" }, now());
        held = (await beginBlock(item, block === null)) || held;
        held = (await this.ready()) || held;
        block = item.block;
      }
      const { ends, answered } = await trial(item, held ? await fixation(0) : at);
      [at, afterTrial] = [ends, item.after_trial + answered];
    }
  }

  /** Show the options and wait for a key. Resolves to the choice; if time runs out, the trial is cancelled. */
  async choose(item, keys, draw, { at, limit }) {
    const { stimulus, options } = item;
    const onset = await this.stage.show("choose", draw, {
      at,
      label: [stimulus, options.join(", ")].filter(Boolean).join(": "),
    });
    this.mark({ event: "trial", stimulus, options }, onset);
    const press = await this.stage.key(keys.slice(0, options.length), onset, onset + limit);
    this.mark(
      press ? { event: "choice", choice: options[press.index], rt: press.stamp - onset } : { event: "cancel" },
      press?.stamp,
    );
    return press && options[press.index];
  }

  async feedback(reward, draw, at) {
    const onset = await this.stage.show("feedback", draw, { at, label: reward > 0 ? "win" : "loss" });
    this.mark({ event: "feedback", reward }, onset);
    return onset;
  }

  async finish({ title, farewell }) {
    await this.#sender.close();
    await this.stage.say("done", farewell);
    await this.session.note(`The participant has finished “${title}”.`).catch(() => {}); // no reason to alarm them
  }

  async #ask(afterTrial) {
    for (;;) {
      await this.#sender.flush();
      try {
        return await this.session.next(afterTrial);
      } catch (error) {
        if (error.status !== 0 && error.status !== 409) throw error;
        await sleep(500);
      }
    }
  }

  async #watch() {
    while (!this.#refusal) {
      await sleep(500);
      try {
        this.#status = (await this.session.state()).status;
      } catch (error) {
        this.#status = "away";
        if (error.status === 404) this.#refusal = error;
      }
    }
  }
}
