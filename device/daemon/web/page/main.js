// The page's steps: sit well, settle the screen's size, follow the targets, see the result, try it.
// Once the page fills the screen, each step leads to the next with no hands needed.

import { byId, everyOne, html, sentence } from "./dom.js";
import { Foveal } from "./foveal.js";
import { showGaze } from "./live.js";
import { showProfiles } from "./profiles.js";
import { showResult } from "./result.js";
import { askForSize, fillScreen, fillsScreen, knownSize, screenPx } from "./screen.js";
import { isSeated, showFace, showSeating } from "./seating.js";
import { resetTarget, showTarget } from "./target.js";

const COUNTDOWN_S = { full: 3, touchUp: 1 };
const RESULT_S = { full: 12, touchUp: 2, failed: 6 };
// After this many failures in a row, somebody has to ask for another try.
const MAX_FAILURES = 3;

const query = new URLSearchParams(location.search);
const token = query.get("token") ?? "";
const foveal = new Foveal({ token });
const form = byId("choices");

let step = "home";
let stepTimer;
let status = null;
let problem = null;
let chosenMm = query.get("screen_mm")?.split("x").map(Number);
let startsByItself = query.has("start");
let failures = 0;

function goTo(name) {
  clearInterval(stepTimer);
  step = name;
  for (const element of everyOne(".step")) element.hidden = element.id !== name;
}

/** Ends with the step that it was started in. */
function countDown(seconds, onTick, onEnd) {
  onTick(seconds);
  stepTimer = setInterval(() => {
    if (--seconds > 0) return onTick(seconds);
    clearInterval(stepTimer);
    onEnd();
  }, 1000);
}

/** Wraps an action so that its failure is shown on the first step. */
const reporting = (action) => async (...given) => {
  try {
    problem = null;
    await action(...given);
  } catch (error) {
    problem = sentence(/** @type {Error} */ (error).message);
    goTo("home");
  }
  showStatus();
};

const screenSize = () => (chosenMm ? { mm: chosenMm, from: "as you gave it" } : status && knownSize(status));

function showStatus() {
  const { camera, profile } = status ?? {};
  const size = screenSize();
  const warnings = [problem, status?.problem, camera?.problem, ...(profile?.warnings ?? [])];
  if (profile?.hardware?.screen_px && String(profile.hardware.screen_px) !== String(screenPx())) {
    warnings.push("The profile was made on another screen, or at another display scaling.");
  }
  byId("warnings").replaceChildren(...[...new Set(warnings)].filter(Boolean).map((text) => html("li", {}, text)));
  const running = camera?.state === "running";
  byId("camera").textContent = running ? `${camera.name ?? "Replay"} · ${camera.frame_px?.join(" × ") ?? ""}` : "";
  byId("screen-summary").textContent = size
    ? `Screen: ${size.mm.map(Math.round).join(" × ")} mm, ${size.from}.`
    : "Screen: its size is not known yet.";
  byId("start").disabled = byId("try").disabled = !running;
  byId("change-size").disabled = !status;
  for (const id of ["touch-up", "live-touch-up", "add-choice"]) byId(id).hidden = !profile?.calibrated;
  form.profile.placeholder = profile?.name ?? "";
}

async function refreshProfiles() {
  const { profiles } = await foveal.request("profiles");
  const ask = reporting(async (type, fields) => {
    await foveal.request(type, fields);
    await refreshProfiles();
  });
  showProfiles(profiles, status?.profile.name, ask);
}

function takeStatus(news) {
  status = news;
  showStatus();
  // A lost connection has its own message.
  if (!news.calibrating) refreshProfiles().catch(() => {});
}

/** A browser does not say why a WebSocket was refused, but plain HTTP does. */
async function explainLostConnection() {
  status = null;
  const response = await fetch(`/api/status?${new URLSearchParams({ token })}`).catch(() => null);
  problem = response?.ok === false ? await response.text() : "Foveal is not running. Start it with “foveal run”.";
  if (!status) showStatus();
}

const changeSize = reporting(async (onChosen) => {
  await fillScreen();
  goTo("size");
  askForSize(screenSize()?.mm ?? status.screen.size_mm, (mm) => {
    chosenMm = mm;
    onChosen();
  });
});

function readChoices(touchUp) {
  // A touch-up has its own few targets, unless the address asks for others.
  const targets = touchUp ? query.get("mode") === "touch-up" && query.get("targets") : form.targets.value;
  const common = {
    pace: form.pace.value,
    screen_mm: screenSize().mm,
    screen_px: screenPx(),
    targets: Number(targets) || targets || null,
    head_turns: form.head_turns.checked && (!touchUp || query.get("mode") === "touch-up"),
    save_frames: form.save_frames.checked,
  };
  if (touchUp) return { ...common, mode: "touch-up" };
  return { ...common, mode: form.add.checked ? "add" : "replace", profile: form.profile.value.trim() || null };
}

