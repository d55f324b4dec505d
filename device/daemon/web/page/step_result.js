// Shows how a run ended. The verdict and what to do next come first, so that any screen has them in view.

import { byId, setText } from "./dom.js";
import { showMeasures } from "./result_map.js";
import { show, update } from "./stage.js";
import { verdictOn } from "./verdict.js";

/** @typedef {import("./verdict.js").Next} Next */

/**
 * @param {import("./verdict.js").Outcome} outcome
 * @param {[number, string, Next | "unattended"] | null} unattended The seconds, words and answer for going on unasked.
 * @returns {Promise<Next | "unattended">}
 */
export const showResult = (outcome, unattended) =>
  show("result", (step) => {
    const { heading, offers } = verdictOn(outcome);
    const { frames_folder, frames_problem } = outcome;
    setText(byId("verdict"), heading);
    step.follow(() => update(byId("explanation"), verdictOn(outcome).text));
    setText(byId("frames-note"), frames_folder ? `The frames are in ${frames_folder}` : (frames_problem ?? ""));
    showMeasures(outcome);
    step.offer(byId("result-actions"), offers.map(([answer, label]) => ({ label, answer })));
    step.onKey("Escape", () => step.end("home"));
    if (unattended) step.goOnAfter(...unattended);
  });
