// What the three plugins share: the connection, messages to the participant, and the targets.

const WAITING_EVERY_MS = 500;

/** Resolves to the extension once the daemon is ready, and meanwhile says what is wrong. */
export async function connected(jsPsych, display) {
  const extension = jsPsych.extensions.foveal;
  if (!extension) throw new Error("Name jsPsychExtensionFoveal among the extensions of initJsPsych.");
  const { session } = extension;
  const watch = setInterval(() => say(display, session.client?.problem ?? "Waiting for Foveal."), WAITING_EVERY_MS);
  try {
    await session.ready;
    await styled(session.address("parts.css"));
  } catch (error) {
    say(display, messageOf(error));
    throw error;
  } finally {
    clearInterval(watch);
  }
  display.replaceChildren();
  return extension;
}

const messageOf = (error) => error?.message ?? "Foveal has stopped answering.";

function styled(href) {
  if ([...document.styleSheets].some((sheet) => sheet.href === href)) return;
  return new Promise((onload, onerror) => {
    document.head.append(element("link", { rel: "stylesheet", href, crossOrigin: "anonymous", onload, onerror }));
  });
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const say = (display, text) => display.replaceChildren(element("p", { role: "status" }, text));

/** Resolves when its button has been pressed. */
export function tell(display, text, label) {
  return new Promise((onclick) => {
    const button = element("button", { className: "jspsych-btn", onclick }, label);
    display.replaceChildren(element("p", { role: "alert" }, text), button);
    button.focus();
  });
}

/** From CSS pixels in the window to the fractions that the daemon takes, which must be on the screen. */
export const onScreen = (viewport, points) =>
  points.map(([x, y]) => viewport.toScreen(x, y).map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(4))));

export const percentToPx = ([x, y]) => [(x * innerWidth) / 100, (y * innerHeight) / 100];

/**
 * Runs the daemon's routine, and draws its targets over the window. Resolves to its result.
 * A run that the daemon refuses or loses is one that has failed.
 */
export async function runTargets(extension, display, choices, { onTarget = (_) => {}, onClick = (_) => {} } = {}) {
  const { session, viewport } = extension;
  const view = new (await session.load("target_view.js")).TargetView();
  view.element.style.cssText = "position: fixed; inset: 0; height: auto; z-index: 1000";
  if (choices.pace === "manual") view.element.style.cursor = "default";
  view.element.addEventListener("click", onClick);
  display.replaceChildren(view.element);
  const inWindow = (x, y) => {
    const [left, top] = viewport.toClient(x, y);
    return [left / view.element.clientWidth, top / view.element.clientHeight];
  };
  const show = (target) => {
    const [x, y] = inWindow(target.x, target.y);
    view.show({ ...target, x, y });
    return onTarget(target);
  };
  try {
    return await session.client.calibrate(show, { ...choices, profile: session.participant });
  } catch (error) {
    return { passed: false, failure: messageOf(error) };
  } finally {
    view.element.remove();
  }
}

/** What the calibrate and check plugins both record. */
export const verdictOf = ({ passed, failure, after }) => ({
  passed,
  failure: failure ?? null,
  accuracy_deg: after?.mean.accuracy_deg ?? null,
});
