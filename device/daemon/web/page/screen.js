// The screen: filling it, and settling how large it is.

import { byId } from "./dom.js";

const CARD_WIDTH_MM = 85.6;
const MM_PER_INCH = 25.4;
// The slider's ends: a small tablet and a large monitor.
const NARROWEST_MM = 150;
const WIDEST_MM = 900;
// 16:9 and 16:10 are 11% apart. A notch takes 4% of the height, and a browser's tool bars over 6%.
const SAME_SHAPE = 0.05;

const form = byId("size-form");
const slider = byId("card-slider");

export const screenPx = () => [screen.width, screen.height];
/** @param {number[]} size */
const shapeOf = ([width, height]) => height / width;
const hasScreensShape = (size) => Math.abs(shapeOf(size) / shapeOf(screenPx()) - 1) < SAME_SHAPE;

/** A kiosk or F11 fills the screen without the page's asking. */
export function fillsScreen() {
  const asLarge = outerWidth >= screen.width - 1 && outerHeight >= screen.height - 1;
  return Boolean(document.fullscreenElement) || (asLarge && hasScreensShape([innerWidth, innerHeight]));
}

/** Browsers allow it only after a click or a key. */
export async function fillScreen() {
  if (!fillsScreen()) await document.documentElement.requestFullscreen?.({ navigationUI: "hide" }).catch(() => {});
  if (!fillsScreen()) throw new Error("The page must fill the screen. Press F11, or use the browser's menu.");
  document.documentElement.style.setProperty("--screen-shape", String(shapeOf(screenPx())));
}

/** The size of the screen that shows this page and where that is known from, or null if the user must say. */
export function knownSize({ screen: daemons, profile }) {
  const { origin, size_mm, listed_mm } = daemons;
  const isProfilesScreen = String(profile.hardware?.screen_px ?? screenPx()) === String(screenPx());
  if (hasScreensShape(size_mm) && (origin === "settings" || (origin === "profile" && isProfilesScreen))) {
    return { mm: size_mm, from: `from the ${origin}` };
  }
  // Another machine's screens say nothing about this one.
  const isLocal = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const fitting = listed_mm.flatMap((size) => [size, size.toReversed()]).filter(hasScreensShape);
  return isLocal && fitting.length === 1 ? { mm: fitting[0], from: "from the system" } : null;
}

/** Fills the form in, and calls `onChosen` with the width and height when it is sent. */
export function askForSize(guessMm, onChosen) {
  showWidth(guessMm[0]);
  form.onsubmit = (event) => {
    event.preventDefault();
    onChosen([form.width.valueAsNumber, form.height.valueAsNumber]);
  };
}

/** Pixels are square, so the width settles the rest. The field being typed in is left alone. */
function showWidth(widthMm, source) {
  if (!(widthMm > 0)) return;
  const heightMm = widthMm * shapeOf(screenPx());
  const values = new Map([
    [form.width, Math.round(widthMm)],
    [form.height, Math.round(heightMm)],
    [form.diagonal, Number((Math.hypot(widthMm, heightMm) / MM_PER_INCH).toFixed(1))],
    [slider, Math.log(WIDEST_MM / widthMm) / Math.log(WIDEST_MM / NARROWEST_MM)],
  ]);
  for (const [input, value] of values) if (input !== source) input.value = value;
  byId("card").style.width = `${(100 * CARD_WIDTH_MM) / Math.max(widthMm, NARROWEST_MM)}vw`;
}

const widthFrom = new Map([
  [form.width, (mm) => mm],
  [form.diagonal, (inches) => (inches * MM_PER_INCH) / Math.hypot(1, shapeOf(screenPx()))],
  [slider, (share) => WIDEST_MM * (NARROWEST_MM / WIDEST_MM) ** share],
]);
for (const [input, toWidthMm] of widthFrom) input.oninput = () => showWidth(toWidthMm(input.valueAsNumber), input);
