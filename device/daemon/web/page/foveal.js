// The JavaScript client of `foveal run`. docs/clients.md is its manual.

/** @typedef {any} Message One of the daemon's, with the fields that docs/api.md lists. */

const RECONNECT_MS = 1000;
const TIMEOUT_MS = 10000;
const CLOCK_ROUNDS = 16;
// A daemon sends samples even with no camera. Silence is counted in ticks and not by the clock, so that a page
// that has itself been held up reads its waiting messages before it blames the daemon.
const TICK_MS = 500;
const SILENT_TICKS = { reported: 4, givenUp: 20 };
const SILENT = "Foveal has stopped answering.";

/** Connects to the daemon that served this file, unless `url` names another, and reconnects by itself. */
export class Foveal {
  /** @type {string | null} Why nothing comes from the daemon, while nothing does. */
  problem = null;
  #statusUrl;
  /** @type {WebSocket | null} */
  #socket = null;
  #closed = false;
  #watch;
  #silentTicks = 0;
  #lastId = 0;
  #unsent = new Map();
  #pending = new Map();
  #listeners = new Map();

  constructor({ url = import.meta.url, token = new URL(url).searchParams.get("token") } = {}) {
    this.#statusUrl = new URL("/api/status", url);
    if (token) this.#statusUrl.searchParams.set("token", token);
    this.#watch = setInterval(() => this.#noticeSilence(), TICK_MS);
    this.#connect();
  }

