import assert from "node:assert/strict";
import test from "node:test";

import { asCodes, asResults } from "../src/codes.js";
import { validationMeasures } from "../src/measures.js";
import { defaultUrl } from "../src/session.js";

test("the figures of a validation", () => {
  const gaze = [[0, 0], [6, 0], [6, 8], [0, 8]].map(([dx, dy], index) => ({ dx, dy, t: 40 * index }));
  const { percent_in_roi, average_offset, samples_per_sec } = validationMeasures([gaze, []], 8);
  assert.deepEqual([percent_in_roi, average_offset[0], samples_per_sec], [[75, 0], { x: 3, y: 4, r: 5 }, "25.00"]);
  assert.equal(validationMeasures([[]], 8).samples_per_sec, "0.00");
});

test("codes stay as they are, and what the daemon would refuse is left out", () => {
  const codes = { cue: "+", item: "007", n: -1, correct: false, response: null };
  assert.deepEqual(asCodes({ ...codes, rt: NaN, list: [1], essay: "a\nb", html: "x".repeat(101), "": 1 }), codes);
  assert.deepEqual(asResults({ cue: "+", rt: 512, trial_type: "html" }, { cue: "+" }), { rt: 512 });
});

test("it connects to the daemon that served it, or else to this machine's", () => {
  const page = "https://lab.example";
  assert.equal(defaultUrl("http://pi.local:9000/jspsych/session.js", page), "http://pi.local:9000/");
  assert.equal(defaultUrl(`${page}/jspsych/session.js`, page), "http://127.0.0.1:8765/");
});
