// Everything that the page knows of one session, kept up to date.

import { client } from "../../access.js";
import { isLive } from "../../rewp.js";
import { poll } from "../common/widgets.js";

const REDRAW_MS = 100;

export class SessionStore {
  state = null;
  trials = [];
  log = [];
  knowledge = null;
  rejected = 0;
  rewards = new Set();
  /** The stored model in use, if the service still has it. */
  model = null;
  /** The errors that no later message has taken back, by the first word of their code. */
  faults = new Map();
  /** Known only while the traces are watched. */
  poorChannels = [];
  online = true;
  missing = false;
  #modelId = null;
  #lastTrialAt = performance.now();
  #low = Infinity;
  #high = -Infinity;
  #seq = 0;
  #past = null;
  #asked = 0;
  #subscribed = false;
  #timer = null;
  #polling = null;
  #deleting = false;

  constructor(id, signal, onChange) {
    Object.assign(this, { session: client.session(id), signal, onChange });
    poll(() => this.missing || this.#deleting || (this.#polling = this.refresh()), 700, signal);
  }

  get live() {
    return isLive(this.state);
  }

  /** Whether the events from before the page opened are all here. Until then, old news would look current. */
  get caughtUp() {
    return this.#past !== null && this.#seq >= this.#past;
  }

  get weak() {
    return this.state.decoder?.weak ?? this.trials.at(-1)?.weak ?? true;
  }

  get modelHasSeenThis() {
    const { parent, request } = this.state;
    return Boolean(this.model?.sources?.some((id) => id === parent || id === request.eeg?.recording));
  }

  /** Seconds since a trial last arrived. */
  get quiet() {
    return (performance.now() - this.#lastTrialAt) / 1000;
  }

  /** A marker map edited after the session ended, for calibrating and decoding again. It outlasts a reload. */
  get draftMap() {
    return JSON.parse(sessionStorage.getItem(`rewp.map.${this.session.id}`));
  }

  set draftMap(markerMap) {
    sessionStorage.setItem(`rewp.map.${this.session.id}`, JSON.stringify(markerMap));
  }

  get markerMap() {
    return this.draftMap ?? this.state.request.marker_map;
  }

  /** The span of the rewards, in which magnitudes are measured. */
  get range() {
    return this.#high > this.#low ? this.#high - this.#low : 1;
  }

  /** Whether the feedback really was the better one; null if it carried no reward. */
  won({ reward, learner }) {
    if (reward === null) return null;
    if (this.rewards.size > 2) return (learner?.rpe ?? reward - (this.#low + this.#high) / 2) > 0;
    return this.rewards.size === 2 ? reward === this.#high : reward > 0;
  }

  async refresh() {
    const asked = ++this.#asked;
    try {
      const state = await this.session.state();
      if (asked !== this.#asked) return; // a later question may have been answered already
      this.state = state;
      this.online = true;
      this.#past ??= state.seq;
      if (isLive(state) || state.seq > this.#seq) this.#subscribe();
      if (state.request.model !== this.#modelId) {
        this.model = (await client.get("/models")).find(({ id }) => id === state.request.model) ?? null;
        this.#modelId = state.request.model;
      }
    } catch (error) {
      if (error.status === 404 || error.status === 422) this.missing = true;
      else this.online = false;
    }
    this.changed();
  }

  /** The polling stops first, or it would ask for a session that is gone. */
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

  dismiss(topic) {
    this.faults.delete(topic);
    this.changed();
  }

  /** Ask for a redraw. However many events arrive, there are at most ten a second. */
  changed() {
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      if (!this.signal.aborted) this.onChange();
    }, REDRAW_MS);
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
    if (event.type === "knowledge") this.knowledge = event.knowledge;
    if (event.type === "status") this.#note(event);
    if (event.type === "trial") {
      // A rejection can overtake earlier trials that still wait for their EEG.
      this.trials.splice(this.trials.findLastIndex(({ trial }) => trial < event.trial) + 1, 0, event);
      this.rejected += event.status === "rejected";
      this.#lastTrialAt = performance.now();
      if (event.reward !== null) {
        this.rewards.add(event.reward);
        this.#low = Math.min(this.#low, event.reward);
        this.#high = Math.max(this.#high, event.reward);
      }
    }
    this.changed();
  }

  #note(event) {
    const topic = event.code.split("_")[0];
    this.log.push({ ...event, afterTrial: this.trials.length });
    if (event.seq > this.state.seq && event.level === "error") this.refresh(); // a loss must not wait for the next poll
    if (["ended", "continued"].includes(event.code)) this.faults.clear();
    else if (event.level === "error") this.faults.set(topic, event);
    else if (event.level === "info") this.faults.delete(topic);
  }
}
