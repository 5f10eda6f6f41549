// The service's client for pages. docs/clients.md describes it.

import { Sender } from "./sender.js";

const RETRY_MS = 500;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Its message is fit to show to a user. `status` is the HTTP status, or 0 if the service did not answer. */
export class ServiceError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export class Client {
  #asking = null;

  /** `askToken`, if given, is awaited for a new token whenever the service refuses the present one. */
  constructor({ url = new URL("..", import.meta.url), token = null, askToken = null } = {}) {
    this.root = `${String(url).replace(/\/$/, "")}/v1`;
    this.token = token;
    this.askToken = askToken;
  }

  /** The JSON answer. `body` is a form, a file, or anything that JSON can hold. */
  async request(method, path, body) {
    const raw = body === undefined || body instanceof FormData || body instanceof Blob;
    const token = this.token;
    const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(!raw && { "Content-Type": "application/json" }) };
    let response, text;
    try {
      response = await fetch(this.root + path, {
        method,
        headers,
        body: raw ? body : JSON.stringify(body),
        cache: "no-store",
        signal: method === "GET" ? AbortSignal.timeout(15_000) : null,
      });
      text = await response.text();
    } catch {
      throw new ServiceError("The service does not answer. Check that “rewp serve” is running.");
    }
    if (response.status === 401 && (await this.#renew(token))) return this.request(method, path, body);
    const answer = text && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
    if (response.ok) return answer;
    throw new ServiceError(answer?.detail ?? `The service answered ${response.status}.`, answer ? response.status : 0);
  }

  get = (path) => this.request("GET", path);
  post = (path, body = {}) => this.request("POST", path, body);

  /** An address with the token in it, for links, images and websockets. */
  link(path) {
    const url = new URL(this.root + path);
    if (this.token) url.searchParams.set("token", this.token);
    return url.href;
  }

  open = (request) => this.post("/sessions", request);
  session = (id) => new Session(this, id);

  upload(files) {
    const form = new FormData();
    for (const file of files) form.append("files", file);
    return this.post("/recordings", form);
  }

  /** Fit a model, and resolve to the finished calibration. */
  calibrate = async (request, onProgress) =>
    this.follow(`/calibrations/${(await this.post("/calibrations", request)).id}`, onProgress);

  /** Resolve to the job at `path` once it is done. */
  async follow(path, onProgress = () => {}) {
    for (;;) {
      const job = await this.get(path);
      if (job.status === "failed") throw new ServiceError(job.error, 422);
      onProgress(job);
      if (job.status === "done") return job;
      await sleep(300);
    }
  }

  /**
   * Keep a websocket open to `path()` until `signal` aborts or `isFinal(code)` says so. Resolves to the last close code.
   * `attach` is given each new socket.
   */
  async keepOpen(path, attach, { signal, isFinal }) {
    while (!signal?.aborted) {
      const token = this.token;
      const socket = new WebSocket(this.link(path()).replace(/^http/, "ws"));
      const hangUp = () => {
        socket.onmessage = null;
        // Closing a socket that is still connecting logs an error.
        if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
        else socket.close();
      };
      signal?.addEventListener("abort", hangUp);
      attach(socket);
      const { code } = await new Promise((resolve) => socket.addEventListener("close", resolve));
      signal?.removeEventListener("abort", hangUp);
      if (signal?.aborted) break;
      if (code === 4404) throw new ServiceError("The session does not exist, or was deleted.", 404);
      if (code === 4401 && !(await this.#renew(token))) throw new ServiceError("The service refused the token.", 401);
      if (await isFinal?.(code)) return code;
      await sleep(RETRY_MS);
    }
  }

  /** Whether there is now another token to try. Calls that fail together share one question. */
  async #renew(refused) {
    if (this.askToken && this.token === refused) {
      this.#asking ??= Promise.resolve(this.askToken(refused)).then((token) => {
        this.token = token;
        this.#asking = null;
      });
      await this.#asking;
    }
    return Boolean(this.token) && this.token !== refused;
  }
}

export class Session {
  constructor(client, id) {
    this.client = client;
    this.id = id;
    this.path = `/sessions/${encodeURIComponent(id)}`;
  }

  state = () => this.client.get(this.path);
  trials = () => this.client.get(`${this.path}/trials`);
  averages = (channel) => this.client.get(`${this.path}/averages?${new URLSearchParams(channel ? { channel } : {})}`);
  next = (afterTrial = null) => this.client.post(`${this.path}/next`, { after_trial: afterTrial });
  pause = () => this.client.post(`${this.path}/pause`);
  resume = () => this.client.post(`${this.path}/resume`);
  stop = () => this.client.post(`${this.path}/stop`);
  note = (text) => this.client.post(`${this.path}/notes`, { text });
  carryOn = (request) => this.client.post(`${this.path}/continue`, request);
  decode = (request) => this.client.post(`${this.path}/decode`, request);
  mapMarkers = (markerMap) => this.client.request("PUT", `${this.path}/marker_map`, markerMap);
  delete = () => this.client.request("DELETE", this.path);

  /** A connected `Sender` of markers and EEG. */
  sender = (options) => new Sender(this, options).opened;

  /**
   * Call `onEvent` with every event after `after`, in order and once. Resolves when the session has ended.
   * If the service crashes meanwhile, this waits for it to return and for the session to be continued.
   */
  async subscribe(onEvent, { after = 0, signal } = {}) {
    let outage = false;
    const attach = (socket) => {
      socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        after = event.seq;
        onEvent(event);
      };
    };
    const isFinal = async (code) => {
      outage ||= code !== 1000;
      if (code !== 1000 || !outage) return code === 1000;
      const state = await this.state().catch(() => null);
      return ["stopped", "failed"].includes(state?.status) && after >= state.seq;
    };
    await this.client.keepOpen(() => `${this.path}/events?after=${after}`, attach, { signal, isFinal });
  }

  /** Call `onTraces` with the decimated EEG of `count` channels, until `signal` aborts. */
  async watch(onTraces, { first = 0, count = 32, signal } = {}) {
    const attach = (socket) => (socket.onmessage = ({ data }) => onTraces(JSON.parse(data)));
    await this.client.keepOpen(() => `${this.path}/traces?first=${first}&count=${count}`, attach, { signal });
  }
}

export const isLive = (state) => state.status === "running" || state.status === "paused";
