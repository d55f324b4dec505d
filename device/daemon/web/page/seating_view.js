// Helps the user to sit well: an outline of the head as in a mirror, and the daemon's advice.

import { html, setText, svg } from "./dom.js";
import { explainSample, LOST_AFTER_MS } from "./reasons.js";

const MIRROR = { width: 400, height: 260 };
// A head at this distance sits well inside the dotted guide.
const GUIDE = { distanceMm: 550, eyeSeparation: 42 };
const EYE_RADIUS = 0.13;
const SEATED_AFTER_MS = { wellPlaced: 1500, inView: 10000 };
// With these somebody is there, whom a calibration may yet read: by one eye, or through narrow lids.
const FACE_IS_THERE = ["blink", "unclear", "eyes_hidden", "head_turned", "looking_away"];
const OUTLINE = "M0-1.55C.8-1.55 1.27-.95 1.27-.05 1.27 .95 .72 1.7 0 1.7S-1.27 .95-1.27-.05C-1.27-.95-.8-1.55 0-1.55Z";

/** Give it each `seating` and each `sample`. Its `element` needs parts.css. */
export class SeatingView {
  #eyes = [-0.5, 0.5].map((cx) => svg("ellipse", { class: "eye", cx, rx: EYE_RADIUS, ry: EYE_RADIUS }));
  #head = svg(
    "g",
    { class: "head" },
    svg("path", { d: OUTLINE }),
    svg("path", { class: "line", d: "M.02 .25l-.1 .38h.17M-.32 1q.32.2.64 0" }),
    ...this.#eyes,
  );
  #checks = { position: check("Position"), light: check("Light"), glare: check("Glare") };
  /** @type {string | null} Why there has been no gaze for longer than a blink. */
  #reason = null;
  #gazeMs = performance.now();
  #seenMs = -Infinity;
  #lostMs = performance.now();
  #misplacedMs = this.#lostMs;
  element = html(
    "div",
    { className: "foveal-seating" },
    svg(
      "svg",
      { viewBox: `0 0 ${MIRROR.width} ${MIRROR.height}`, role: "img", "aria-label": "Your head, as in a mirror" },
      svg("ellipse", { class: "guide", cx: 200, cy: 136, rx: 80, ry: 100 }),
      this.#head,
    ),
    html("ul", {}, ...Object.values(this.#checks)),
  );

  get isInView() {
    return this.#seenMs > this.#lostMs;
  }

  /** The advice is only advice: somebody who cannot move must get to calibrate too. */
  get isSeated() {
    const { wellPlaced, inView } = SEATED_AFTER_MS;
    return this.#seenMs - this.#misplacedMs > wellPlaced || this.#seenMs - this.#lostMs > inView;
  }

  /** What the user should change, as one text. It is empty if nothing. */
  get advice() {
    return [...this.element.querySelectorAll(".poor span")].map((text) => text.textContent).join(" ");
  }

  /** @param {import("./foveal.js").Message} seating */
  showSeating({ distance_mm, frame_px, eyes_px, advice }) {
    const reason = this.#reason;
    if (reason && !FACE_IS_THERE.includes(reason)) return;
    const placing = reason ? explainSample({ reason }) : advice.position;
    this.#seenMs = performance.now();
    if (placing) this.#misplacedMs = this.#seenMs;
    const [[leftX, leftY], [rightX, rightY]] = eyes_px;
    const x = MIRROR.width * (1 - (leftX + rightX) / 2 / frame_px[0]);
    const y = MIRROR.height * ((leftY + rightY) / 2 / frame_px[1]);
    const rollRad = -Math.atan2(rightY - leftY, rightX - leftX);
    const scale = (GUIDE.eyeSeparation * GUIDE.distanceMm) / distance_mm;
    this.#head.style.transform = `translate(${x}px, ${y}px) rotate(${rollRad}rad) scale(${scale})`;
    this.#head.setAttribute("class", placing ? "head seen" : "head seen well-placed");
    const { position, light, glare } = this.#checks;
    showCheck(position, placing, `About ${5 * Math.round(distance_mm / 50)} cm from the camera`);
    showCheck(light, advice.light, "Bright and even");
    showCheck(glare, advice.glare, "None near the eyes");
  }

  /** @param {import("./foveal.js").Message} sample */
  showSample({ valid, reason, problem }) {
    for (const eye of this.#eyes) eye.setAttribute("ry", String(reason === "blink" ? EYE_RADIUS / 5 : EYE_RADIUS));
    const nowMs = performance.now();
    if (valid) this.#gazeMs = nowMs;
    // A sample with a problem is the client's own, and no other may follow it.
    this.#reason = problem || nowMs - this.#gazeMs > LOST_AFTER_MS ? reason : null;
    if (!this.#reason || (FACE_IS_THERE.includes(reason) && nowMs - this.#seenMs < LOST_AFTER_MS)) return;
    this.#lostMs = this.#misplacedMs = nowMs;
    this.#head.setAttribute("class", "head");
    showCheck(this.#checks.position, explainSample({ reason }));
    showCheck(this.#checks.light);
    showCheck(this.#checks.glare);
  }
}

const check = (name) => html("li", {}, html("b", {}, name), html("span"));

/** With neither advice nor praise, the check could not be made. */
function showCheck(item, advice, praise) {
  item.className = advice ? "poor" : praise ? "fine" : "";
  setText(item.lastChild, advice ?? praise ?? "");
}
