// Draws the targets that the daemon announces. Where they go, and when, is the routine's business.

import { html, placeAt, svg } from "./dom.js";

const SHRINK_MS = 500;

/** Its `element` needs parts.css, and fills a positioned parent, which must cover the screen. */
export class TargetView {
  #halo = svg("circle", { class: "halo", r: 46 });
  #target = html(
    "div",
    { className: "foveal-target" },
    svg(
      "svg",
      { viewBox: "-50 -50 100 100", "aria-hidden": true },
      this.#halo,
      // The bull's eye with a cross hair of Thaler and others (2013), which holds the eyes stillest.
      svg("circle", { class: "ink", r: 15 }),
      svg("path", { class: "cross", d: "M-16 0h32M0-16v32" }),
      svg("circle", { class: "ink", r: 4 }),
      svg("path", { class: "arrow", d: "M34-14 48 0 34 14" }),
    ),
  );
  element = html("div", { className: "foveal-targets" }, this.#target);

  /** @param {import("./foveal.js").Message} target */
  show({ x, y, travel_s, turn, path, path_s }) {
    const target = this.#target;
    const travelMs = 1000 * travel_s;
    const { left, top } = getComputedStyle(target);
    for (const animation of target.getAnimations()) animation.cancel();
    Object.assign(target.style, placeAt(x, y));
    if (turn) target.dataset.turn = turn;
    else delete target.dataset.turn;
    // It leaves at once and lands softly, so that the eyes can set off early.
    target.animate([{ left, top }, placeAt(x, y)], { duration: travelMs, easing: "cubic-bezier(0.1, 0.8, 0.2, 1)" });
    // The halo closes in on the centre, and takes the eyes with it.
    this.#halo.animate([{ scale: 1 }, { scale: 0.45 }], { delay: travelMs / 2, duration: SHRINK_MS, fill: "both" });
    if (path) target.animate(path.map(([x, y]) => placeAt(x, y)), { delay: travelMs, duration: 1000 * path_s });
  }
}
