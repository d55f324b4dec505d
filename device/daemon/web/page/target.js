// Draws the targets that the daemon announces. Where they go, and when, is the routine's business.

import { byId, placeAt } from "./dom.js";

const SHRINK_MS = 500;

const target = byId("target");
const halo = byId("halo");

export function resetTarget() {
  for (const animation of target.getAnimations()) animation.cancel();
  Object.assign(target.style, placeAt(0.5, 0.5));
  delete target.dataset.turn;
}

export function showTarget({ x, y, travel_s, turn, path, path_s }) {
  const travelMs = 1000 * travel_s;
  const { left, top } = getComputedStyle(target);
  resetTarget();
  Object.assign(target.style, placeAt(x, y));
  if (turn) target.dataset.turn = turn;
  // It leaves at once and lands softly, so that the eyes can set off early.
  target.animate([{ left, top }, placeAt(x, y)], { duration: travelMs, easing: "cubic-bezier(0.1, 0.8, 0.2, 1)" });
  // The halo closes in on the centre, and takes the eyes with it.
  halo.animate([{ scale: 1 }, { scale: 0.45 }], { delay: travelMs / 2, duration: SHRINK_MS, fill: "both" });
  if (path) {
    target.animate(path.map((point) => placeAt(point[0], point[1])), { delay: travelMs, duration: 1000 * path_s });
  }
}
