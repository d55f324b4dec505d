// The extension. It has the fields and methods of jsPsych's WebGazer extension.

import { asCodes } from "./codes.js";
import { ParameterType, VERSION } from "./info.js";
import { defaultUrl, Session } from "./session.js";
import { RunningTrial } from "./trial.js";
import { Viewport } from "./viewport.js";

// Longer than a blink.
const FACE_LOST_AFTER_MS = 600;
// A second or two of steady scrolling.
const SCROLLS_REMEMBERED = 120;
const DOT_STYLE = "position: fixed; z-index: 99999; width: 12px; height: 12px; margin: -6px; border-radius: 50%; " +
  "background: #d55e00; pointer-events: none";

export class FovealExtension {
  static info = {
    name: "foveal",
    version: VERSION,
    data: {
      webgazer_data: { type: ParameterType.COMPLEX, array: true },
      webgazer_targets: { type: ParameterType.COMPLEX },
      foveal_warnings: { type: ParameterType.STRING, array: true },
    },
  };

  /** @type {any} */
  session;
  viewport = new Viewport(window);
  /** @type {number[] | undefined} */
  screenMm;
  #jsPsych;
  #round = true;
  #isReady = false;
  #params = {};
  /** @type {RunningTrial[]} The last one, which may yet get late frames, and this one. */
  #trials = [];
  #listeners = new Set();
  /** @type {{ fromMs: number, left: number, top: number }[]} A frame arrives after the page has scrolled on. */
  #scrolls = [];
  /** @type {any} */
  #gaze = null;
  #seenMs = -Infinity;
  #dot = Object.assign(document.createElement("div"), { hidden: true, style: DOT_STYLE });

  constructor(jsPsych) {
    this.#jsPsych = jsPsych;
  }

  /** jsPsych does not wait for this, so nothing here relies on its having finished. */
  initialize(
    { url = defaultUrl(), participant = "", screen_mm = undefined, record = true, round_predictions = true } = {},
  ) {
    const jsPsych = this.#jsPsych;
    // With a name of their own, nobody can be tracked with the last participant's profile.
    const name = String(participant ?? "") || jsPsych.randomization.randomID(8);
    this.session = new Session({ url, participant: name, record, onSample: (sample) => this.#onSample(sample) });
    [this.screenMm, this.#round] = [screen_mm, round_predictions];
    jsPsych.data.addProperties({ foveal_participant: name });
    addEventListener("scroll", () => this.#noteScroll(), { capture: true, passive: true });
    // An experiment that was written for WebGazer calls its methods under this name.
    jsPsych.extensions.webgazer ??= this;
    const settings = jsPsych.getInitSettings();
    const onFinish = settings.on_finish;
    settings.on_finish = async (data) => {
      await this.session.finish().catch((error) => console.warn(`Foveal: ${error.message}`));
      return onFinish(data);
    };
    return this.start().catch((error) => console.error(error));
  }

  on_start(params = {}) {
    this.#params = params;
  }

  on_load() {
    const { targets = [], areas, conditions, ...others } = this.#evaluated(this.#params, true);
    const choices = {
      ...others,
      targets,
      areas: areas ?? Object.fromEntries(targets.map((selector) => [selector, selector])),
      // jsPsych calls the functions among a trial's data itself, and they may count or draw lots.
      conditions: conditions ?? asCodes(this.#evaluated(this.#jsPsych.getCurrentTrial().data ?? {}, false)),
    };
    const trial = new RunningTrial(this.session, this.viewport, this.#jsPsych.getDisplayElement(), choices);
    this.#trials = [...this.#trials.slice(-1), trial];
  }

  on_finish() {
    const trial = this.#trials.at(-1);
    const isLoaded = trial && !trial.hasEnded;
    return isLoaded
      ? trial.end(this.#jsPsych.data.getLastTrialData().values()[0] ?? {})
      : { webgazer_data: [], webgazer_targets: {} };
  }

  async start() {
    await this.session.ready;
    this.#isReady = true;
  }

  isInitialized = () => this.#isReady;
  faceDetected = () => performance.now() - this.#seenMs < FACE_LOST_AFTER_MS;
  /** Resolves to the latest gaze, or to null while there is none. */
  getCurrentPrediction = () => Promise.resolve(this.#gaze);
  showPredictions = () => void document.body.append(this.#dot);
  hidePredictions = () => this.#dot.remove();

  /** Calls `listener` with each gaze, whose `t` is on the clock of `performance.now`. Returns what ends that. */
  onGazeUpdate(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Whether the latest gaze is on an element, or on the first that a selector finds. */
  isLookingAt(target) {
    const box = (typeof target === "string" ? document.querySelector(target) : target)?.getBoundingClientRect();
    const gaze = this.#gaze;
    return Boolean(gaze && box && box.left <= gaze.x && gaze.x < box.right && box.top <= gaze.y && gaze.y < box.bottom);
  }

  // The daemon samples all the time, sends no picture, and makes each calibration afresh.
  pause() {}
  resume() {}
  startSampleInterval() {}
  stopSampleInterval() {}
  showVideo() {}
  hideVideo() {}
  resetCalibration() {}
  setRegressionType() {}
  stopMouseCalibration() {}

  startMouseCalibration() {
    console.warn("Foveal: clicks do not calibrate. Use jsPsychFovealCalibrate.");
  }

  calibratePoint() {
    throw new Error("Foveal calibrates on a whole run of points. Give them to jsPsychFovealCalibrate.");
  }

  #onSample({ valid, x, y, screen, time_s }) {
    const t = this.session.toPageMs(time_s);
    const hasGaze = valid && !screen && !Number.isNaN(t);
    this.#gaze = null;
    this.#dot.hidden = !hasGaze;
    if (!hasGaze) return;
    const round = this.#round ? Math.round : (value) => value;
    const [clientX, clientY] = this.viewport.toClient(x, y);
    const { left, top } = this.#scrolls.findLast(({ fromMs }) => fromMs <= t) ?? { left: 0, top: 0 };
    const onPage = { page_x: round(clientX + left), page_y: round(clientY + top) };
    this.#gaze = { x: round(clientX), y: round(clientY), t, ...onPage };
    this.#seenMs = performance.now();
    Object.assign(this.#dot.style, { left: `${clientX}px`, top: `${clientY}px` });
    for (const trial of this.#trials) trial.add(this.#gaze);
    for (const listener of [...this.#listeners]) listener(this.#gaze);
  }

  /** jsPsych scrolls its own container, or else the window. */
  #noteScroll() {
    const container = this.#jsPsych.getDisplayContainerElement();
    const [left, top] = container === document.scrollingElement ? [0, 0] : [container.scrollLeft, container.scrollTop];
    this.#scrolls.push({ fromMs: performance.now(), left: scrollX + left, top: scrollY + top });
    if (this.#scrolls.length > SCROLLS_REMEMBERED) this.#scrolls.shift();
  }

  /** jsPsych leaves the timeline variables and functions among an extension's parameters as they are. */
  #evaluated(value, callFunctions) {
    if (typeof value === "function") return callFunctions ? this.#evaluated(value(), true) : undefined;
    if (value instanceof this.#jsPsych.timelineVariable("").constructor) {
      return this.#jsPsych.evaluateTimelineVariable(value.name);
    }
    if (Array.isArray(value)) return value.map((each) => this.#evaluated(each, callFunctions));
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(
      Object.entries(value).map(([name, each]) => [name, this.#evaluated(each, callFunctions)]),
    );
  }
}
