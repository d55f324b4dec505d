// A run: the countdown, and then the targets. However it ends, it has an outcome to show.

import { doubtAbout } from "./display.js";
import { byId, joined, setText } from "./dom.js";
import { foveal, profileNamed, seating, whyNoPictures } from "./known.js";
import { announce, show, update } from "./stage.js";
import { TargetView } from "./target_view.js";

/** @typedef {import("./verdict.js").Outcome} Outcome */
/** @typedef {ReturnType<typeof import("./choices.js").readChoices>} Choices */

const COUNTDOWN_S = { short: 2, full: 3, moreToRead: 3 };
// The routine outlasts a shorter gap by showing a target again.
const CAMERA_PATIENCE_S = 2;
const UNFINISHED = "foveal-unfinished-run";
const PURPOSES = { replace: "Calibrating", add: "Adding to", "touch-up": "Touching up", check: "Checking" };

/**
 * Resolves to null if it has to wait: for the camera or, if nobody pressed a button, for a face.
 * @param {Choices} choices
 * @param {string} name The profile that the daemon will act on.
 * @returns {Promise<Outcome | null>}
 */
export async function run(choices, name, needsFace) {
  const facts = { mode: choices.mode, profile: name, passed: false };
  // With no result from the daemon, only the profile's time tells whether the run was saved.
  const unfinished = { ...facts, savedBeforeUnixS: profileNamed(name)?.time_unix_s ?? null };
  sessionStorage.setItem(UNFINISHED, JSON.stringify(unfinished));
  try {
    const ready = await showReady(choices, name, needsFace);
    if (ready === "wait") return null;
    if (ready !== "go") return { ...facts, cause: "cancelled", failure: ready.stopped };
    return await showTargets(choices, unfinished);
  } finally {
    // A reload hides the page first, and that ends the run.
    if (!document.hidden) forgetUnfinishedRun();
  }
}

/** @returns {Outcome | null} Of a run that this tab was in when it was reloaded or left. */
export function unfinishedRun() {
  const stored = sessionStorage.getItem(UNFINISHED);
  return stored && { ...JSON.parse(stored), cause: "cancelled", failure: "the page was reloaded" };
}

export const forgetUnfinishedRun = () => sessionStorage.removeItem(UNFINISHED);

/**
 * @param {import("./stage.js").Step<any>} step
 * @param {(why: string) => void} act
 */
function onStop(step, act) {
  step.onKey("Escape", () => act("you pressed Esc"));
  step.onMessage("cancel", ({ because }) => act(because));
  step.onScreenLost(act);
}

/**
 * @param {Choices} choices
 * @returns {Promise<"go" | "wait" | { stopped: string }>}
 */
const showReady = (choices, name, needsFace) =>
  show("ready", (step) => {
    const { mode, targets, pace, head_turns, eye, screen_mm } = choices;
    const instruction = targets === "pursuit"
      ? "Follow the dot with your eyes"
      : "Look at the centre of the dot until it moves";
    const moreToRead = joined(
      pace === "manual" && "Press the space bar, or click, each time the eyes are on it.",
      head_turns && "When an arrow shows, turn your head a little that way and keep your eyes on the dot.",
      screen_mm && doubtAbout(screen_mm) && `${doubtAbout(screen_mm)?.text} It is used as given.`,
    );
    const purpose = `${PURPOSES[mode]} “${name}”${eye && eye !== "both" ? `, by your ${eye} eye` : ""}.`;
    setText(byId("instruction"), instruction);
    setText(byId("instruction-more"), joined(purpose, moreToRead, "Blink as you like. Esc cancels."));

    const seconds = (mode === "touch-up" ? COUNTDOWN_S.short : COUNTDOWN_S.full) +
      (moreToRead ? COUNTDOWN_S.moreToRead : 0);
    const tick = (left) => setText(byId("countdown"), String(left));
    step.countDown(seconds, tick, () => step.end(needsFace && !seating.isInView ? "wait" : "go"));
    step.follow(() => whyNoPictures() && step.end("wait"));
    onStop(step, (stopped) => step.end({ stopped }));
  });

/**
 * @param {Choices} choices
 * @returns {Promise<Outcome>}
 */
const showTargets = (choices, unfinished) =>
  show("targets", (step) => {
    const view = new TargetView();
    byId("target-place").replaceChildren(view.element);
    const stopping = new AbortController();
    onStop(step, (why) => stopping.abort(why));

    let blameCamera = false;
    onLastingGap(step, (why) => {
      blameCamera = !stopping.signal.aborted;
      stopping.abort(why);
    });

    if (choices.pace === "manual") {
      const advance = () => foveal.request("advance").catch(() => {});
      step.onKey(" ", advance);
      step.listen(view.element, "pointerdown", advance);
    }
    const draw = (target) => {
      view.show(target);
      if (target.turn) announce(`Turn your head ${target.turn}.`);
    };
    foveal.calibrate(draw, choices, { signal: stopping.signal }).then(
      (result) => step.end(blameCamera && result.cancelled ? { ...result, cause: "camera" } : result),
      (error) => step.end({ ...unfinished, cause: foveal.problem ? "camera" : "error", failure: error.message }),
    );
  });

/**
 * Says so while there are no pictures, and acts if that lasts.
 * @param {import("./stage.js").Step<any>} step
 * @param {(why: string) => void} act
 */
function onLastingGap(step, act) {
  const giveUp = () => act(foveal.problem ? "Foveal stopped answering" : "the camera stopped sending pictures");
  /** @type {(() => void) | null} */
  let stopWaiting = null;
  step.follow(() => {
    const why = whyNoPictures();
    update(byId("targets-note"), why ?? "");
    if (why) stopWaiting ??= step.countDown(CAMERA_PATIENCE_S, () => {}, giveUp);
    else {
      stopWaiting?.();
      stopWaiting = null;
    }
  });
}
