// The first step: sit well, and choose what to do. It is also where a run with no hands waits to start.

import { drawChoices, drawNames, fullMode, modeOfAddress } from "./choices.js";
import { doubtAbout, fillsScreen, sizeText } from "./display.js";
import { byId, everyOne, joined, sentence, setText } from "./dom.js";
import { known, screenSize, seating, whyNoPictures, whyNoRun } from "./known.js";
import { announce, show, update } from "./stage.js";

/** @typedef {import("./choices.js").Mode} Mode */

// Advice changes with every move of the head. Only what lasts is spoken.
const ADVICE_LASTS_MS = 1500;

byId("seat").prepend(seating.element);

/**
 * @param {string} problem What went wrong on the way here, or "".
 * @param {boolean} waiting Whether a run starts by itself as soon as it can.
 * @returns {Promise<Mode | "try" | "size" | "profiles" | "seated">}
 */
export const showHome = (problem, waiting) =>
  show("home", (step) => {
    const form = byId("choices");
    const draw = () => {
      drawChoices();
      drawFacts();
      update(byId("home-problem"), problem);
      update(byId("home-note"), describeNext(waiting));
    };
    const stopWaiting = (why = problem) => {
      [waiting, problem] = [false, why];
      draw();
    };
    const press = ({ value, ariaDisabled }) => {
      if (ariaDisabled === "true") announce(whyNoRun() ?? "");
      else step.end(value === "replace" ? fullMode() : value);
    };

    step.follow(() => {
      drawNames();
      draw();
    });
    step.listen(window, "resize", draw);
    step.listen(form, "input", () => stopWaiting(""));
    step.listen(form, "click", ({ target }) => target instanceof HTMLButtonElement && press(target));
    step.listen(form, "submit", () => press(mainButton()));
    step.onHands(() => waiting && stopWaiting());
    step.onMessage("cancel", ({ because }) => waiting && stopWaiting(sentence(`nothing will start: ${because}`)));
    step.onMessage("seating", () => {
      if (waiting && seating.isSeated && fillsScreen() && !document.hidden && !whyNoRun()) step.end("seated");
    });
    speakAdvice(step);
  });

function mainButton() {
  const [asked] = everyOne("#home-actions button:not([hidden])").filter((each) => each.id === modeOfAddress());
  return /** @type {HTMLButtonElement} */ (asked ?? byId("start"));
}

function describeNext(waiting) {
  const obstacle = whyNoRun();
  if (obstacle) return joined(obstacle, waiting && "The run starts by itself when it can.");
  if (!waiting) return "Then follow a dot with your eyes. With nine targets it takes about 15\u00a0seconds.";
  if (!fillsScreen()) return "Press Enter to fill the screen and start.";
  return "The run starts by itself once you are in view and well placed. Any key stays here.";
}

function drawFacts() {
  const { status } = known;
  const size = screenSize();
  const camera = status?.camera.state === "running" && status.camera;
  setText(byId("camera"), camera ? `${camera.name ?? "Replay"}, ${camera.frame_px?.join(" × ")}.` : "");
  const summary = size ? `Screen: ${sizeText(size.mm)}, ${size.from}.` : "Screen: its size is not known yet.";
  setText(byId("screen-summary"), joined(summary, size && doubtAbout(size.mm)?.text));
  // The daemon would refuse any other size than its settings give.
  byId("change-size").hidden = !status || (status.screen.origin === "settings" && !size?.isGiven);
  byId("open-profiles").hidden = !status || !(known.profiles.length || known.deleted.length);

  // The keyboard follows the main button, which may appear only once the profiles are known.
  const main = mainButton();
  const hadFocus = document.activeElement?.matches("#home .primary, body");
  for (const button of everyOne("#home-actions button")) {
    button.classList.toggle("primary", button === main);
    // Not `disabled`, which would drop the keyboard's focus and hide the reason from a screen reader.
    button.ariaDisabled = String(Boolean(button.id === "try" ? whyNoPictures() : whyNoRun()));
  }
  if (hadFocus) main.focus({ preventScroll: true });
}

/** @param {import("./stage.js").Step<any>} step */
function speakAdvice(step) {
  let [latest, spoken, sinceMs] = ["", "", 0];
  step.onMessage("sample", () => {
    if (seating.advice !== latest) [latest, sinceMs] = [seating.advice, performance.now()];
    if (latest === spoken || performance.now() - sinceMs < ADVICE_LASTS_MS) return;
    spoken = latest;
    announce(latest || "You are well placed.");
  });
}

// Enter in the form is a press of the main button, and never a new page.
byId("choices").onsubmit = (event) => event.preventDefault();
