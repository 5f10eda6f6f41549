// Sends markers and EEG to a session over its ingest websocket, in order and exactly once, through outages.
// It follows the same rules as the Python sender, and docs/api.md describes the messages.

/** Round trips that are timed on each connection before anything is sent, so that the first stamps are right. */
const FIRST_PINGS = 8;
const PING_MS = 500;
/** A connection that has not answered a ping for this long counts as dead. */
const SILENCE_SECONDS = 15;
/** Acknowledged data is kept for this long, since a service that crashes forgets its last second. */
const KEEP_SECONDS = 5;
/** The fastest that the clock offset in use may change, in seconds per second. Crystals drift at a tenth of this. */
const MAX_SLEW = 500e-6;
/** An offset that changes by more seconds than this means that a clock was reset or suspended. */
const CLOCK_STEP = 0.05;
const RECENT_TRIPS = 64;
/** Roughly the memory that one queued marker takes. */
const MARKER_BYTES = 500;

/** The page's clock in seconds. The times of frames and key presses are on it, once divided by 1000. */
export const now = () => performance.now() / 1000;

/** Estimates the service's clock minus the page's from the quickest recent round trip (Cristian's algorithm). */
class ClockOffset {
  offset = 0;
  /** The largest error that `offset` can have: half the round trip that it rests on, in seconds. */
  uncertainty = Infinity;
  #trips = [];
  #inUse = null;

  /** Add a round trip. `answered` is on the service's clock, and the other two times are on the page's. */
  add(sent, answered, received) {
    const trip = { uncertainty: (received - sent) / 2, offset: answered - (sent + received) / 2 };
    if (Math.abs(trip.offset - this.offset) > trip.uncertainty + this.uncertainty + CLOCK_STEP) {
      this.#trips = [];
      this.#inUse = null;
    }
    this.#trips = [...this.#trips, trip].slice(-RECENT_TRIPS);
    const quickest = this.#trips.reduce((best, other) => (other.uncertainty < best.uncertainty ? other : best));
    this.offset = quickest.offset;
    this.uncertainty = quickest.uncertainty;
  }

  /** Convert a stamp to the service's clock. A new estimate is eased in, so that EEG samples keep their spacing. */
  convert(stamp) {
    if (!this.#inUse) return stamp + this.offset;
    const { since, offset } = this.#inUse;
    const largestChange = MAX_SLEW * Math.max(stamp - since, 0);
    return stamp + offset + Math.max(-largestChange, Math.min(largestChange, this.offset - offset));
  }

  /** Convert the stamp of the next EEG sample, and ease later conversions in from there. */
  advance(stamp) {
    const converted = this.convert(stamp);
    this.#inUse = { since: stamp, offset: converted - stamp };
    return converted;
  }
}

/** Keeps queued markers in the browser's storage, so that a page which is reloaded can still deliver them. */
class MarkerBackup {
  constructor(storage, sessionId) {
    this.storage = storage;
    this.prefix = `rewp.marker.${sessionId}.`;
  }

  save = (message) => this.storage?.setItem(this.prefix + message.key, JSON.stringify(message));
  remove = (key) => this.storage?.removeItem(this.prefix + key);

  /** The saved ingest messages, oldest first. */
  load() {
    const saved = Object.entries(this.storage ?? {}).filter(([name]) => name.startsWith(this.prefix));
    return saved.map(([, text]) => JSON.parse(text)).sort((a, b) => a.stamp - b.stamp);
  }
}

export class Sender {
  clock = new ClockOffset();
  #stop = new AbortController();
  #keyPrefix = crypto.getRandomValues(new Uint32Array(3)).join("-");
  #markerCount = 0;
  #sampleCount = 0;
  /** Markers and chunks of EEG, oldest first: the acknowledged ones, then those in flight, then those unsent. */
  #queue = [];
  #acknowledgedCount = 0;
  #sentCount = 0;
  #unacknowledgedBytes = 0;
  /** The session's index of this sender's first sample. */
  #firstIndex = null;
  #socket = null;
  #ping = null;
  #pongCount = 0;
  #flushes = [];
  #failure = null;
  #backup;

