// All that the page knows of the daemon. Each view is drawn from this alone, again at every change.

import { amendAddress, query } from "./address.js";
import { knownSize } from "./display.js";
import { Foveal } from "./foveal.js";
import { SeatingView } from "./seating_view.js";

/** @typedef {import("./display.js").Size} Size */
/**
 * @typedef {object} Summary Of a saved profile. One that cannot be read has only its name and an `error`.
 * @property {string} name
 * @property {number} time_unix_s
 * @property {string} [eye]
 * @property {{ screen_px: Size | null }} [hardware]
 * @property {{ accuracy_deg: number | null } | null} [validation]
 * @property {boolean} [can_undo]
 * @property {string} [error]
 */
/**
 * @typedef {object} Status
 * @property {string | null} problem
 * @property {{ state: string, problem: string | null, name: string | null, frame_px: Size | null }} camera
 * @property {Summary & { calibrated: boolean, fits: boolean, warnings: string[] }} profile
 * @property {{ size_mm: Size, origin: string, listed_mm: Size[] }} screen
 * @property {{ path: string, problem: string | null } | null} recording
 * @property {boolean} calibrating
 * @property {number} profiles_stamp
 */

export const foveal = new Foveal({ token: query.get("token") });
export const seating = new SeatingView();

export const known = {
  /** @type {string | null} Why nothing comes from the daemon. */
  problem: null,
  /** @type {Status | null} Null while it would be out of date. */
  status: null,
  /** @type {Summary[]} */
  profiles: [],
  /** @type {string[]} */
  deleted: [],
};

/** @type {Status | null} */
let lastStatus = null;
/** @type {number | null} */
let listedStamp = null;
const listeners = new Set();

/** Calls `draw` now and after each change. Returns what ends that. */
export function follow(draw) {
  listeners.add(draw);
  draw();
  return () => listeners.delete(draw);
}

function spreadChange() {
  known.problem = foveal.problem;
  known.status = foveal.problem ? null : lastStatus;
  for (const draw of [...listeners]) if (listeners.has(draw)) draw();
}

/** Whether the profiles are as the folder has them, with no run that may yet save one. */
export const profilesAreSettled = () =>
  known.status?.calibrating === false && known.status.profiles_stamp === listedStamp;

/** @returns {Summary | undefined} The one in use need not be in the folder. */
export function profileNamed(name) {
  const inUse = known.status?.profile;
  return inUse?.name === name && inUse?.calibrated ? inUse : known.profiles.find((each) => each.name === name);
}

/** Why there are no pictures to track, or null. The bar has the details. */
export function whyNoPictures() {
  if (!known.status) return "Waiting for Foveal.";
  return known.status.camera.state === "running" ? null : "Waiting for the camera.";
}

/** Why a run cannot start now, though it may soon, or null. */
export const whyNoRun = () => whyNoPictures() ?? (known.status?.calibrating ? "Another calibration is running." : null);

/** @returns {{ mm: Size, from: string, isGiven?: boolean } | null} */
export function screenSize() {
  const [width, height] = query.get("screen_mm")?.split("x").map(Number) ?? [];
  if (width > 0 && height > 0) return { mm: [width, height], from: "as you gave it", isGiven: true };
  return known.status && knownSize(known.status);
}

/** @param {Size} mm */
export function giveScreenSize(mm) {
  amendAddress({ screen_mm: mm.join("x") });
  spreadChange();
}

/** For after a change of the page's own, so that the next view does not show what was there before. */
export const catchUp = async () => takeStatus(await foveal.request("status"));

async function takeStatus(status) {
  lastStatus = status;
  spreadChange();
  if (status.profiles_stamp === listedStamp) return;
  const { profiles, deleted } = await foveal.request("profiles");
  Object.assign(known, { profiles, deleted });
  listedStamp = status.profiles_stamp;
  spreadChange();
}

// A request fails only with the connection, which is shown already.
const ignore = () => {};
foveal.on("open", () => foveal.request("seating").then(catchUp).catch(ignore));
foveal.on("status", (status) => takeStatus(status).catch(ignore));
foveal.on("close", () => (lastStatus = listedStamp = null));
foveal.on("seating", (message) => seating.showSeating(message));
foveal.on("sample", (sample) => {
  seating.showSample(sample);
  if (foveal.problem !== known.problem) spreadChange();
});
