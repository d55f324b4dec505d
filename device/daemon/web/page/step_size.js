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

/** Resolves to whether there is now a size to calibrate with. It asks only if there is none, or it is surely wrong. */
export async function settleSize() {
  const size = screenSize();
  if (!size) return askForSize();
  const doubt = doubtAbout(size.mm);
  if (!doubt?.grave || vouchedFor === String(size.mm)) return true;
  const isFixed = known.status?.screen.origin === "settings";
  const remedy = isFixed && "To change it, start Foveal with another --screen-mm.";
  const answer = await ask("Is the screen's size right?", joined(doubt.text, remedy), [
    { label: "Back", answer: "back" },
    ...(isFixed ? [] : [{ label: "Change it", answer: "change" }]),
    { label: "It is right: use it", answer: "use" },
  ]);
  if (answer === "use") vouchedFor = String(size.mm);
  return answer === "change" ? askForSize() : answer === "use";
}
