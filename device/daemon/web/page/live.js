// A live gaze dot, over tiles that light up when they are looked at.

import { byId, html, placeAt } from "./dom.js";
import { REASONS } from "./seating.js";

const dot = byId("gaze");
const tiles = [..."ABCDEFGHIJKL"].map((letter) => html("div", {}, letter));
byId("tiles").append(...tiles);

export function showGaze({ valid, reason, smooth_x, smooth_y, error_mm }, screenWidthMm) {
  if (reason === "blink") return; // The dot would only flicker.
  dot.classList.toggle("valid", valid);
  byId("live-note").textContent = valid
    ? "Look around. Your gaze should be inside the ring two times in three."
    : (REASONS[reason] ?? reason);
  let lookedAt = [];
  if (valid) {
    Object.assign(dot.style, placeAt(smooth_x, smooth_y), { width: `${(200 * error_mm) / screenWidthMm}%` });
    const { top, width, height } = byId("live").getBoundingClientRect();
    lookedAt = document.elementsFromPoint(smooth_x * width, top + smooth_y * height);
  }
  for (const tile of tiles) tile.classList.toggle("looked-at", lookedAt.includes(tile));
}