  /**
   * Calls `listener` with each message of a type, or on "open" or "close". Returns what ends that.
   * @param {string} type
   * @param {(message: Message) => unknown} listener
   * @returns {() => void}
   */
  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return () => this.#listeners.get(type).delete(listener);
  }

  /**
   * Resolves to the reply, or rejects with the daemon's words.
   * @param {string} type
   * @returns {Promise<Message>}
   */
  request(type, fields = {}) {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new Error("This client has been closed.");
      const id = ++this.#lastId;
      const text = JSON.stringify({ ...fields, type, id }, refuseNonFinite);
      const timer = setTimeout(() => this.#settle(id, SILENT), TIMEOUT_MS);
      this.#pending.set(id, { resolve, reject, timer });
      if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(text);
      else this.#unsent.set(id, text);
    });
  }

  /**
   * Puts a marker in the stream, now or at a time on the daemon's clock. Resolves to that time.
   * @param {string} text
   * @param {number} [timeS]
   * @returns {Promise<number>}
   */
  async mark(text, timeS) {
    return (await this.request("marker", { text, time_s: timeS })).time_s;
  }

  /** docs/api.md lists the fields. What is wrong with the profile goes to the console as well as in the reply. */
  async startTrial(fields = {}) {
    const reply = await this.request("start_trial", fields);
    for (const warning of reply.warnings) console.warn(warning);
    return reply;
  }

  /** Each area that has moved, as left, top, right and bottom, or null once it is not on show. */
  async moveAreas(areas, fields = {}) {
    await this.request("move_areas", { areas, ...fields });
  }

  async endTrial(fields = {}) {
    await this.request("end_trial", fields);
  }

  /** What to add to `performance.now() / 1000` to get the daemon's time. */
  async clockOffsetS() {
    let best = { tripS: Infinity, offsetS: 0 };
    for (let round = 0; round < CLOCK_ROUNDS; round++) {
      const sentS = performance.now() / 1000;
      const { time_s } = await this.request("clock");
      const tripS = performance.now() / 1000 - sentS;
      if (tripS < best.tripS) best = { tripS, offsetS: time_s - sentS - tripS / 2 };
    }
    return best.offsetS;
  }

  /**
   * Runs the routine, calling `show` with each target that it should draw. Resolves to the result.
   * Aborting `signal` cancels the run, with its reason if that is a text. The result says whether that was in time.
   * @param {(target: Message) => unknown} show
   * @param {object} choices
   * @param {{ signal?: AbortSignal }} options
   * @returns {Promise<Message>}
   */
  calibrate(show, choices = {}, { signal } = {}) {
    const stops = [];
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const started = this.request("calibrate", choices);
      started.catch(reject);
      const cancel = (fields) => started.then(({ run }) => this.request("cancel", { run, ...fields })).catch(() => {});
      const onAbort = () => cancel(typeof signal?.reason === "string" ? { because: signal.reason } : {});
      // The first target may come before the reply that says which run is ours.
      const ifOurs = (act) => (message) => started.then(({ run }) => run === message.run && act(message)).catch(reject);
      const showOrCancel = async (target) => {
        try {
          await show(target);
        } catch (error) {
          // Nobody is drawing the targets any more.
          reject(error);
          cancel({});
        }
      };
      signal?.addEventListener("abort", onAbort);
      stops.push(
        () => signal?.removeEventListener("abort", onAbort),
        this.on("target", ifOurs(showOrCancel)),
        this.on("calibration", ifOurs(resolve)),
        this.on("close", ({ problem }) => reject(new Error(problem))),
      );
    }).finally(() => stops.forEach((stop) => stop()));
  }

  close() {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#watch);
    this.#lose("no_daemon", "This client has been closed.");
  }

  #connect() {
    if (this.#closed) return;
    const url = new URL(`/api/gaze${this.#statusUrl.search}`, this.#statusUrl);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(url));
    this.#silentTicks = 0;
    socket.onclose = async () => {
      const { reason, problem } = await explainRefusal(this.#statusUrl);
      if (socket === this.#socket) this.#lose(reason, problem);
    };
    socket.onopen = () => {
      socket.onclose = () => this.#lose("no_daemon", "The connection to Foveal was lost.");
      this.problem = null;
      for (const text of this.#unsent.values()) socket.send(text);
      this.#unsent.clear();
      this.#emit({ type: "open" });
    };
    socket.onmessage = ({ data }) => {
      this.#silentTicks = 0;
      this.problem = null;
      const message = JSON.parse(data);
      if (message.type === "reply" || message.type === "error") this.#settle(message.id, message.message, message);
      else this.#emit(message);
    };
  }

  #noticeSilence() {
    if (!this.#socket) return;
    this.#silentTicks++;
    // A socket that is still opening may be waiting for the user to allow it, so it gets all the time it needs.
    const isOpen = this.#socket.readyState === WebSocket.OPEN;
    if (isOpen && this.#silentTicks >= SILENT_TICKS.givenUp) this.#lose("no_daemon", SILENT);
    else if (this.#silentTicks === SILENT_TICKS.reported) this.#report("no_daemon", this.problem ?? SILENT);
  }

  /** It does not wait for the socket to close, which takes an answer from the daemon. */
  #lose(reason, problem) {
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = null;
    for (const id of this.#pending.keys()) this.#settle(id, problem);
    this.#report(reason, problem);
    this.#emit({ type: "close", reason, problem });
    if (!this.#closed) setTimeout(() => this.#connect(), RECONNECT_MS);
  }

  /** So that nobody holds on to the last position as if it were current. */
  #report(reason, problem) {
    this.problem = problem;
    this.#emit({ type: "sample", valid: false, reason, problem });
  }

  #settle(id, problem, reply) {
    const request = this.#pending.get(id);
    if (!request) return;
    this.#pending.delete(id);
    this.#unsent.delete(id);
    clearTimeout(request.timer);
    if (problem) request.reject(new Error(problem));
    else request.resolve(reply);
  }

  #emit(message) {
    for (const listener of [...(this.#listeners.get(message.type) ?? [])]) {
      try {
        listener(message);
      } catch (error) {
        // One listener's mistake must not silence the others, or stop the reconnecting.
        reportError(error);
      }
    }
  }
}

/** JSON would write NaN as null, which the daemon takes for a field that was left out. */
function refuseNonFinite(name, value) {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${name} must be a number, not ${value}.`);
  return value;
}

/** A browser does not say why a WebSocket was refused, but plain HTTP does. */
async function explainRefusal(statusUrl) {
  const ask = (mode) => fetch(statusUrl, { mode, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  const response = await ask("cors");
  if (response?.ok) return { reason: "no_daemon", problem: "Foveal is running, but did not take the connection." };
  if (response) return { reason: "refused", problem: await response.text().catch(() => "Foveal refused this page.") };
  // A page that is not allowed may not read the answer, but can tell that there was one.
  if (statusUrl.origin !== location.origin && (await ask("no-cors"))) {
    return {
      reason: "refused",
      problem: `Foveal does not allow this page. Start it with --allow-origin ${location.origin}`,
    };
  }
  return {
    reason: "no_daemon",
    problem: `Foveal cannot be reached at ${statusUrl.origin}. Start it with “foveal run”.`,
  };
}
