// Holds this package against the real WebGazer extension and plugins.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import test from "node:test";

import * as foveal from "../src/index.js";
import { ParameterType, VERSION } from "../src/info.js";

// jsPsych looks for a browser as it loads.
globalThis.window = { hasOwnProperty: () => false };
const require = createRequire(import.meta.url);
const webgazer = (name) => require(`@jspsych/${name}`);
// The daemon draws, repeats and times its own targets. docs/experiments.md lists these.
const IGNORED = ["point_size", "repetitions_per_point", "time_per_point"];

for (
  const [ours, name] of [
    [foveal.jsPsychFovealSeat, "plugin-webgazer-init-camera"],
    [foveal.jsPsychFovealCalibrate, "plugin-webgazer-calibrate"],
    [foveal.jsPsychFovealCheck, "plugin-webgazer-validate"],
    [foveal.jsPsychExtensionFoveal, "extension-webgazer"],
  ]
) {
  test(`it has the fields and defaults of ${name}`, () => {
    const { parameters = {}, data } = webgazer(name).info;
    assert.deepEqual(Object.keys(data).filter((field) => !(field in ours.info.data)), []);
    for (const [parameter, theirs] of Object.entries(parameters)) {
      if (IGNORED.includes(parameter) || parameter === "instructions") continue;
      assert.deepEqual(ours.info.parameters[parameter], theirs, parameter);
    }
  });
}

test("the extension has each of WebGazer's public methods", () => {
  globalThis.document = { createElement: () => ({}) };
  window.addEventListener = () => {};
  const [theirs, ours] = [new (webgazer("extension-webgazer"))(), new foveal.jsPsychExtensionFoveal()];
  const missing = Object.keys(theirs).filter((name) => typeof theirs[name] === "function" && !ours[name]);
  assert.deepEqual(missing, ["handleGazeDataUpdate", "mutationObserverCallback"]);
});

test("its parameter types are jsPsych's, and its version is the package's", () => {
  for (const [name, number] of Object.entries(ParameterType)) {
    assert.equal(require("jspsych").ParameterType[name], number);
  }
  assert.equal(JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8")).version, VERSION);
});
