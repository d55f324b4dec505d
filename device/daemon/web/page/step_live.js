// A live gaze dot, over tiles that light up when they are looked at and buttons that answer to gaze.

import { sizeText, toViewportPx } from "./display.js";
import { byId, html, joined, placeAt } from "./dom.js";
import { known, screenSize } from "./known.js";
import { explainSample, LOST_AFTER_MS } from "./reasons.js";
import { show, update } from "./stage.js";

const DWELL_S = 2;
// One late sample must not stand for a long look.
const LONGEST_SAMPLE_S = 0.25;
// As the daemon has it.
const SAME_SIZE_SHARE = 0.04;

const dot = byId("gaze");
const tiles = [..."ABCDEFGHIJKL"].map((letter) => html("div", {}, letter));
byId("tiles").append(...tiles);

/**
 * @param {"Close" | "Done"} leaving
 * @param {number | null} leaveAfterS
 * @returns {Promise<"leave" | "touch-up" | "home">}
 */
export const showLive = (leaving, leaveAfterS) =>
  show("live", (step) => {
    const buttons = step.offer(byId("live-actions"), [
      { label: leaving, answer: "leave" },
      { label: "Touch up", answer: "touch-up" },
    ]);
    for (const button of buttons) button.append(html("small", {}, `Press, or look here for ${DWELL_S} seconds`));
    const dwell = dwelling(buttons);

    /** @type {string | null} */
    let trouble = null;
    let seenMs = performance.now();
    const drawNote = () => {
      byId("live-note").classList.toggle("trouble", Boolean(trouble));
      update(byId("live-note"), trouble ?? describeDot());
    };
    dot.className = "";
    step.follow(() => {
      buttons[1].hidden = !known.status?.profile.calibrated;
      drawNote();
    });
    step.onMessage("sample", (sample) => {
      const why = whyNoDot(sample);
      if (!why) seenMs = performance.now();
      // The client's own sample may be the last for a long time.
      const lasts = sample.problem || performance.now() - seenMs > LOST_AFTER_MS;
      if (sample.reason === "blink" && !lasts) return; // The dot would only flicker.
      trouble = lasts ? why : null;
      drawNote();
      drawDot(sample, Boolean(why));
      const lookedAt = why ? [] : document.elementsFromPoint(...toViewportPx(sample.smooth_x, sample.smooth_y));
      for (const tile of tiles) tile.classList.toggle("looked-at", lookedAt.includes(tile));
      dwell(lookedAt);
    });
    step.onKey("Escape", () => step.end("home"));
    step.onScreenLost(() => step.end("home"));
    if (leaveAfterS) step.goOnAfter(leaveAfterS, "Closing", "leave");
  });

function whyNoDot(sample) {
  if (!sample.valid) return explainSample(sample);
  if (sample.screen) return "You are looking at another screen.";
  const { smooth_x: x, smooth_y: y } = sample;
  const side = x < 0 ? "left of" : x > 1 ? "right of" : y < 0 ? "above" : y > 1 ? "below" : null;
  return side && `Your gaze is ${side} the screen.`;
}

function describeDot() {
  if (!known.status) return "";
  const { profile, screen } = known.status;
  const mm = screenSize()?.mm;
  const isOtherSize = mm?.some((side, axis) => Math.abs(side / screen.size_mm[axis] - 1) > SAME_SIZE_SHARE);
  if (mm && isOtherSize) {
    return `The dot is still for a screen of ${sizeText(screen.size_mm)}. Calibrate to use ${sizeText(mm)}.`;
  }
  if (!profile.fits) return "The profile does not fit, so the dot may be far off. Calibrate again.";
  return joined(
    profile.calibrated ? "Look around." : "Without a calibration the dot is only rough.",
    "Your gaze should be inside the ring two times in three.",
  );
}

/** Without gaze it fades where it last was, and off the screen it fades at the edge. */
function drawDot({ valid, screen, smooth_x, smooth_y, error_mm }, isFaded) {
  if (valid && !screen && known.status) {
    const [x, y] = [smooth_x, smooth_y].map((fraction) => Math.min(Math.max(fraction, 0), 1));
    Object.assign(dot.style, placeAt(x, y), { width: `${(200 * error_mm) / known.status.screen.size_mm[0]}%` });
  }
  dot.className = isFaded ? "faded" : "lit";
}

/**
 * Returns what to call with the elements under each sample. A button fills while it is looked at and drains
 * while it is not, so that a noisy gaze still presses it and a glance does not. A gaze that happens to rest on
 * one from the start must leave it first.
 * @param {HTMLElement[]} buttons
 */
function dwelling(buttons) {
  const heldS = buttons.map(() => 0);
  const armed = new Set();
  let lastMs = performance.now();
  return (lookedAt) => {
    const elapsedS = Math.min((performance.now() - lastMs) / 1000, LONGEST_SAMPLE_S);
    lastMs = performance.now();
    buttons.forEach((button, index) => {
      if (lookedAt.length && !lookedAt.includes(button)) armed.add(button);
      const isHeld = armed.has(button) && lookedAt.includes(button);
      heldS[index] = Math.max(heldS[index] + (isHeld ? elapsedS : -elapsedS), 0);
      button.style.setProperty("--dwell", String(heldS[index] / DWELL_S));
      if (heldS[index] >= DWELL_S) button.click();
    });
  };
}
