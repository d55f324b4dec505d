// Shows how a run went: the verdict, the measures, and a map of the screen.

import { byId, degrees, html, sentence, svg } from "./dom.js";

const MAP_WIDTH = 1000;
const DOT_RADIUS = 6;
const CROSS_ARM = 13;
const LABEL_GAP = 42;
/** @type {[string, string, (mean: any) => string][]} */
const MEASURES = [
  ["Accuracy", "From each target to your mean gaze", (mean) => degrees(mean.accuracy_deg)],
  ["Precision", "From sample to sample (RMS)", (mean) => degrees(mean.rms_s2s_deg)],
  ["Spread", "Standard deviation", (mean) => degrees(mean.std_deg)],
  ["Data loss", "Samples without gaze, blinks included", (mean) => `${Math.round(100 * mean.data_loss)}%`],
];

export function showResult(result) {
  const { passed, mode, before, after, frames_folder, frames_problem } = result;
  byId("verdict").textContent = !passed ? "That did not work" : mode === "touch-up" ? "Touched up" : "Calibrated";
  byId("explanation").textContent = explain(result);
  byId("frames-note").textContent = frames_folder ? `The frames are in ${frames_folder}` : (frames_problem ?? "");
  byId("map-figure").hidden = byId("measures").hidden = !after;
  if (!after) return;
  byId("measures").tBodies[0].replaceChildren(
    ...MEASURES.map(([name, meaning, format]) => {
      const cells = [before, after].map(({ mean }) => html("td", {}, format(mean)));
      return html("tr", {}, html("th", { scope: "row" }, name, html("small", {}, meaning)), ...cells);
    }),
  );
  drawMap(result);
}

function explain({ passed, failure, profile, after, drift_deg, distance_mm, total_s }) {
  if (!passed) return `${sentence(failure)} No profile has changed.`;
  if (!after) return `Corrected a drift of ${degrees(drift_deg)} in “${profile}”.`;
  const errorCm = (distance_mm * Math.tan((after.mean.accuracy_deg * Math.PI) / 180)) / 10;
  const saved = `Saved as “${profile}” after ${Math.round(total_s)} seconds.`;
  return `${saved} On targets that were left out of the fit, the gaze was ${errorCm.toFixed(1)} cm off.`;
}

function drawMap({ screen_mm, before, after }) {
  const height = (MAP_WIDTH * screen_mm[1]) / screen_mm[0];
  const clamp = (fraction) => Math.min(Math.max(fraction, 0), 1);
  /** @param {number[]} fractions */
  const toMap = ([x, y]) => [clamp(x) * MAP_WIDTH, clamp(y) * height];

  const cloud = ({ target, points }) => {
    if (!points.length) return [];
    const [x1, y1] = toMap(target);
    const [x2, y2] = toMap([0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length));
    const dots = points.map(toMap).map(([cx, cy]) => svg("circle", { cx, cy, r: DOT_RADIUS }));
    return [svg("line", { x1, y1, x2, y2 }), ...dots];
  };
  const label = ({ target, points, measures }) => {
    const [x, y] = toMap(target);
    const mostlyAbove = points.filter((point) => point[1] < target[1]).length > points.length / 2;
    return [
      svg("path", { d: `M${x - CROSS_ARM} ${y}h${2 * CROSS_ARM}M${x} ${y - CROSS_ARM}v${2 * CROSS_ARM}` }),
      svg("text", { x, y: y + (mostlyAbove ? LABEL_GAP : -LABEL_GAP) }, degrees(measures.accuracy_deg)),
    ];
  };

  byId("map").setAttribute("viewBox", `0 0 ${MAP_WIDTH} ${height}`);
  byId("map").replaceChildren(
    svg("g", { class: "before" }, ...before.targets.flatMap(cloud)),
    svg("g", { class: "after" }, ...after.targets.flatMap(cloud), ...after.targets.flatMap(label)),
  );
}
