// Markers and EEG into a session, over its ingest websocket. It follows the same rules as the Python sender.

const FIRST_PINGS = 8;
const PING_MS = 500;
const SILENCE = 15; // seconds without a pong, after which the connection counts as dead
const KEEP = 5; // seconds for which acknowledged data is kept, since a service that crashes forgets its last second
const SLEW = 500e-6;
const STEP = 0.05;

/** The page's clock in seconds. Frame and event times are on it, once divided by 1000. */
export const now = () => performance.now() / 1000;

/** Trusts the quickest of the recent round trips, and eases in each better estimate. */
class ClockOffset {
  offset = 0;
  uncertainty = Infinity;
  #trips = [];
  #inUse = null;

  add(sent, answered, received) {
    const trip = { uncertainty: (received - sent) / 2, offset: answered - (sent + received) / 2 };
    if (Math.abs(trip.offset - this.offset) > trip.uncertainty + this.uncertainty + STEP) {
      this.#trips = [];
      this.#inUse = null;
    }
    this.#trips = [...this.#trips.slice(-63), trip];
    Object.assign(this, this.#trips.reduce((best, other) => (other.uncertainty < best.uncertainty ? other : best)));
  }

  convert(stamp) {
    if (!this.#inUse) return stamp + this.offset;
    const { since, offset } = this.#inUse;
    const room = SLEW * Math.max(stamp - since, 0);
    return stamp + offset + Math.max(-room, Math.min(room, this.offset - offset));
  }

  advance(stamp) {
    const converted = this.convert(stamp);
    this.#inUse = { since: stamp, offset: converted - stamp };
    return converted;
  }
}

export class Sender {
  clock = new ClockOffset();
  #stop = new AbortController();
  #prefix = crypto.getRandomValues(new Uint32Array(3)).join("-");
  #parcels = []; // oldest first: the acknowledged, then those in flight, then the waiting
  #acknowledged = 0;
  #sent = 0;
  #bytes = 0;
  #markers = 0;
  #given = 0;
  #base = null;
  #socket = null;
  #ping = null;
  #pongs = 0;
  #flushes = [];
  #failure = null;

  /** `onError` hears of each message that the service refuses. In an outage, up to `limit` bytes are kept. */
  constructor(session, { onError = console.error, limit = 256 << 20 } = {}) {
    Object.assign(this, { onError, limit });
    this.opened = new Promise((resolve, reject) => {
      const attach = (socket) => {
        socket.onmessage = ({ data }) => this.#receive(socket, JSON.parse(data), resolve);
        socket.onclose = () => (this.#socket = this.#ping = null);
      };
      const timer = setInterval(() => this.#sendPing(), PING_MS);
      session.client
        .keepOpen(() => `${session.path}/ingest`, attach, { signal: this.#stop.signal })
        .then(() => new Error("The sender is closed."), (error) => error)
        .then((error) => {
          clearInterval(timer);
          this.#failure = error;
          for (const waiter of [{ reject }, ...this.#flushes]) waiter.reject(error);
        });
    });
  }

  get connected() {
    return this.#socket !== null && this.#pongs >= FIRST_PINGS;
  }

  /** Send a label, or fields such as `{event: "feedback", reward: 1}`. `stamp` is in seconds of `now()`. */
  mark(marker, stamp = now()) {
    this.#add({ marker: structuredClone(marker), key: `${this.#prefix}-${this.#markers++}`, stamps: [stamp], samples: 0, size: 500 });
  }

  /** Send microvolts, one array of channels for each sample, with one stamp for each sample. */
  push(samples, stamps) {
    if (samples.length !== stamps.length) throw new Error(`Expected ${samples.length} stamps, but got ${stamps.length}.`);
    if (!samples.length) return;
    const values = Float32Array.from(samples.flatMap((sample) => [...sample]));
    this.#add({ values, stamps: [...stamps], samples: samples.length, size: values.byteLength + 8 * stamps.length });
  }

  /** Resolves once the service has acknowledged everything, however long an outage lasts. */
  async flush() {
    if (!this.#bytes) return;
    if (this.#failure) throw this.#failure;
    const last = this.#parcels.at(-1);
    this.#sendPing();
    await new Promise((resolve, reject) => this.#flushes.push({ last, resolve, reject }));
  }

  async close() {
    await this.flush();
    this.#stop.abort();
  }

  #add(parcel) {
    if (this.#failure) throw this.#failure;
    if (!parcel.stamps.every(Number.isFinite)) throw new Error("Stamps must be finite numbers of seconds.");
    if (this.#bytes > this.limit) throw new Error("The service has been away too long: no more data can be kept.");
    this.#parcels.push({ ...parcel, first: this.#given });
    this.#given += parcel.samples;
    this.#bytes += parcel.size;
    this.#write();
  }

  #receive(socket, message, opened) {
    if (message.type === "error") return this.onError(new Error(message.detail));
    if (message.type === "ready") {
      this.#rewind(message.samples);
      this.#socket = socket;
      this.#pongs = 0;
    } else if (message.type === "pong") {
      this.clock.add(message.sent, message.now, now());
      this.#pongs++;
      this.#acknowledge(this.#ping.covers);
      this.#ping = null;
    }
    this.#write();
    if (this.connected) opened(this);
    if (!this.connected || this.#flushes.length) this.#sendPing();
  }

  #rewind(held) {
    const unsent = this.#parcels[this.#sent]?.first ?? this.#given;
    const oldest = this.#parcels[0]?.first ?? this.#given;
    if (this.#base === null || held > this.#base + unsent) this.#base = held - unsent;
    else if (held < this.#base + oldest) this.#base = held - oldest;
    this.#acknowledged = this.#sent = 0;
    this.#bytes = this.#parcels.reduce((sum, parcel) => sum + parcel.size, 0);
  }

  #acknowledge(covers) {
    for (; this.#acknowledged < covers; this.#acknowledged++) {
      const parcel = this.#parcels[this.#acknowledged];
      parcel.acknowledged = now();
      this.#bytes -= parcel.size;
    }
    let old = 0;
    while (old < this.#acknowledged && this.#parcels[old].acknowledged < now() - KEEP) old++;
    this.#parcels.splice(0, old);
    this.#acknowledged -= old;
    this.#sent -= old;
    while (this.#flushes[0]?.last.acknowledged) this.#flushes.shift().resolve();
  }

  #sendPing() {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    if (!this.#ping) {
      this.#ping = { sent: now(), covers: this.#sent };
      this.#socket.send(JSON.stringify({ type: "ping", sent: this.#ping.sent }));
    } else if (now() - this.#ping.sent > SILENCE) this.#socket.close();
  }

  #write() {
    while (this.connected && this.#socket.readyState === WebSocket.OPEN && this.#sent < this.#parcels.length) {
      this.#socket.send(this.#encode(this.#parcels[this.#sent++]));
    }
  }

  #encode({ marker, key, first, stamps, values }) {
    if (!values) return JSON.stringify({ type: "marker", marker, key, stamp: this.clock.convert(stamps[0]) });
    const buffer = new ArrayBuffer(8 + 8 * stamps.length + values.byteLength);
    new DataView(buffer).setBigUint64(0, BigInt(this.#base + first), true);
    new Float64Array(buffer, 8, stamps.length).set(stamps.map((stamp) => this.clock.advance(stamp)));
    new Float32Array(buffer, 8 + 8 * stamps.length).set(values);
    return buffer;
  }
}
