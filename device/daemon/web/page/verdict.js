// What to say of each way that a run can end, and what can be done next.

import { dateText, degrees, joined, sentence } from "./dom.js";
import { profileNamed, profilesAreSettled } from "./known.js";

/**
 * @typedef {object} Outcome The daemon's `calibration` message, or as much of one as the page can tell.
 * @property {import("./choices.js").Mode} mode
 * @property {string} profile
 * @property {boolean} passed
 * @property {string} failure
 * @property {null | "eyes" | "camera" | "worse" | "limit" | "cancelled" | "error" | "size" | "refused"} cause
 *   "camera" is any lack of pictures. The last two are the page's own, for a run that could not start.
 * @property {number | null} [savedBeforeUnixS] Only where the daemon's own result never came.
 * @property {number} [run]
 * @property {any} [before]
 * @property {any} [after]
 * @property {number[]} [screen_mm]
 * @property {number} [distance_mm]
 * @property {number} [drift_deg]
 * @property {number} [limit_deg]
 * @property {{ time_unix_s: number } | null} [replaced]
 * @property {string | null} [suggested_eye]
 * @property {string | null} [frames_folder]
 * @property {string | null} [frames_problem]
 */
/** @typedef {"try" | "again" | "eye" | "undo" | "keep" | "touch-up" | "replace" | "home" | "close"} Next */
/**
 * @typedef {object} Verdict
 * @property {string} heading
 * @property {string} text
 * @property {[Next, string][]} offers Each with its label, the likeliest first.
 * @property {"try" | "retry" | "wait" | "finish"} unattended What follows if nobody chooses.
 */

/** @type {[Next, string]} */
const AGAIN = ["again", "Try again"];
/** @type {[Next, string]} */
const TRY = ["try", "Try it"];

/**
 * @param {Outcome} outcome
 * @returns {Verdict}
 */
export function verdictOn(outcome) {
  const verdict = outcome.passed ? onPass(outcome) : onFailure(outcome);
  const eye = outcome.suggested_eye;
  if (eye) {
    verdict.text += ` Your ${eye} eye followed the targets better, and may do better alone.`;
    verdict.offers.splice(outcome.cause === "eyes" ? 0 : 1, 0, ["eye", `Calibrate my ${eye} eye`]);
  }
  verdict.offers.push(["home", "Back"]);
  return verdict;
}

/**
 * @param {Outcome} outcome
 * @returns {Verdict}
 */
function onPass({ mode, profile, after, distance_mm = 0, drift_deg, limit_deg, replaced }) {
  /** @type {[Next, string][]} */
  const offers = replaced || mode === "add" || mode === "touch-up" ? [TRY, ["undo", "Undo"]] : [TRY];
  if (mode === "touch-up") {
    const text = `Corrected a drift of ${degrees(drift_deg)} in “${profile}”.`;
    return { heading: "Touched up", text, offers, unattended: "try" };
  }
  const { accuracy_deg } = after.mean;
  if (mode === "check") {
    const text = `“${profile}” is ${degrees(accuracy_deg)} off, within the limit of ${
      degrees(limit_deg)
    }. Nothing has changed.`;
    return { heading: "The check passed", text, offers, unattended: "finish" };
  }
  const errorCm = (distance_mm * Math.tan((accuracy_deg * Math.PI) / 180)) / 10;
  const replacing = replaced ? `, in place of the one from ${dateText(replaced.time_unix_s)}` : "";
  const text = joined(
    `${mode === "add" ? "Added to" : "Saved as"} “${profile}”${replacing}.`,
    `On targets that were left out of the fit, the gaze was ${errorCm.toFixed(1)} cm off.`,
  );
  return { heading: "Calibrated", text, offers, unattended: "try" };
}

/**
 * @param {Outcome} outcome
 * @returns {Verdict}
 */
function onFailure(outcome) {
  const { cause, profile } = outcome;
  const text = `${sentence(outcome.failure)} ${whatChanged(outcome)}`;
  switch (cause) {
    case "worse":
      return {
        heading: `The saved “${profile}” did better`,
        text,
        offers: [["try", "Keep the saved one"], ["keep", "Use the new one"], AGAIN],
        unattended: "try",
      };
    case "limit":
      return {
        heading: `“${profile}” failed the check`,
        text,
        offers: [["touch-up", "Touch up"], ["replace", "Calibrate"]],
        unattended: "finish",
      };
    case "camera":
      return { heading: "The run was interrupted", text, offers: [AGAIN], unattended: "wait" };
    case "cancelled":
      return { heading: "The run was stopped", text, offers: [AGAIN], unattended: "finish" };
    case "size":
      return { heading: "The run cannot start", text, offers: [["again", "Settle the size"]], unattended: "finish" };
    case "refused":
      return { heading: "The run cannot start", text, offers: [], unattended: "finish" };
    default:
      return { heading: "That did not work", text, offers: [AGAIN], unattended: "retry" };
  }
}

/** @param {Outcome} outcome */
function whatChanged({ mode, profile, savedBeforeUnixS }) {
  if (savedBeforeUnixS !== undefined && mode !== "check") {
    if (!profilesAreSettled()) return `“${profile}” has not changed, unless the run was already being saved.`;
    const isNew = (profileNamed(profile)?.time_unix_s ?? null) !== savedBeforeUnixS;
    if (isNew) return `The run had finished, and “${profile}” was saved.`;
  }
  return "No profile has changed.";
}
