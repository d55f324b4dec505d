// The page as a state machine. Each state is a function that shows a step, waits for its answer, and returns the
// next state. What a step shows is in its own step_*.js, and no step decides what follows it.

import { amendAddress, openedForOneRun, query } from "./address.js";
import { drawBar } from "./bar.js";
import { chooseEye, forgetChoices, modeOfAddress, readChoices } from "./choices.js";
import { fillScreen } from "./display.js";
import { byId, dateText, sentence } from "./dom.js";
import { catchUp, follow, foveal, known, whyNoRun } from "./known.js";
import { showHome } from "./step_home.js";
import { showLive } from "./step_live.js";
import { manageProfiles } from "./step_profiles.js";
import { ask } from "./step_question.js";
import { showResult } from "./step_result.js";
import { forgetUnfinishedRun, run, unfinishedRun } from "./step_run.js";
import { askForSize, settleSize, whySizeIsOpen } from "./step_size.js";
import { verdictOn } from "./verdict.js";

/** @typedef {() => Promise<State>} State */
/** @typedef {import("./verdict.js").Outcome} Outcome */
/**
 * @typedef {object} Attempt What the user wants done, through all its tries.
 * @property {import("./choices.js").Mode} mode
 * @property {string | null} [profile] In place of the form's. Null is the one in use.
 * @property {string} [mayReplace] The profile whose replacement has been agreed to.
 * @property {number} [failures]
 */

// How long a step waits for a user with no hands to read it.
const READING_S = { result: 12, touchUp: 3, failure: 6, question: 10, last: 60 };
// After this many failures in a row, somebody has to ask for another try.
const MAX_FAILURES = 3;

/** @type {string | null} A cancel holds until the user asks again, even if it came between two steps. */
let cancelledBecause = null;
foveal.on("cancel", ({ because }) => (cancelledBecause = because));

/**
 * @param {Attempt | null} waiting What starts by itself once the user is seated.
 * @returns {State}
 */
const home = (problem = "", waiting = null) => async () => {
  const answer = await showHome(problem, Boolean(waiting));
  if (answer === "try") return live(false);
  if (answer === "size") await askForSize();
  else if (answer === "profiles") await manageProfiles();
  else if (answer !== "seated") return begin({ mode: answer }, false);
  else if (waiting) return begin(waiting, true);
  return home();
};

/**
 * @param {Attempt} attempt
 * @returns {State}
 */
const begin = (attempt, unattended) => async () => {
  // Whatever happens from here on, a reload starts nothing.
  amendAddress({ start: null });
  if (!unattended) cancelledBecause = null;
  await fillScreen();
  /** @param {Outcome["cause"]} cause */
  const cannotStart = (cause, failure) =>
    result({ mode: attempt.mode, profile: "", passed: false, cause, failure }, attempt);
  if (whyNoRun()) return home("", attempt);
  if (unattended && whySizeIsOpen()) return cannotStart("size", whySizeIsOpen());
  if (!(await settleSize())) return home();

  const choices = readChoices(attempt.mode);
  if (attempt.profile !== undefined) choices.profile = attempt.profile;
  // The daemon refuses now what it would refuse after the countdown.
  const plan = await foveal.request("calibrate", { ...choices, dry_run: true }).catch((error) => error);
  if (plan instanceof Error) {
    if (whyNoRun()) return home("", attempt);
    return unattended ? cannotStart("refused", plan.message) : home(sentence(plan.message));
  }
  if (cancelledBecause) return cannotStart("cancelled", cancelledBecause);

  const { profile, replaces } = plan;
  // By name, so that it is still this one if another is put to use meanwhile. A path is no name to ask for.
  if (!/[\\/]/.test(profile)) choices.profile = profile;
  const isAskedFor = modeOfAddress() === "replace" && profile === query.get("profile");
  if (replaces && !isAskedFor && profile !== attempt.mayReplace) {
    if (!(await confirmReplacing(replaces, unattended))) return home();
    return begin({ ...attempt, mayReplace: profile }, unattended);
  }

  const outcome = await run(choices, profile, unattended);
  return outcome ? result(outcome, attempt) : home("", attempt);
};

const confirmReplacing = ({ name, time_unix_s }, unattended) =>
  ask(
    `Replace the profile “${name}”?`,
    `It is from ${dateText(time_unix_s)}. If it is somebody else's, go back and type a name of your own. ` +
      "A replacement can be undone.",
    [{ label: "Back", answer: false }, { label: `Replace “${name}”`, answer: true }],
    (step) => unattended && step.goOnAfter(READING_S.question, "Going on", true),
  );

