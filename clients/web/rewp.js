// The JavaScript client of a rewp service: REST calls, and websockets that reconnect. docs/clients.md describes it.

import { Sender } from "./sender.js";

const RETRY_MS = 500;
const NORMAL_CLOSURE = 1000;
const JOB_POLL_MS = 300;
const GET_TIMEOUT_MS = 15_000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * A failed call, with a message that is fit to show to a user. `status` is the HTTP status, or 0 if the service did not
 * answer.
 */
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

  /**
   * Call a route under /v1, and resolve to its JSON answer. `body` is a form, a file, or anything that JSON can hold.
   */
  async request(method, path, body) {
    const raw = body === undefined || body instanceof FormData || body instanceof Blob;
    const token = this.token;
    const headers = {};
    if (token) headers.Authorization = `Bearer ${token}`;
    if (!raw) headers["Content-Type"] = "application/json";
    let response, text;
    try {
      response = await fetch(this.root + path, {
        method,
        headers,
        body: raw ? body : JSON.stringify(body),
        cache: "no-store",
        signal: method === "GET" ? AbortSignal.timeout(GET_TIMEOUT_MS) : null,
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
  put = (path, body) => this.request("PUT", path, body);
  delete = (path) => this.request("DELETE", path);

  /** An address with the token in it, for links, images and websockets. */
  link(path) {
    const url = new URL(this.root + path);
    if (this.token) url.searchParams.set("token", this.token);
    return url.href;
  }

  open = (request) => this.post("/sessions", request);
  session = (id) => new Session(this, id);

  /** Upload one person's recordings, with their marker map and logs if there are any. `fields` are sent beside them. */
  upload(files, path = "/recordings", fields = {}) {
    const form = new FormData();
    for (const file of files) form.append("files", file);
    for (const [name, value] of Object.entries(fields)) form.append(name, value);
    return this.post(path, form);
  }

  /** Fit a model, and resolve to the finished calibration. */
  async calibrate(request, onProgress) {
    const { id } = await this.post("/calibrations", request);
    return this.follow(`/calibrations/${id}`, onProgress);
  }

  /** Resolve to the job at `path` once it is done. The job goes on through an outage, so this waits for its end. */
  async follow(path, onProgress = () => {}) {
    for (;;) {
      const job = await this.get(path).catch((error) => {
        if (error.status !== 0) throw error;
      });
      if (job?.status === "failed") throw new ServiceError(job.error, 422);
      if (job) onProgress(job);
      if (job?.status === "done") return job;
      await sleep(JOB_POLL_MS);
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

  /** Ask for a new token, and resolve to whether there is one to try. Calls that fail together ask only once. */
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

/** The calls that concern one session. Those that change it resolve to its new state. */
export class Session {
  constructor(client, id) {
    this.client = client;
    this.id = id;
    this.path = `/sessions/${encodeURIComponent(id)}`;
  }

  state = () => this.client.get(this.path);
  trials = () => this.client.get(`${this.path}/trials`);
  averages = (channel) => this.client.get(`${this.path}/averages?${new URLSearchParams(channel ? { channel } : {})}`);
  /** Resolve to what the task should show next. `extras` are further fields of the request, such as `stimulus`. */
  next = (afterTrial = null, extras = {}) =>
    this.client.post(`${this.path}/next`, { after_trial: afterTrial, ...extras });
  /** Take or renew the lease by which one page runs the task. It is refused with 409 while another page has it. */
  hold = (page, { takeOver = false } = {}) => this.client.post(`${this.path}/hold`, { page, take_over: takeOver });
  pause = () => this.client.post(`${this.path}/pause`);
  resume = () => this.client.post(`${this.path}/resume`);
  stop = () => this.client.post(`${this.path}/stop`);
  note = (text) => this.client.post(`${this.path}/notes`, { text });
  carryOn = (request) => this.client.post(`${this.path}/continue`, request);
  decode = (request) => this.client.post(`${this.path}/decode`, request);
  /** A new map holds from now on. As a `correction`, it holds from the start of the session. */
  mapMarkers = (markerMap, { correction = false } = {}) =>
    this.client.put(`${this.path}/marker_map?correction=${correction}`, markerMap);
  /** Switch to a stored model between two trials, with no gap in the recording. */
  useModel = (model, { adapt = false } = {}) => this.client.post(`${this.path}/model`, { model, adapt });
  delete = () => this.client.delete(this.path);

  /** Resolve to a connected `Sender` of markers and EEG. */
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
      outage ||= code !== NORMAL_CLOSURE;
      if (code !== NORMAL_CLOSURE) return false;
      if (!outage) return true;
      // After a crash the socket also closes normally, though the session may yet be continued.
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

/** Whether a session with this state is still recording. */
export const isLive = (state) => state.status === "running" || state.status === "paused";
