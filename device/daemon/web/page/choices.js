// The first step's form: filled in from the address, and read as the fields of a `calibrate` request.

import { amendAddress, isSet, query } from "./address.js";
import { screenPx } from "./display.js";
import { byId, dateText, html, setText } from "./dom.js";
import { known, profileNamed, screenSize } from "./known.js";

/** @typedef {"replace" | "add" | "touch-up" | "check"} Mode */

const form = byId("choices");
// Until somebody chooses, a profile keeps the eye that it has.
let eyeIsChosen = query.has("eye");

/** @returns {Mode} A mode that the daemon does not know is for it to refuse. */
export const modeOfAddress = () => /** @type {Mode} */ (query.get("mode") ?? "replace");

/** The profile that the form is about. */
const chosenName = () => form.profile.value.trim() || known.status?.profile.name;

/** @returns {Mode} What the button Calibrate does. */
export const fullMode = () => (form.add.checked && profileNamed(chosenName()) ? "add" : "replace");

export function chooseEye(eye) {
  form.eye.value = eye;
  eyeIsChosen = true;
}

/** Once a profile is saved it is the one in use, and whatever allowed that is spent. */
export function forgetChoices() {
  form.profile.value = "";
  form.add.checked = eyeIsChosen = false;
  amendAddress({ profile: null, mode: null, eye: null, keep_if_worse: null });
}

export function drawChoices() {
  const name = chosenName();
  const saved = profileNamed(name);
  form.profile.placeholder = known.status?.profile.name ?? "";
  if (!eyeIsChosen) form.eye.value = saved?.eye ?? "both";
  for (const id of ["touch-up", "check", "add-choice"]) byId(id).hidden = !saved || Boolean(saved.error);
  setText(byId("profile-note"), name ? describeEffect(name, saved) : "");
}

export function drawNames() {
  byId("names").replaceChildren(...known.profiles.map(({ name }) => html("option", { value: name })));
}

/** @param {import("./known.js").Summary | undefined} saved */
function describeEffect(name, saved) {
  if (!saved) return `Calibrating makes a new profile, “${name}”.`;
  if (saved.error) return `“${name}” cannot be read. Delete it, or type another name.`;
  return `Calibrating ${fullMode() === "add" ? "adds to" : "replaces"} “${name}”, from ${dateText(saved.time_unix_s)}.`;
}

/** @param {Mode} mode */
export function readChoices(mode) {
  const isFull = mode === "replace" || mode === "add";
  // A touch-up has its own few targets, unless the address asks for others.
  const isAddressedTouchUp = mode === "touch-up" && modeOfAddress() === mode;
  const targets = isFull ? form.targets.value : isAddressedTouchUp && query.get("targets");
  const limit = mode === "check" && query.get("limit_deg");
  return {
    mode,
    profile: form.profile.value.trim() || null,
    targets: Number(targets) || targets || null,
    pace: form.pace.value,
    eye: mode === "replace" && eyeIsChosen ? form.eye.value : null,
    head_turns: form.head_turns.checked && (isFull || isAddressedTouchUp),
    save_frames: form.save_frames.checked,
    keep_if_worse: isSet("keep_if_worse"),
    limit_deg: Number(limit) || limit || null,
    screen_mm: screenSize()?.mm,
    screen_px: screenPx(),
  };
}

form.profile.value = query.get("profile") ?? "";
for (const name of ["targets", "pace", "eye"]) {
  const value = query.get(name);
  if (value === null) continue;
  // A value that the form lacks is kept, so that the daemon says what is wrong with it.
  if (![...form[name].options].some((option) => option.value === value)) form[name].add(new Option(value));
  form[name].value = value;
}
for (const name of ["head_turns", "save_frames"]) form[name].checked = isSet(name);
form.add.checked = modeOfAddress() === "add";
// Before any step hears of it, and draws the profile's eye again.
addEventListener("input", ({ target }) => (eyeIsChosen ||= target === form.eye), { capture: true });