/**
 * @param {Outcome} outcome
 * @param {Attempt} attempt
 * @returns {State}
 */
const result = (outcome, attempt) => async () => {
  const { mode, profile, passed, suggested_eye } = outcome;
  if (passed && mode !== "check") forgetChoices();
  // The bar must name the new profile as the verdict does.
  if (outcome.run) await catchUp().catch(() => {});

  const { heading, text, unattended } = verdictOn(outcome);
  const failures = (attempt.failures ?? 0) + (unattended === "retry" ? 1 : 0);
  const givesUp = failures >= MAX_FAILURES;
  const answer = await showResult(outcome, goingOn(givesUp ? "finish" : unattended, outcome));
  forgetUnfinishedRun();

  const withOneEye = () => {
    chooseEye(suggested_eye);
    return { ...attempt, mode: /** @type {const} */ ("replace"), ...(passed && { mayReplace: profile }) };
  };
  switch (answer) {
    case "unattended":
      if (unattended === "try") return live(true);
      // Through the first step, which waits for the camera and a face.
      return home(`The last run: ${text}`, {
        ...(suggested_eye && mode === "replace" ? withOneEye() : attempt),
        failures,
      });
    case "try":
      return live(false);
    case "again":
      return begin({ ...attempt, failures: 0 }, false);
    case "eye":
      return begin({ ...withOneEye(), failures: 0 }, false);
    case "touch-up":
    case "replace":
      return begin({ mode: answer, profile: attempt.profile }, false);
    case "keep":
      return result(await keepWorse(outcome), attempt);
    case "undo":
      await foveal.request("undo_profile", { name: profile });
      return home(`Undone: the earlier “${profile}” is back.`);
    case "close":
      return closed(heading, text);
    case "home":
      return home();
  }
};

/**
 * @param {import("./verdict.js").Verdict["unattended"]} unattended
 * @param {Outcome} outcome
 * @returns {Parameters<typeof showResult>[1]}
 */
function goingOn(unattended, { mode, passed, suggested_eye }) {
  if (unattended === "try") {
    return [mode === "touch-up" ? READING_S.touchUp : READING_S.result, "Going on", "unattended"];
  }
  if (unattended === "retry" || unattended === "wait") {
    const how = suggested_eye && mode === "replace" ? ` with your ${suggested_eye} eye` : "";
    return [READING_S.failure, `Trying again${how}`, "unattended"];
  }
  // A page that fills the screen must not trap a user who cannot close it.
  if (unattended === "finish" && openedForOneRun) {
    return [passed ? READING_S.result : READING_S.last, "Closing", "close"];
  }
  return null;
}

/**
 * @param {Outcome} refused
 * @returns {Promise<Outcome>} The run's new result, which the daemon sends to everyone.
 */
function keepWorse({ run }) {
  let stop;
  return new Promise((resolve, reject) => {
    const stops = [foveal.on("calibration", resolve), foveal.on("close", ({ problem }) => reject(new Error(problem)))];
    stop = () => stops.forEach((each) => each());
    foveal.request("keep_calibration", { run }).catch(reject);
  }).finally(() => stop());
}

/** @returns {State} */
const live = (unattended) => async () => {
  await fillScreen();
  const answer = await showLive(
    openedForOneRun ? "Close" : "Done",
    openedForOneRun && unattended ? READING_S.last : null,
  );
  if (answer === "touch-up") {
    cancelledBecause = null;
    return begin({ mode: "touch-up", profile: null }, true);
  }
  if (answer === "home" || !openedForOneRun) return home();
  return closed("Finished", known.status ? `The profile in use is “${known.status.profile.name}”.` : "");
};

/**
 * A browser lets a page close only a window that has shown nothing else. Leaving the daemon ends the command anyway.
 * @returns {State}
 */
const closed = (heading, text) => async () => {
  byId("bar").hidden = true;
  foveal.close();
  document.exitFullscreen?.().catch(() => {});
  window.close();
  await ask(heading, `${text} You can close this page.`.trim(), [{ label: "Open it again", answer: null }]);
  location.reload();
  return new Promise(() => {});
};

async function main() {
  follow(drawBar);
  const unfinished = unfinishedRun();
  let state = unfinished
    ? result(unfinished, { mode: unfinished.mode, profile: unfinished.profile })
    : home("", openedForOneRun ? { mode: modeOfAddress() } : null);
  while (true) {
    state = await state().catch((error) => home(sentence(error.message)));
  }
}

main();
