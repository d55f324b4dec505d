// The screen that shows this page: filling it, and what is known of its size.

/** @typedef {[number, number]} Size A width and a height. */

// 16:9 and 16:10 are 11% apart. A notch takes 4% of the height, and a browser's tool bars over 6%.
const SAME_SHAPE = 0.05;
// Some small panels have pixels that are 7% from square, and a screen may show a mode of another shape.
const POSSIBLE_SHAPE = 0.15;
// Outside these, the size was more likely given in centimetres or with a digit too many.
const LIKELY_WIDTH_MM = { least: 90, most: 2200 };

/** @returns {Size} */
export const screenPx = () => [screen.width, screen.height];
/** @param {number[]} size */
export const shapeOf = ([width, height]) => height / width;
/** @param {number[]} mm */
export const sizeText = (mm) => `${mm.map(Math.round).join(" × ")} mm`;
const shapeError = (size) => Math.abs(shapeOf(size) / shapeOf(screenPx()) - 1);
const hasScreensShape = (size) => shapeError(size) < SAME_SHAPE;

/** A kiosk or F11 fills the screen without the page's asking. */
export function fillsScreen() {
  const asLarge = outerWidth >= screen.width - 1 && outerHeight >= screen.height - 1;
  return Boolean(document.fullscreenElement) || (asLarge && hasScreensShape([innerWidth, innerHeight]));
}

/** Browsers allow it only after a click or a key. */
export async function fillScreen() {
  if (!fillsScreen()) await document.documentElement.requestFullscreen?.({ navigationUI: "hide" }).catch(() => {});
  if (!fillsScreen()) throw new Error(`The page must fill the screen. ${howToFillScreen()}`);
  document.documentElement.style.setProperty("--screen-shape", String(shapeOf(screenPx())));
}

function howToFillScreen() {
  if (matchMedia("(pointer: coarse)").matches) return "Choose full screen in the browser's menu, if it has that.";
  return `Press ${navigator.userAgent.includes("Macintosh") ? "Control-Command-F" : "F11"}, or use the browser's menu.`;
}

/**
 * Where fractions of the screen lie in a viewport that fills it, in CSS pixels, as a `.foveal-screen` box has them.
 * @returns {[number, number]}
 */
export const toViewportPx = (x, y) => [x * innerWidth, innerHeight - (1 - y) * innerWidth * shapeOf(screenPx())];

/** Whether a profile, or its summary, was made on a screen with other pixels than this one. */
export const isFromAnotherScreen = (profile) =>
  String(profile.hardware?.screen_px ?? screenPx()) !== String(screenPx());

/**
 * The size of this screen and where that is known from, or null if the user must say.
 * @returns {{ mm: Size, from: string } | null}
 */
export function knownSize({ screen: daemons, profile }) {
  const { origin, size_mm, listed_mm } = daemons;
  // The daemon takes no other size than its settings give, whatever that one's shape.
  if (origin === "settings") return { mm: size_mm, from: "from the settings" };
  const madeHere = profile.hardware?.screen_px ? !isFromAnotherScreen(profile) : hasScreensShape(size_mm);
  if (origin === "profile" && madeHere) return { mm: size_mm, from: "from the profile" };
  // Another machine's screens say nothing about this one.
  const isLocal = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const fitting = listed_mm.flatMap((size) => [size, size.toReversed()]).filter(hasScreensShape);
  return isLocal && fitting.length === 1 ? { mm: fitting[0], from: "from the system" } : null;
}

/**
 * What speaks against a size for this screen, if anything does. A grave doubt means that it is surely mistyped.
 * @param {Size} mm
 * @returns {{ text: string, grave: boolean } | null}
 */
export function doubtAbout(mm) {
  const longerMm = Math.max(...mm);
  if (longerMm < LIKELY_WIDTH_MM.least || longerMm > LIKELY_WIDTH_MM.most) {
    const unlikely = longerMm < LIKELY_WIDTH_MM.least ? "small" : "large";
    return { text: `${sizeText(mm)} is very ${unlikely} for a screen. Is it in millimetres?`, grave: true };
  }
  if (hasScreensShape(mm)) return null;
  const expected = sizeText([mm[0], mm[0] * shapeOf(screenPx())]);
  const text = `${sizeText(mm)} is not the shape of this screen, whose pixels suggest ${expected}.`;
  return { text, grave: shapeError(mm) > POSSIBLE_SHAPE };
}
