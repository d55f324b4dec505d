// Calibrates the participant, under their own name. It stands for webgazer-calibrate.

import { NINE_POINTS, ParameterType, VERSION } from "./info.js";
import { connected, element, onScreen, percentToPx, runTargets, tell, verdictOf } from "./stage.js";

// In percent of the window. The fit is validated on these, unless it is made on them.
const VALIDATION_POINTS = [[36, 20], [82, 36], [18, 64], [64, 80]];
// A participant who is given longer than this to find a point gets the daemon's slow pace.
const NORMAL_PATIENCE_MS = 1100;

export class FovealCalibratePlugin {
  static info = {
    name: "foveal-calibrate",
    version: VERSION,
    parameters: {
      calibration_points: { type: ParameterType.INT, array: true, default: NINE_POINTS },
      calibration_mode: { type: ParameterType.SELECT, options: ["click", "view"], default: "click" },
      randomize_calibration_order: { type: ParameterType.BOOL, default: false },
      time_to_saccade: { type: ParameterType.INT, default: 1000 },
      attempts: { type: ParameterType.INT, default: 2 },
    },
    data: {
      passed: { type: ParameterType.BOOL },
      failure: { type: ParameterType.STRING },
      accuracy_deg: { type: ParameterType.FLOAT },
      attempts: { type: ParameterType.INT },
    },
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  async trial(display, trial, onLoad) {
    const extension = await connected(this.jsPsych, display);
    extension.screenMm ??= await screenSizeMm(extension.session, display);
    onLoad();
    for (let attempts = 1;; attempts++) {
      const result = await this.#run(extension, display, trial);
      // The participant's earlier profile did better still, and stays.
      if (result.cause === "worse") {
        return { ...verdictOf({ passed: true, failure: null, after: result.before }), attempts };
      }
      if (result.passed || attempts >= trial.attempts) return { ...verdictOf(result), attempts };
      await tell(display, `The calibration did not work: ${result.failure}`, "Try again");
    }
  }

  #run(extension, display, { calibration_points, calibration_mode, randomize_calibration_order, time_to_saccade }) {
    const { session, viewport } = extension;
    const ordered = randomize_calibration_order
      ? this.jsPsych.randomization.shuffle(calibration_points)
      : calibration_points;
    const seen = new Set();
    const placed = (points) =>
      onScreen(viewport, points.map(percentToPx)).filter((point) =>
        !seen.has(String(point)) && seen.add(String(point))
      );
    const byClick = calibration_mode === "click";
    const choices = {
      targets: placed(ordered),
      validation_targets: placed(VALIDATION_POINTS),
      pace: byClick ? "manual" : time_to_saccade > NORMAL_PATIENCE_MS ? "slow" : "normal",
      screen_mm: extension.screenMm,
      screen_px: [screen.width, screen.height],
    };
    const onClick = ({ target }) => {
      if (byClick && target.closest(".foveal-target")) session.request("advance").catch(() => {});
    };
    return runTargets(extension, display, choices, { onClick });
  }
}

/** From the daemon if it knows, or else from whoever is there. */
async function screenSizeMm(session, display) {
  const { knownSize, fillsScreen } = await session.load("display.js");
  const status = await session.request("status");
  const known = knownSize(status);
  if (known) return known.mm;
  const { SizeForm } = await session.load("size_form.js");
  return new Promise((resolve) => {
    const form = new SizeForm(status.screen.size_mm, resolve).element;
    // The bank card is drawn to scale only on a page that fills the screen.
    if (!fillsScreen()) form.querySelectorAll(".card-space, [type=range]").forEach((part) => part.remove());
    const how = fillsScreen() ? "Hold a bank card to the screen and match its width, or type" : "Type";
    display.replaceChildren(element("p", {}, `${how} the size of this screen.`), form);
    form.querySelector(".primary").focus();
  });
}
