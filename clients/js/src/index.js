// Foveal in jsPsych. docs/experiments.md is the manual.

export { FovealCalibratePlugin as jsPsychFovealCalibrate } from "./calibrate.js";
export { FovealCheckPlugin as jsPsychFovealCheck } from "./check.js";
export { FovealExtension as jsPsychExtensionFoveal } from "./extension.js";
export { FovealSeatPlugin as jsPsychFovealSeat } from "./seat.js";
