// A task page's connection to its session: the markers that it sends, the session's state, and the lease by which
// only one page at a time runs the task.

import { sleep } from "../rewp.js";

const POLL_MS = 500;

export class TaskConnection {
  /** Names this page in its lease and in the ids of its trials. */
  page = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  /** The session's latest state, or null while the service does not answer. */
  state = null;
  #sender = null;
  #holdsLease = false;
  #failure = null;
  #reject;
  #closed = false;

  constructor(session) {
    this.session = session;
    /** Rejects when the task cannot go on, as when the session is deleted or another page takes it over. */
    this.failed = new Promise((_, reject) => (this.#reject = reject));
    // Connecting at once delivers the markers that were left over when this page was last closed or reloaded.
    const options = { storage: localStorage, onError: (error) => this.#fail(error) };
    session.sender(options).then((sender) => (this.#sender = sender), options.onError);
  }

  /** Whether a marker that is sent now would reach the session. */
  get listening() {
    return Boolean(this.#sender?.connected);
  }

  /** Resolve to the session's state once the service answers, and keep `state` up to date from then on. */
  async open() {
    while (!(await this.refresh())) await sleep(POLL_MS);
    this.#poll();
    return this.state;
  }

  /** Take the lease. Resolves to false if another page holds it, unless `takeOver` is set. */
  async acquire(takeOver) {
    try {
      this.state = await this.session.hold(this.page, { takeOver });
      this.#holdsLease = true;
    } catch (error) {
      if (error.status !== 409) throw error;
    }
    return this.#holdsLease;
  }

  /** Fetch the session's state, which also renews the lease. */
  async refresh() {
    this.#check();
    try {
      this.state = await (this.#holdsLease ? this.session.hold(this.page) : this.session.state());
    } catch (error) {
      this.state = null;
      if (error.status >= 400 && error.status < 500) this.#fail(error);
    }
    return this.state;
  }

  mark(marker, stamp) {
    this.#check();
    this.#sender.mark(marker, stamp);
  }

  /** Resolve to the next item of the schedule, once the session runs and has every marker so far. */
  async next(afterTrial) {
    for (;;) {
      this.#check();
      await this.#sender.flush();
      try {
        return await this.session.next(afterTrial, { page: this.page });
      } catch (error) {
        if (error.status !== 0 && error.status !== 409) throw error;
        await sleep(POLL_MS);
      }
    }
  }

  /** Deliver the last markers, and let the lease run out. */
  async close() {
    await this.#sender.flush();
    this.#closed = true;
    await this.#sender.close();
  }

  async #poll() {
    while (!this.#closed && !this.#failure) await Promise.all([this.refresh(), sleep(POLL_MS)]);
  }

  #fail(error) {
    if (this.#closed) return;
    this.#failure ??= error;
    this.#reject(error);
  }

  #check() {
    if (this.#failure) throw this.#failure;
  }
}
