// A run's measures, as a table and on a map of the screen.

import { byId, degrees, html, svg } from "./dom.js";

const MAP_WIDTH = 1000;
const DOT_RADIUS = 6;
const CROSS_ARM = 13;
const LABEL_GAP = 48;
/** @type {[string, string, (mean: any) => string][]} */
const MEASURES = [
  ["Accuracy", "From each target to your mean gaze", (mean) => degrees(mean.accuracy_deg)],
  ["Precision", "From sample to sample (RMS)", (mean) => degrees(mean.rms_s2s_deg)],
  ["Spread", "Standard deviation", (mean) => degrees(mean.std_deg)],
  ["Data loss", "Samples without gaze, blinks included", (mean) => `${Math.round(100 * mean.data_loss)}%`],
];

/** @param {import("./verdict.js").Outcome} result */
export function showMeasures({ mode, cause, screen_mm, before, after }) {
  byId("map-figure").hidden = byId("measures").hidden = !after;
  if (!after) return;
  const [earlier, later] = cause === "worse" ? ["Saved", "New"] : ["Before", mode === "check" ? "Now" : "After"];
  const columns = [
    { className: "before", name: earlier, quality: before },
    { className: "after", name: later, quality: after },
  ].filter(({ quality }) => quality);

  const heads = columns.map(({ className, name }) => html("th", { scope: "col", className }, name));
  const rows = MEASURES.map(([name, meaning, format]) => {
    const cells = columns.map(({ quality }) => html("td", {}, format(quality.mean)));
    return html("tr", {}, html("th", { scope: "row" }, name, html("small", {}, meaning)), ...cells);
  });
  byId("measures").replaceChildren(html("thead", {}, html("tr", {}, html("td"), ...heads)), html("tbody", {}, ...rows));
  const keys = columns.map(({ className, name }) => html("span", { className }, `● ${name}`));
  byId("map-key").replaceChildren(html("span", {}, "+ Validation target"), ...keys);
  drawMap(screen_mm, before, after);
}

function drawMap(screenMm, before, after) {
  const height = (MAP_WIDTH * screenMm[1]) / screenMm[0];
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
    svg("g", { class: "before" }, ...(before?.targets ?? []).flatMap(cloud)),
    svg("g", { class: "after" }, ...after.targets.flatMap(cloud), ...after.targets.flatMap(label)),
  );
}