const getReady = reporting(async (touchUp) => {
  startsByItself = false;
  await fillScreen();
  if (!screenSize()) return changeSize(() => getReady(touchUp));
  const choices = readChoices(touchUp);
  goTo("ready");
  byId("instruction").textContent =
    choices.targets === "pursuit" ? "Follow the dot with your eyes" : "Look at the centre of the dot until it moves";
  byId("instruction-more").textContent = [
    choices.pace === "manual" && "Press the space bar each time the eyes are on it.",
    choices.head_turns && "When an arrow shows, turn your head a little that way and keep your eyes on the dot.",
    "Blink as you like. Esc cancels.",
  ].filter(Boolean).join(" ");
  const showSeconds = (seconds) => (byId("countdown").textContent = String(seconds));
  const readingS = choices.head_turns ? COUNTDOWN_S.full : 0;
  countDown(readingS + (touchUp ? COUNTDOWN_S.touchUp : COUNTDOWN_S.full), showSeconds, () => calibrate(choices));
});

const calibrate = reporting(async (choices) => {
  resetTarget();
  goTo("targets");
  const result = await foveal.calibrate(showTarget, choices);
  if (result.cancelled) return goTo("home");
  failures = result.passed ? 0 : failures + 1;
  if (result.passed) form.profile.value = "";
  goTo("result");
  showResult(result);
  offerNext(result.passed, choices.mode === "touch-up");
});

function offerNext(passed, touchUp) {
  const next = passed ? tryIt : () => getReady(touchUp);
  Object.assign(byId("next"), { textContent: passed ? "Try it" : "Try again", onclick: next }).focus();
  byId("next-note").textContent = "";
  if (failures >= MAX_FAILURES || !fillsScreen()) return;
  const showSeconds = (seconds) => (byId("next-note").textContent = `Going on by itself in ${seconds} s.`);
  countDown(!passed ? RESULT_S.failed : touchUp ? RESULT_S.touchUp : RESULT_S.full, showSeconds, next);
}

const tryIt = reporting(async () => {
  await fillScreen();
  goTo("live");
});

const goHome = reporting(async () => {
  const wasCalibrating = step === "targets";
  goTo("home");
  if (wasCalibrating) await foveal.request("cancel");
});

/** Whoever clicks or types is reading or choosing, and should not be hurried. */
function stayHere() {
  if (step === "home") startsByItself = false;
  if (step !== "result") return;
  clearInterval(stepTimer);
  byId("next-note").textContent = "";
}

const wantsTouchUp = () => query.get("mode") === "touch-up" && status?.profile.calibrated;

for (const name of ["profile", "targets", "pace"]) if (query.has(name)) form[name].value = query.get(name);
for (const name of ["head_turns", "save_frames"]) form[name].checked = query.has(name);
form.add.checked = query.get("mode") === "add";
if (query.get("mode") === "touch-up") {
  byId("start").classList.remove("primary");
  byId("touch-up").classList.add("primary");
}

form.onsubmit = (event) => {
  event.preventDefault();
  getReady(false);
};
byId("touch-up").onclick = byId("live-touch-up").onclick = () => getReady(true);
byId("try").onclick = tryIt;
byId("change-size").onclick = () => changeSize(goHome);
for (const button of everyOne(".back")) button.onclick = goHome;

form.addEventListener("input", stayHere);
addEventListener("pointerdown", stayHere);
addEventListener("keydown", ({ key, repeat }) => {
  if (key === "Escape") goHome();
  if (key === " " && !repeat && step === "targets") foveal.request("advance").catch(() => {});
});
// Targets that are out of sight or out of place would spoil the profile.
for (const type of ["resize", "fullscreenchange", "visibilitychange"]) {
  addEventListener(type, () => {
    if (!["home", "result"].includes(step) && (document.hidden || !fillsScreen())) goHome();
  });
}

foveal.on("open", reporting(async () => {
  await foveal.request("seating");
  takeStatus(await foveal.request("status"));
  // The buttons were disabled until now, so `autofocus` would not have held.
  if (document.activeElement === document.body) byId(wantsTouchUp() ? "touch-up" : "start").focus();
}));
foveal.on("close", explainLostConnection);
foveal.on("status", takeStatus);
foveal.on("seating", (seating) => {
  if (step !== "home") return;
  showSeating(seating);
  if (startsByItself && fillsScreen() && screenSize() && isSeated()) getReady(wantsTouchUp());
});
foveal.on("sample", (sample) => {
  if (step === "home") showFace(sample);
  if (step === "live") showGaze(sample, status?.screen.size_mm[0]);
});
showStatus();
