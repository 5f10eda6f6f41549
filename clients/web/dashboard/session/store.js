// The page's copy of one session. Its state is polled, and its events arrive over a websocket.

import { isLive } from "../../rewp.js";
import { client } from "../access.js";
import { poll } from "../common/widgets.js";

const POLL_MS = 700;
const REDRAW_MS = 100;

/** The probability that the feedback was better than expected, from the evidence alone, so at even prior odds. */
export function probabilityBetter({ valence }) {
  if (!valence) return null;
  // Events from the first release have no evidence.
  return typeof valence.evidence === "number" ? 1 / (1 + Math.exp(-valence.evidence)) : valence.p_positive;
}

/** Whether a trial was left out only because the session was paused, which is no fault. */
export const wasPaused = ({ reason }) => reason === "the session was paused";

export class SessionStore {
  state = null;
  /** The trial events in the order of their numbers, each with its outcome if that came later. */
  trials = [];
  /** Rises whenever `trials` changes. */
  revision = 0;
  /** How many trials were rejected for a fault, and how many fell into a pause. */
  rejected = 0;
  paused = 0;
  /** The names of the user's own columns, in the order in which they first came. */
  columns = new Set();
  /** The status events, each with `afterTrial`, the number of trials before it. */
  log = [];
  /** The steering events of a task that the EEG steers. */
  steering = [];
  knowledge = null;
  /** The stored model in use, if the service still has it. */
  model = null;
  online = true;
  missing = false;
  #rewards = new Set();
  #lowestReward = Infinity;
  #highestReward = -Infinity;
  #modelId = null;
  #seq = 0;
  #seqAtOpening = null;
  #requestCount = 0;
  #subscribed = false;
  #redrawing = false;
  #polling = null;
  #deleting = false;

  /** `onChange` is called after each change, until `signal` aborts. */
  constructor(id, signal, onChange) {
    this.session = client.session(id);
    this.signal = signal;
    this.onChange = onChange;
    poll(() => this.#poll(), POLL_MS, signal);
  }

  get live() {
    return isLive(this.state);
  }

  get hasEeg() {
    return this.state.channels.length > 0;
  }

  /**
   * Whether all events from before the page opened have arrived. Until then, an old trial would look like the latest.
   */
  get caughtUp() {
    return this.#seqAtOpening !== null && this.#seq >= this.#seqAtOpening;
  }

  get weak() {
    return this.state.decoder?.weak ?? this.trials.at(-1)?.weak ?? true;
  }

  /** Whether the model was calibrated on the EEG that this session replays, which flatters it. */
  get modelHasSeenThis() {
    const { parent, request } = this.state;
    return Boolean(this.model?.sources.some((id) => id === parent || id === request.eeg?.recording));
  }

  /** The span of the rewards, which is the unit of magnitudes. */
  get rewardRange() {
    return this.#rewards.size > 1 ? this.#highestReward - this.#lowestReward : 1;
  }

  /** Whether a trial's feedback really was the better one, or null if its markers do not say. */
  won({ reward, learner, labels }) {
    const labelled = labels?.valence ?? labels?.rpe;
    if (labelled) return labelled > 0;
    if (reward === null) return null;
    if (this.#rewards.size > 2) return (learner?.rpe ?? reward - (this.#lowestReward + this.#highestReward) / 2) > 0;
    return this.#rewards.size === 2 ? reward === this.#highestReward : reward > 0;
  }

  /** Fetch the state now, as after an action that changed it. */
  async refresh() {
    const request = ++this.#requestCount;
    try {
      const state = await this.session.state();
      if (request !== this.#requestCount) return; // a later request may have been answered already
      this.state = state;
      this.online = true;
      this.#seqAtOpening ??= state.seq;
      if (isLive(state) || state.seq > this.#seq) this.#subscribe();
      if (state.request.model !== this.#modelId) await this.#fetchModel(state.request.model);
    } catch (error) {
      if (error.status === 404 || error.status === 422) this.missing = true;
      else this.online = false;
    }
    this.changed();
  }

  /** Delete the session. Polling stops first, or it would ask for a session that is gone. */
  async delete() {
    this.#deleting = true;
    try {
      await this.#polling;
      await this.session.delete();
    } catch (error) {
      this.#deleting = false;
      throw error;
    }
  }

  /** Ask for a redraw. However many events arrive, there are at most ten a second. */
  changed() {
    if (this.#redrawing) return;
    this.#redrawing = true;
    setTimeout(() => {
      this.#redrawing = false;
      if (!this.signal.aborted) this.onChange();
    }, REDRAW_MS);
  }

  async #poll() {
    if (this.missing || this.#deleting) return;
    this.#polling = this.refresh();
    await this.#polling;
  }

  async #fetchModel(id) {
    try {
      this.model = id && (await client.get(`/models/${id}`));
    } catch (error) {
      if (error.status !== 404) throw error;
      this.model = null;
    }
    this.#modelId = id;
  }

  async #subscribe() {
    if (this.#subscribed) return;
    this.#subscribed = true;
    // Whatever makes this fail also shows in the next refresh.
    await this.session
      .subscribe((event) => this.#receive(event), { after: this.#seq, signal: this.signal })
      .catch(() => {});
    this.#subscribed = false;
  }

  #receive(event) {
    this.#seq = event.seq;
    if (event.type === "trial") this.#addTrial(event);
    if (event.type === "outcome") this.#addOutcome(event);
    if (event.type === "knowledge") this.knowledge = event.knowledge;
    if (event.type === "steering") this.steering.push(event);
    if (event.type === "status") {
      this.log.push({ ...event, afterTrial: this.trials.length });
      // A pause or a lost stream must not wait for the next poll. Warnings can be many, and change the state little.
      if (event.seq > this.state.seq && event.level !== "warning") this.refresh();
    }
    this.changed();
  }

  #addTrial(event) {
    // A rejection can overtake earlier trials that still wait for their EEG.
    this.trials.splice(this.trials.findLastIndex(({ trial }) => trial < event.trial) + 1, 0, event);
    if (wasPaused(event)) this.paused++;
    else if (event.status === "rejected") this.rejected++;
    this.#takeNoteOf(event);
  }

  #addOutcome({ trial: number, reward, labels, metadata, learner }) {
    const trial = this.trials.findLast((each) => each.trial === number);
    if (trial) this.#takeNoteOf(Object.assign(trial, { reward, labels, metadata, learner }));
  }

  #takeNoteOf({ reward, metadata }) {
    this.revision++;
    for (const name of Object.keys(metadata ?? {})) this.columns.add(name);
    if (reward === null) return;
    this.#rewards.add(reward);
    this.#lowestReward = Math.min(this.#lowestReward, reward);
    this.#highestReward = Math.max(this.#highestReward, reward);
  }
}
