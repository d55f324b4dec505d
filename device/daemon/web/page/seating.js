// Helps the user to sit well: an outline of the head as in a mirror, and the daemon's advice.

import { byId } from "./dom.js";

const MIRROR = { width: 400, height: 260 };
// A head at this distance sits well inside the dotted guide.
const GUIDE = { distanceMm: 550, eyeSeparation: 42 };
const EYE_RADIUS = 0.13;
// Longer than a blink.
const LOST_AFTER_MS = 600;
const READY_AFTER_MS = { wellPlaced: 1500, inView: 10000 };

export const REASONS = {
  no_daemon: "Waiting for Foveal.",
  no_camera: "Waiting for the camera.",
  tracker_error: "Tracking has failed.",
  unreadable: "The picture cannot be read.",
  no_face: "Face the camera.",
  too_dark: "It is too dark to see you.",
  too_small: "Come closer.",
  eyes_hidden: "Something hides your eyes.",
  head_turned: "Turn towards the screen.",
  blink: "Your eyes seem closed.",
  unclear: "Your eyes are hard to read. Try more light.",
  looking_away: "Look at the screen.",
};

const head = byId("head");
let seenMs = -Infinity;
let lostMs = performance.now();
let misplacedMs = lostMs;

/** The advice is only advice: somebody who cannot move must get to calibrate too. */
export const isSeated = () =>
  seenMs - misplacedMs > READY_AFTER_MS.wellPlaced || seenMs - lostMs > READY_AFTER_MS.inView;

export function showSeating({ distance_mm, frame_px, eyes_px, advice }) {
  seenMs = performance.now();
  if (advice.position) misplacedMs = seenMs;
  const [[leftX, leftY], [rightX, rightY]] = eyes_px;
  const x = MIRROR.width * (1 - (leftX + rightX) / 2 / frame_px[0]);
  const y = MIRROR.height * ((leftY + rightY) / 2 / frame_px[1]);
  const rollRad = -Math.atan2(rightY - leftY, rightX - leftX);
  const scale = (GUIDE.eyeSeparation * GUIDE.distanceMm) / distance_mm;
  head.style.transform = `translate(${x}px, ${y}px) rotate(${rollRad}rad) scale(${scale})`;
  head.setAttribute("class", advice.position ? "seen" : "seen well-placed");
  showCheck("position", advice.position, `About ${5 * Math.round(distance_mm / 50)} cm from the camera`);
  showCheck("light", advice.light, "Bright and even");
  showCheck("glare", advice.glare, "None near the eyes");
}

export function showFace({ valid, reason }) {
  for (const eye of head.querySelectorAll(".eye")) {
    eye.setAttribute("ry", String(reason === "blink" ? EYE_RADIUS / 5 : EYE_RADIUS));
  }
  if (valid || performance.now() - seenMs < LOST_AFTER_MS) return;
  lostMs = misplacedMs = performance.now();
  head.removeAttribute("class");
  showCheck("position", REASONS[reason] ?? reason);
  showCheck("light");
  showCheck("glare");
}

/** With neither advice nor praise, the check could not be made. */
function showCheck(name, advice, praise) {
  const item = byId(`check-${name}`);
  const text = advice ?? praise ?? "";
  item.className = advice ? "poor" : praise ? "fine" : "";
  // A screen reader would say it again each time that it is set.
  if (item.lastChild && item.lastChild.textContent !== text) item.lastChild.textContent = text;
}
