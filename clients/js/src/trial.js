// One jsPsych trial with the extension: its gaze for jsPsych's data, and its areas for the daemon.

import { asResults } from "./codes.js";

// A camera's frames come no faster, so more moves would only fill the recording.
const MOVE_EVERY_MS = 30;
const MAX_REACH = 1000;

export class RunningTrial {
  /** In WebGazer's form. Frames that are still on their way at the trial's end are added when they come. */
  gaze = [];
  /** Each target's rectangle, as it was when it first appeared. */
  targets = {};
  #session;
  #viewport;
  #display;
  #choices;
  #startMs = performance.now();
  #endMs = Infinity;
  #movedMs = this.#startMs;
  #layout;
  #problems = new Set();

  /** `choices.areas` has a selector under each name. */
  constructor(session, viewport, display, choices) {
    this.#session = session;
    this.#viewport = viewport;
    this.#display = display;
    const pictures = display.querySelectorAll("img");
    const picture = pictures.length === 1 && !choices.stimulus ? pictures[0].getAttribute("src") : null;
    const isFile = picture && !/^(data|blob):/.test(picture);
    this.#choices = isFile ? { stimulus_element: "img", ...choices, stimulus: picture.split("?")[0] } : choices;
    this.#layout = this.#measure();
    const { conditions, stimulus } = this.#choices;
    const fields = { participant: session.participant, conditions, stimulus, ...this.#layout };
    this.#send("start_trial", fields, this.#startMs).then((reply) =>
      reply?.warnings.forEach((text) => this.#warn(text))
    );
    requestAnimationFrame(() => this.#follow());
  }

  get hasEnded() {
    return this.#endMs < Infinity;
  }

  /** `point.t` is on the clock of `performance.now`. */
  add({ x, y, t, page_x, page_y }) {
    if (t < this.#startMs || t >= this.#endMs) return;
    const more = this.#choices.page_coordinates ? { page_x, page_y } : {};
    this.gaze.push({ x, y, t: Math.round(t - this.#startMs), ...more });
  }

  /** Returns what jsPsych adds to the trial's data. */
  end(data) {
    this.#endMs = performance.now();
    this.#send("end_trial", { results: asResults(data, this.#choices.conditions) }, this.#endMs);
    const problems = [...this.#problems, this.#session.client?.problem].filter(Boolean);
    return { webgazer_data: this.gaze, webgazer_targets: this.targets, foveal_warnings: problems };
  }

  #follow() {
    if (this.hasEnded) return;
    requestAnimationFrame(() => this.#follow());
    const nowMs = performance.now();
    if (nowMs - this.#movedMs < MOVE_EVERY_MS) return;
    const [before, layout] = [this.#layout, this.#measure()];
    const moved = Object.entries(layout.areas).filter(([name, box]) => String(box) !== String(before.areas[name]));
    if (!moved.length && String(layout.stimulus_box) === String(before.stimulus_box)) return;
    [this.#layout, this.#movedMs] = [layout, nowMs];
    this.#send("move_areas", { ...layout, areas: Object.fromEntries(moved) }, nowMs);
  }

  #measure() {
    const { targets, areas, stimulus_element } = this.#choices;
    for (const selector of targets) {
      const rectangle = this.#display.querySelector(selector)?.getBoundingClientRect();
      // A picture has no size until it has loaded.
      if (rectangle && !(this.targets[selector]?.width && this.targets[selector].height)) {
        this.targets[selector] = rectangle.toJSON();
      }
    }
    return {
      areas: Object.fromEntries(Object.entries(areas).map(([name, selector]) => [name, this.#box(selector, true)])),
      stimulus_box: stimulus_element ? this.#box(stimulus_element, false) : null,
    };
  }

  /** In fractions of the screen. Nobody can look at what has been scrolled out of the window. */
  #box(selector, onlyInView) {
    const element = this.#display.querySelector(selector);
    if (!element || getComputedStyle(element).visibility === "hidden") return null;
    let { left, top, right, bottom } = element.getBoundingClientRect();
    if (onlyInView) {
      [left, top] = [Math.max(left, 0), Math.max(top, 0)];
      [right, bottom] = [Math.min(right, innerWidth), Math.min(bottom, innerHeight)];
    }
    const edges = [...this.#viewport.toScreen(left, top), ...this.#viewport.toScreen(right, bottom)];
    const box = edges.map((edge) => Math.min(Math.max(Number(edge.toFixed(4)), -MAX_REACH), MAX_REACH));
    return box[0] < box[2] && box[1] < box[3] ? box : null;
  }

  /** An experiment goes on without its tracker, and says so in its data. */
  #send(type, fields, timeMs) {
    return this.#session.request(type, fields, timeMs).catch((error) => this.#warn(error.message));
  }

  #warn(text) {
    if (!this.#problems.has(text)) console.warn(`Foveal: ${text}`);
    this.#problems.add(text);
  }
}
