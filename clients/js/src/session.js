// One participant's connection to the daemon: their profile, their recording, and the two clocks.

const DEFAULT_URL = "http://127.0.0.1:8765/";
// A daemon on another machine has a clock of its own, which runs at a slightly other rate.
const CLOCK_EVERY_MS = 60000;

/** The daemon that served this package, or else the one on this machine. */
export function defaultUrl(moduleUrl = import.meta.url, pageOrigin = location.origin) {
  const { pathname, origin } = new URL(moduleUrl);
  const isServed = origin !== pageOrigin && pathname === "/jspsych/session.js";
  return isServed ? `${origin}/` : DEFAULT_URL;
}

export class Session {
  /** @type {any} The daemon's own client, from foveal.js. */
  client;
  participant;
  #url;
  #record;
  #recordingPath = null;
  #offsetS = NaN;
  /** @type {Promise<void>} */
  #prepared;

  constructor({ url, participant, record, onSample }) {
    this.participant = participant;
    this.#url = url;
    this.#record = record;
    this.#prepared = this.#connect(onSample);
    // Whoever waits for it hears of its failure.
    this.#prepared.catch(() => {});
  }

  /** Resolves once gaze is this participant's. It waits for a daemon that is not there yet. */
  get ready() {
    return this.#prepared;
  }

  /** A module of the daemon's, which therefore always matches it. */
  async load(name) {
    try {
      return await import(/* @vite-ignore */ /* webpackIgnore: true */ this.address(name));
    } catch {
      const command = `foveal run --allow-origin ${location.origin}`;
      throw new Error(`Foveal cannot be reached at ${new URL(this.#url).origin}. Start “${command}”, and reload.`);
    }
  }

  address(name) {
    return new URL(`/${name}`, this.#url).href;
  }

  /** Requests keep their order. `timeMs` is on the clock of `performance.now`. */
  async request(type, fields = {}, timeMs = undefined) {
    await this.#prepared;
    const time = timeMs === undefined ? {} : { time_s: timeMs / 1000 + this.#offsetS };
    return this.client.request(type, { ...fields, ...time });
  }

  /** NaN until the clocks have been compared. */
  toPageMs(timeS) {
    return 1000 * (timeS - this.#offsetS);
  }

  /** Stops the recording, if this session started it. Resolves to its path. */
  async finish() {
    const path = this.#recordingPath;
    this.#recordingPath = null;
    this.#record = false;
    if (path) {
      const { problem } = await this.client.request("stop_recording");
      if (problem) throw new Error(problem);
    }
    return path;
  }

  async #connect(onSample) {
    const { Foveal } = await this.load("foveal.js");
    this.client = new Foveal({ url: this.#url });
    this.client.on("sample", onSample);
    addEventListener("pagehide", () => this.finish());
    await new Promise((resolve) => {
      const stop = this.client.on("open", () => resolve(stop()));
    });
    await this.#prepare();
    // A daemon that has been restarted knows nothing of this session.
    this.client.on("open", () => (this.#prepared = this.#prepare()));
    setInterval(
      async () => (this.#offsetS = await this.client.clockOffsetS().catch(() => this.#offsetS)),
      CLOCK_EVERY_MS,
    );
  }

  async #prepare() {
    await this.client.request("use_profile", { name: this.participant, missing_ok: true });
    if (this.#record) await this.#startRecording();
    this.#offsetS = await this.client.clockOffsetS();
  }

  /** The daemon ends a recording that a crashed page has left, and refuses if another program has one. */
  async #startRecording() {
    const pathGoingOn = async () => {
      const { recording } = await this.client.request("status");
      return recording && !recording.problem ? recording.path : undefined;
    };
    if ((await pathGoingOn()) === this.#recordingPath) return;
    const when = new Date().toISOString().replace(/\D/g, "").slice(0, 14);
    const name = `${this.participant.slice(0, 45)}-${when}`;
    try {
      this.#recordingPath = (await this.client.request("start_recording", { name })).path;
    } catch (error) {
      if (!(await pathGoingOn())) throw error;
    }
  }
}