  /**
   * `onError` is called for each message that the service refuses. In an outage, up to `limit` bytes are kept.
   * With a `storage` such as `localStorage`, markers that an earlier page could not deliver are sent first.
   */
  constructor(session, { onError = console.error, limit = 256 << 20, storage = null } = {}) {
    this.onError = onError;
    this.limit = limit;
    this.#backup = new MarkerBackup(storage, session.id);
    for (const message of this.#backup.load()) this.#enqueue({ message, size: MARKER_BYTES });
    /** Resolves to this sender once it is connected and knows the service's clock. */
    this.opened = new Promise((resolve, reject) => this.#stayConnected(session, resolve, reject));
  }

  get connected() {
    return this.#socket !== null && this.#pongCount >= FIRST_PINGS;
  }

  /** Send a label, or fields such as `{event: "feedback", reward: 1}`. `stamp` is in seconds of `now()`. */
  mark(marker, stamp = now()) {
    this.#check([stamp]);
    // The service counts a key once, however often it is sent.
    const key = `${this.#keyPrefix}-${this.#markerCount++}`;
    const message = { type: "marker", marker: structuredClone(marker), key, stamp: this.clock.convert(stamp) };
    this.#enqueue({ message, stamps: [stamp], size: MARKER_BYTES });
    this.#backup.save(message);
  }

  /** Send microvolts, as one array of channels for each sample, with one stamp for each sample. */
  push(samples, stamps) {
    if (samples.length !== stamps.length)
      throw new Error(`Expected ${samples.length} stamps, but got ${stamps.length}.`);
    if (!samples.length) return;
    this.#check(stamps);
    const values = Float32Array.from(samples.flatMap((sample) => [...sample]));
    this.#enqueue({ values, stamps: [...stamps], size: values.byteLength + 8 * stamps.length });
    this.#sampleCount += samples.length;
  }

  /** Resolve once the service has acknowledged everything, however long an outage lasts. */
  async flush() {
    if (!this.#unacknowledgedBytes) return;
    if (this.#failure) throw this.#failure;
    const last = this.#queue.at(-1);
    this.#sendPing();
    await new Promise((resolve, reject) => this.#flushes.push({ last, resolve, reject }));
  }

  /** Deliver what is left, then close the connection. */
  async close() {
    await this.flush();
    this.#drop(this.#acknowledgedCount);
    this.#stop.abort();
  }

  async #stayConnected(session, onOpen, onFailure) {
    const attach = (socket) => {
      socket.onmessage = ({ data }) => {
        this.#receive(socket, JSON.parse(data));
        if (this.connected) onOpen(this);
      };
      socket.onclose = () => {
        this.#socket = null;
        this.#ping = null;
      };
    };
    const timer = setInterval(() => this.#sendPing(), PING_MS);
    try {
      await session.client.keepOpen(() => `${session.path}/ingest`, attach, { signal: this.#stop.signal });
      this.#failure = new Error("The sender is closed.");
    } catch (error) {
      this.#failure = error;
      if (error.status === 404) this.#drop(this.#queue.length); // nothing of a deleted session stays in storage
    }
    clearInterval(timer);
    onFailure(this.#failure);
    for (const { reject } of this.#flushes) reject(this.#failure);
  }

  #check(stamps) {
    if (this.#failure) throw this.#failure;
    if (!stamps.every(Number.isFinite)) throw new Error("Stamps must be finite numbers of seconds.");
    if (this.#unacknowledgedBytes > this.limit)
      throw new Error("The service has been away too long: no more data can be kept.");
  }

  #enqueue(entry) {
    this.#queue.push({ ...entry, samplesBefore: this.#sampleCount });
    this.#unacknowledgedBytes += entry.size;
    this.#write();
  }

  #receive(socket, message) {
    if (message.type === "error") return this.onError(new Error(message.detail));
    if (message.type === "ready") {
      this.#rewind(message.samples);
      this.#socket = socket;
      this.#pongCount = 0;
    } else if (message.type === "pong") {
      this.clock.add(message.sent, message.now, now());
      this.#pongCount++;
      this.#acknowledge(this.#ping.sentCount);
      this.#ping = null;
    }
    this.#write();
    if (!this.connected || this.#flushes.length) this.#sendPing();
  }

  /** Prepare to send the whole queue again to a session that holds `held` samples. It skips what it already has. */
  #rewind(held) {
    const firstUnsent = this.#queue[this.#sentCount]?.samplesBefore ?? this.#sampleCount;
    const firstKept = this.#queue[0]?.samplesBefore ?? this.#sampleCount;
    if (this.#firstIndex === null || held > this.#firstIndex + firstUnsent) this.#firstIndex = held - firstUnsent;
    else if (held < this.#firstIndex + firstKept) this.#firstIndex = held - firstKept;
    this.#acknowledgedCount = 0;
    this.#sentCount = 0;
    this.#unacknowledgedBytes = this.#queue.reduce((sum, entry) => sum + entry.size, 0);
  }

  /** A pong acknowledges the `count` entries that were sent before its ping. */
  #acknowledge(count) {
    for (const entry of this.#queue.slice(this.#acknowledgedCount, count)) {
      entry.acknowledgedAt = now();
      this.#unacknowledgedBytes -= entry.size;
    }
    this.#acknowledgedCount = count;
    let expired = 0;
    while (expired < count && this.#queue[expired].acknowledgedAt < now() - KEEP_SECONDS) expired++;
    this.#drop(expired);
    while (this.#flushes[0]?.last.acknowledgedAt) this.#flushes.shift().resolve();
  }

  /** Forget the oldest `count` entries. */
  #drop(count) {
    for (const { message } of this.#queue.splice(0, count)) if (message) this.#backup.remove(message.key);
    this.#acknowledgedCount -= count;
    this.#sentCount -= count;
  }

  #sendPing() {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    if (!this.#ping) {
      this.#ping = { sent: now(), sentCount: this.#sentCount };
      this.#socket.send(JSON.stringify({ type: "ping", sent: this.#ping.sent }));
    } else if (now() - this.#ping.sent > SILENCE_SECONDS) this.#socket.close();
  }

  #write() {
    while (this.connected && this.#socket.readyState === WebSocket.OPEN && this.#sentCount < this.#queue.length) {
      const entry = this.#queue[this.#sentCount++];
      this.#socket.send(entry.message ? this.#encodeMarker(entry) : this.#encodeEeg(entry));
    }
  }

  /** A marker from storage has no stamp on this page's clock, so it keeps the one that it was saved with. */
  #encodeMarker({ message, stamps }) {
    return JSON.stringify({ ...message, stamp: stamps ? this.clock.convert(stamps[0]) : message.stamp });
  }

  /** The index of the first sample (uint64), then the stamps (float64), then the values (float32). */
  #encodeEeg({ samplesBefore, stamps, values }) {
    const buffer = new ArrayBuffer(8 + 8 * stamps.length + values.byteLength);
    new DataView(buffer).setBigUint64(0, BigInt(this.#firstIndex + samplesBefore), true);
    new Float64Array(buffer, 8, stamps.length).set(stamps.map((stamp) => this.clock.advance(stamp)));
    new Float32Array(buffer, 8 + 8 * stamps.length).set(values);
    return buffer;
  }
}
