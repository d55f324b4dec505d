// Measures the profile's accuracy, and changes nothing. It stands for webgazer-validate.

import { NINE_POINTS, ParameterType, VERSION } from "./info.js";
import { validationMeasures } from "./measures.js";
import { connected, element, onScreen, percentToPx, runTargets, tell, verdictOf } from "./stage.js";

// At the manual pace, the daemon records a target for this long after it is told to advance.
const HOLD_MS = 750;

export class FovealCheckPlugin {
  static info = {
    name: "foveal-check",
    version: VERSION,
    parameters: {
      validation_points: { type: ParameterType.INT, array: true, default: NINE_POINTS },
      validation_point_coordinates: {
        type: ParameterType.SELECT,
        options: ["percent", "center-offset-pixels"],
        default: "percent",
      },
      roi_radius: { type: ParameterType.INT, default: 200 },
      randomize_validation_order: { type: ParameterType.BOOL, default: false },
      time_to_saccade: { type: ParameterType.INT, default: 1000 },
      validation_duration: { type: ParameterType.INT, default: 2000 },
      show_validation_data: { type: ParameterType.BOOL, default: false },
      limit_deg: { type: ParameterType.FLOAT, default: 4 },
    },
    data: {
      raw_gaze: { type: ParameterType.COMPLEX, array: true },
      percent_in_roi: { type: ParameterType.FLOAT, array: true },
      average_offset: { type: ParameterType.COMPLEX, array: true },
      samples_per_sec: { type: ParameterType.FLOAT },
      validation_points: { type: ParameterType.INT, array: true },
      passed: { type: ParameterType.BOOL },
      failure: { type: ParameterType.STRING },
      accuracy_deg: { type: ParameterType.FLOAT },
    },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  async trial(display, trial, onLoad) {
    const extension = await connected(this.jsPsych, display);
    const { shuffle } = this.jsPsych.randomization;
    const points = trial.randomize_validation_order ? shuffle(trial.validation_points) : trial.validation_points;
    const fromCentre = ([x, y]) => [innerWidth / 2 + x, innerHeight / 2 + y];
    const places = onScreen(
      extension.viewport,
      points.map(trial.validation_point_coordinates === "percent" ? percentToPx : fromCentre),
    );
    // The daemon shows a place once, so a point that is listed twice has the same gaze both times.
    const gazeAt = new Map(places.map((place) => [String(place), /** @type {any[]} */ ([])]));
    const targets = [...gazeAt.keys()].map((text) => text.split(",").map(Number));

    const startMs = performance.now();
    let stop = () => {};
    const onTarget = (target) => {
      stop();
      const [left, top] = extension.viewport.toClient(target.x, target.y);
      const fromMs = performance.now() + trial.time_to_saccade;
      const gaze = [];
      gazeAt.set(String(targets[target.number - 1]), gaze);
      const stopListening = extension.onGazeUpdate(({ x, y, t }) => {
        if (t > fromMs) gaze.push({ x, y, dx: x - left, dy: y - top, t: Math.round(t - startMs) });
      });
      const waitMs = trial.time_to_saccade + Math.max(trial.validation_duration - HOLD_MS, 0);
      const timer = setTimeout(() => extension.session.request("advance").catch(() => {}), waitMs);
      stop = () => {
        stopListening();
        clearTimeout(timer);
      };
    };
    onLoad();
    const choices = { mode: "check", validation_targets: targets, pace: "manual", limit_deg: trial.limit_deg };
    const verdict = verdictOf(await runTargets(extension, display, choices, { onTarget }).finally(() => stop()));

    const raw_gaze = places.map((place) => gazeAt.get(String(place)));
    if (trial.show_validation_data) {
      const accuracy = verdict.accuracy_deg === null
        ? verdict.failure
        : `Accuracy: ${verdict.accuracy_deg.toFixed(1)}°`;
      const pressed = tell(display, accuracy, "Continue");
      display.append(
        ...places.flatMap((place, index) =>
          drawn(extension.viewport.toClient(...place), raw_gaze[index], trial.roi_radius)
        ),
      );
      await pressed;
    }
    return { raw_gaze, ...validationMeasures(raw_gaze, trial.roi_radius), validation_points: points, ...verdict };
  }
}

/** A point, its circle, and its gaze: blue inside the circle and orange outside. */
function drawn([left, top], gaze, radiusPx) {
  const disc = (x, y, radius, look) =>
    element("div", {
      style: `position: fixed; left: ${x - radius}px; top: ${y - radius}px; width: ${2 * radius}px; ` +
        `height: ${2 * radius}px; border-radius: 50%; pointer-events: none; ${look}`,
    });
  const colour = ({ dx, dy }) => (Math.hypot(dx, dy) <= radiusPx ? "#0072b2" : "#d55e00");
  return [
    disc(left, top, radiusPx, "outline: 2px dotted #aab2c0"),
    disc(left, top, 6, "background: #1b2230"),
    ...gaze.map((each) => disc(each.x, each.y, 2.5, `background: ${colour(each)}`)),
  ];
}
