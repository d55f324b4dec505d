// Stands in for the page's WebSocket, and runs on the page's own clock, which the tests stop and wind on.
// `START` comes from scripted_page.py. test_page.py checks these messages' fields against a real daemon's.

const daemon = (globalThis.daemon = {
  ...START,
  /** "up", "silent" as when suspended, or "gone". */
  state: "up",
  requests: [],
  socket: null,
  running: null,
  result: null,

  send(message) {
    const socket = this.socket;
    const data = JSON.stringify(message);
    if (this.state === "up") queueMicrotask(() => socket?.onmessage?.({ data }));
  },

  /** Merges into the status, one level deep. */
  change(parts) {
    for (const [name, part] of Object.entries(parts)) {
      this.status[name] = part?.constructor === Object ? { ...this.status[name], ...part } : part;
    }
    this.send({ type: "status", ...this.status });
  },

  setProfiles(profiles, deleted = []) {
    Object.assign(this, { profiles, deleted });
    const inUse = profiles.find(({ name }) => name === this.status.profile.name);
    this.change({ profile: { ...inUse, calibrated: Boolean(inUse) }, profiles_stamp: this.status.profiles_stamp + 1 });
  },

  /** Ends the run, as a pass unless `fields` gives a cause. */
  finish(fields = {}) {
    const { run, mode, profile } = this.running ?? this.result;
    const passed = !fields.cause;
    const replaced = passed ? this.replaces({ mode, profile }) : null;
    const cancelled = fields.cause === "cancelled";
    this.result = { ...this.passedResult, run, mode, profile, passed, cancelled, replaced, ...fields };
    this.running = null;
    this.send({ type: "calibration", ...this.result });
    if (passed && mode !== "check") this.save(profile);
    this.change({ calibrating: false });
  },

  save(name) {
    this.status.profile.name = name;
    const saved = { ...this.summary, name, time_unix_s: this.summary.time_unix_s + 86400 };
    this.setProfiles([...this.profiles.filter((each) => each.name !== name), saved]);
  },

  replaces({ mode, profile }) {
    const saved = mode === "replace" && this.profiles.find(({ name }) => name === profile);
    return saved ? { name: profile, time_unix_s: saved.time_unix_s } : null;
  },

  stop() {
    this.state = "gone";
    this.running = null;
    this.status.calibrating = false;
    this.socket?.onclose?.();
    this.socket = null;
  },

  answer({ type, ...fields }) {
    if (type === "status") return this.status;
    if (type === "profiles") return { profiles: this.profiles, deleted: this.deleted };
    if (type === "keep_calibration") this.finish();
    if (type === "cancel" && this.running && !this.isSaving) {
      this.finish({ cause: "cancelled", failure: fields.because, before: null, after: null });
    }
    if (type !== "calibrate") return {};
    const asked = { mode: fields.mode, profile: fields.profile ?? this.status.profile.name };
    if (fields.dry_run) return { profile: asked.profile, replaces: this.replaces(asked) };
    const run = this.requests.length;
    this.running = { ...asked, run };
    this.change({ calibrating: true });
    this.send({ type: "target", run, x: 0.06, y: 0.08, travel_s: 0, turn: null, path: null });
    return { run };
  },
});

globalThis.WebSocket = class {
  static OPEN = 1;
  readyState = 0;

  constructor() {
    queueMicrotask(() => {
      if (daemon.state === "gone") return this.onclose();
      this.readyState = 1;
      daemon.socket = this;
      this.onopen();
    });
  }

  send(text) {
    const { id, ...request } = JSON.parse(text);
    daemon.requests.push(request);
    const reply = () => {
      if (daemon.state === "silent") setTimeout(reply, 250);
      else daemon.send({ type: "reply", id, ...daemon.answer(request) });
    };
    reply();
  }

  close() {
    daemon.socket = null;
  }
};

globalThis.fetch = () => Promise.reject(new TypeError("There is no server."));
globalThis.close = () => (daemon.pageHasClosed = true);

setInterval(() => {
  const hasCamera = daemon.status.camera.state === "running";
  const reason = hasCamera ? daemon.sample.reason : "no_camera";
  daemon.send({ type: "sample", ...daemon.sample, reason, valid: !reason });
  if (!["no_face", "no_camera"].includes(reason)) daemon.send({ type: "seating", ...daemon.seating });
}, 250);
