// Settles how large the screen is.

import { doubtAbout, fillScreen } from "./display.js";
import { byId, html, joined } from "./dom.js";
import { giveScreenSize, known, screenSize } from "./known.js";
import { SizeForm } from "./size_form.js";
import { show } from "./stage.js";
import { ask } from "./step_question.js";

const LAPTOP_WIDTH_MM = 344;
let vouchedFor = "";

/** Resolves to whether a size was chosen. */
export async function askForSize() {
  await fillScreen();
  /** @type {import("./display.js").Size | null} */
  const mm = await show("size", (step) => {
    const form = new SizeForm(screenSize()?.mm ?? [LAPTOP_WIDTH_MM], (mm) => step.end(mm));
    form.actions.append(html("button", { type: "button", onclick: () => step.end(null) }, "Back"));
    byId("size-place").replaceChildren(form.element);
    step.onKey("Escape", () => step.end(null));
    step.onScreenLost(() => step.end(null));
  });
  if (!mm) return false;
  giveScreenSize(mm);
  vouchedFor = String(mm);
  return true;
}

/** Why somebody must be asked about the size before a run, or null. */
export function whySizeIsOpen() {
  const size = screenSize();
  if (!size) return "The screen's size is not known. Give it here, or with --screen-mm.";
  // A profile's size was agreed to when the profile was made.
  const isAgreed = vouchedFor === String(size.mm) || (!size.isGiven && known.status?.screen.origin === "profile");
  const doubt = doubtAbout(size.mm);
  return doubt?.grave && !isAgreed ? doubt.text : null;
}

/** Resolves to whether there is now a size to calibrate with. */
export async function settleSize() {
  const [size, why] = [screenSize(), whySizeIsOpen()];
  if (!why) return true;
  if (!size) return askForSize();
  const isFixed = known.status?.screen.origin === "settings";
  const remedy = isFixed && "To change it, start Foveal with another --screen-mm.";
  const answer = await ask("Is the screen's size right?", joined(why, remedy), [
    { label: "Back", answer: "back" },
    ...(isFixed ? [] : [{ label: "Change it", answer: "change" }]),
    { label: "It is right: use it", answer: "use" },
  ]);
  if (answer === "use") vouchedFor = String(size.mm);
  return answer === "change" ? askForSize() : answer === "use";
}
