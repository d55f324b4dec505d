// The JavaScript client of `foveal run`. docs/api.md is its manual.

const RECONNECT_MS = 1000;
const TIMEOUT_MS = 10000;
const CLOCK_ROUNDS = 16;

/** Connects to the daemon that served this file, unless `url` names another, and reconnects by itself. */
export class Foveal {
  #url;
  #socket;
  #closed = false;
  #lastId = 0;
  #unsent = new Map();
  #pending = new Map();
  #listeners = new Map();

  constructor({ url = import.meta.url, token = new URL(url).searchParams.get("token") } = {}) {
    this.#url = new URL("/api/gaze", url);
    this.#url.protocol = this.#url.protocol.replace("http", "ws");
    if (token) this.#url.searchParams.set("token", token);
    this.#connect();
  }

  /** Calls `listener` with each message of a type, or on "open" or "close". Returns what ends that. */
  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return () => this.#listeners.get(type).delete(listener);
  }

  /** Resolves to the reply, or rejects with the daemon's words. */
  request(type, fields = {}) {
    const id = ++this.#lastId;
    const text = JSON.stringify({ ...fields, type, id });
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.#settle(id, "The daemon does not answer."), TIMEOUT_MS);
      this.#pending.set(id, { resolve, reject, timer });
      if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(text);
      else this.#unsent.set(id, text);
    });
  }

  /** Puts a marker in the stream, now or at a time on the daemon's clock. Resolves to that time. */
  async mark(text, timeS) {
    return (await this.request("marker", { text, time_s: timeS })).time_s;
  }

  /** What to add to `performance.now() / 1000` to get the daemon's time. */
  async clockOffsetS() {
    let best = { tripS: Infinity };
    for (let round = 0; round < CLOCK_ROUNDS; round++) {
      const sentS = performance.now() / 1000;
      const { time_s } = await this.request("clock");
      const tripS = performance.now() / 1000 - sentS;
      if (tripS < best.tripS) best = { tripS, offsetS: time_s - sentS - tripS / 2 };
    }
    return best.offsetS;
  }

  /** Runs the routine, calling `show` with each target that it should draw. Resolves to the result. */
  calibrate(show, choices = {}) {
    const stops = [];
    return new Promise((resolve, reject) => {
      const started = this.request("calibrate", choices);
      started.catch(reject);
      // The first target may come before the reply that says which run is ours.
      const ifOurs = (act) => (message) => started.then(({ run }) => run === message.run && act(message)).catch(reject);
      const showOrCancel = async (target) => {
        try {
          await show(target);
        } catch (error) {
          // Nobody is drawing the targets any more.
          reject(error);
          this.request("cancel", { run: target.run }).catch(() => {});
        }
      };
      stops.push(
        this.on("target", ifOurs(showOrCancel)),
        this.on("calibration", ifOurs(resolve)),
        this.on("close", () => reject(new Error("The connection to the daemon was lost."))),
      );
    }).finally(() => stops.forEach((stop) => stop()));
  }

  close() {
    this.#closed = true;
    this.#socket.close();
  }

  #connect() {
    if (this.#closed) return;
    this.#socket = new WebSocket(this.#url);
    this.#socket.onopen = () => {
      for (const text of this.#unsent.values()) this.#socket.send(text);
      this.#unsent.clear();
      this.#emit({ type: "open" });
    };
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "reply" || message.type === "error") this.#settle(message.id, message.message, message);
      else this.#emit(message);
    };
    this.#socket.onclose = () => {
      for (const id of this.#pending.keys()) this.#settle(id, "There is no connection to the daemon.");
      // So that nobody holds on to the last position as if it were current.
      this.#emit({ type: "sample", valid: false, reason: "no_daemon" });
      this.#emit({ type: "close" });
      setTimeout(() => this.#connect(), RECONNECT_MS);
    };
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
    for (const listener of this.#listeners.get(message.type) ?? []) listener(message);
  }
}
