// Why a sample has no gaze, in words for the person in front of the camera.

const REASONS = {
  no_daemon: "Waiting for Foveal.",
  refused: "Foveal has refused this page.",
  no_camera: "Waiting for the camera.",
  tracker_error: "Tracking has failed.",
  unreadable: "The picture cannot be read.",
  frozen: "The camera's picture has frozen.",
  no_face: "No face is in view. Face the camera.",
  too_dark: "It is too dark to see you.",
  too_small: "You are too far away. Come closer.",
  eyes_hidden: "Something hides your eyes.",
  head_turned: "Your head is turned away. Turn towards the screen.",
  blink: "Your eyes seem closed.",
  unclear: "Your eyes are hard to read. Try more light.",
  looking_away: "You seem to be looking away from the screen.",
};

/** Longer than a blink. A shorter gap is not worth a word. */
export const LOST_AFTER_MS = 600;

/** @param {{ reason: string }} sample */
export const explainSample = ({ reason }) => REASONS[reason] ?? `There is no gaze (${reason}).`;
