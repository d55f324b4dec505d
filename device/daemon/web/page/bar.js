// The bar above every step: whose profile is in use, what is wrong, and whether gaze is being recorded.

import { isFromAnotherScreen } from "./display.js";
import { byId, everyOne, html, setText } from "./dom.js";
import { known } from "./known.js";

/** @type {string | null} */
let lastRecording = null;

export function drawBar() {
  const { status, problem } = known;
  setText(byId("in-use"), status ? describeProfile(status.profile) : "");
  const [state, text] = status ? describeRecording(status.recording) : ["", ""];
  byId("recording").className = state;
  setText(byId("recording"), text);

  const isElsewhere = status && isFromAnotherScreen(status.profile);
  drawWarnings([
    problem,
    status?.problem,
    status?.camera.problem,
    status?.recording?.problem,
    ...(status?.profile.warnings ?? []),
    isElsewhere && "The profile was made on another screen, or at another scaling.",
  ]);
}

/** @param {import("./known.js").Status["profile"]} profile */
function describeProfile({ name, calibrated, fits, eye }) {
  if (!calibrated) return `Profile “${name}”: not calibrated`;
  return `Profile “${name}”${eye === "both" ? "" : `, ${eye} eye`}${fits ? "" : ": does not fit"}`;
}

/** @param {import("./known.js").Status["recording"]} recording */
function describeRecording(recording) {
  if (!recording) return ["", lastRecording ? `Recording ended: ${lastRecording}` : "Not recording"];
  lastRecording = recording.path.replace(/.*[\\/]/, "");
  return recording.problem ? ["failed", `Recording failed: ${lastRecording}`] : ["on", `Recording ${lastRecording}`];
}

/** One that still holds is left in place, so that a screen reader says only what is new. */
function drawWarnings(texts) {
  const wanted = new Set(texts.filter(Boolean));
  for (const shown of everyOne("#warnings p")) if (!wanted.delete(shown.textContent)) shown.remove();
  byId("warnings").prepend(...[...wanted].map((text) => html("p", { className: "warning" }, text)));
}
