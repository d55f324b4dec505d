// Shows one step at a time. A step ends with its answer, and takes its timers and listeners with it.

import { fillsScreen } from "./display.js";
import { byId, everyOne, html, joined, sentence, setText } from "./dom.js";
import { follow, foveal } from "./known.js";

// These fill the screen, or are only half of a key.
const IDLE_KEYS = ["F11", "Control", "Meta", "Alt", "Shift"];
const KEPT_ANNOUNCEMENTS = 3;

/**
 * @template Answer
 * @typedef {{ label: string, answer: Answer, className?: string }} Choice
 */

/** @template Answer */
export class Step {
  /** @type {(() => void)[]} */
  #stops = [];
  #isOver = false;
  #resolve;

  /**
   * @param {HTMLElement} element
   * @param {(answer: Answer) => void} resolve
   */
  constructor(element, resolve) {
    this.element = element;
    this.#resolve = resolve;
  }

  /** @param {Answer} answer */
  end(answer) {
    this.#isOver = true;
    for (const stop of this.#stops.splice(0)) stop();
    this.#resolve(answer);
  }

  /** Calls `stop` when the step ends, and returns it. */
  untilEnd(stop) {
    if (this.#isOver) stop();
    else this.#stops.push(stop);
    return stop;
  }

  /** Calls `draw` now, and whenever what is known changes. */
  follow(draw) {
    this.untilEnd(follow(draw));
  }

  /** @param {(message: import("./foveal.js").Message) => unknown} listener */
  onMessage(type, listener) {
    this.untilEnd(foveal.on(type, listener));
  }

  /**
   * It listens on an event's way down, so that the press that opened this step does not reach it on its way up.
   * @param {EventTarget} target
   */
  listen(target, type, listener) {
    target.addEventListener(type, listener, { capture: true });
    this.untilEnd(() => target.removeEventListener(type, listener, { capture: true }));
  }

  onKey(key, act) {
    this.listen(window, "keydown", (event) => event.key === key && !event.repeat && act());
  }

  /** Whoever clicks, types or scrolls is reading or choosing, and should not be hurried. */
  onHands(act) {
    // Not "pointerdown": a text that changed then could move the button from under the press.
    for (const type of ["click", "pointercancel", "wheel", "input"]) this.listen(window, type, act);
    this.listen(window, "keydown", ({ key, repeat }) => IDLE_KEYS.includes(key) || repeat || act());
  }

  /**
   * Targets that are out of sight or out of place would spoil a profile.
   * @param {(why: string) => void} act
   */
  onScreenLost(act) {
    const look = () => {
      if (document.hidden) act("the page went out of sight");
      else if (!fillsScreen()) act("the page left full screen");
    };
    for (const type of ["resize", "fullscreenchange", "visibilitychange"]) this.listen(window, type, look);
    look();
  }

  /** Calls `onTick` now and each second with the seconds left. Returns what stops it. */
  countDown(seconds, onTick, onEnd) {
    onTick(seconds);
    const timer = setInterval(() => {
      if (--seconds > 0) return onTick(seconds);
      clearInterval(timer);
      onEnd();
    }, 1000);
    return this.untilEnd(() => clearInterval(timer));
  }

  /**
   * Gives an answer by itself for a user with no hands, and says so. A sign of anybody else holds the step.
   * @param {string} doing Such as "Trying again".
   * @param {Answer} answer
   */
  goOnAfter(seconds, doing, answer) {
    const [note] = everyOne(".going-on", this.element);
    const tick = (left) => setText(note, `${doing} in ${left} s. Any key stays here.`);
    const stop = this.countDown(seconds, tick, () => this.end(answer));
    const hold = (why = "") => {
      stop();
      setText(note, why);
    };
    this.untilEnd(hold);
    this.onHands(() => hold());
    this.onScreenLost(() => fillsScreen() || hold());
    this.onMessage("cancel", ({ because }) => hold(announce(sentence(`staying here: ${because}`))));
  }

  /**
   * Buttons that each end the step. The first is the one that Enter presses.
   * @param {Choice<Answer>[]} choices
   */
  offer(place, choices) {
    const buttons = choices.map(({ label, answer, className = "" }) =>
      html("button", { className, onclick: () => this.end(answer) }, label)
    );
    buttons[0].classList.add("primary");
    place.replaceChildren(...buttons);
    return buttons;
  }
}

/**
 * Opens a step on its heading, with the keyboard on its main button, and resolves to its answer.
 * @template Answer
 * @param {string} id
 * @param {(step: Step<Answer>) => void} setUp
 * @returns {Promise<Answer>}
 */
export function show(id, setUp) {
  return new Promise((resolve) => {
    const element = byId(id);
    for (const each of everyOne(".step")) each.hidden = each !== element;
    setUp(new Step(element, resolve));
    element.parentElement?.scrollTo(0, 0);
    element.tabIndex = -1;
    (everyOne(".primary:not([hidden])", element)[0] ?? element).focus({ preventScroll: true });
    const [heading, ...more] = everyOne("h1, .said, .going-on", element).map((each) => each.textContent);
    if (!heading) return;
    document.title = `${heading} · Foveal`;
    byId("announcer").replaceChildren();
    announce(joined(sentence(heading), ...more));
  });
}

/** Says a text through a screen reader, and returns it. */
export function announce(text) {
  // Added to the last few, since one that was taken away at once would never be said.
  byId("announcer").append(html("p", {}, text));
  for (const old of everyOne("#announcer p").slice(0, -KEPT_ANNOUNCEMENTS)) old.remove();
  return text;
}

/** Changes a text within a step, and says it if it is news. */
export function update(element, text) {
  if (text && element.textContent !== text) announce(text);
  setText(element, text);
}

// The second half of a double click, or a key held down, must not answer the step that the first has opened.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
addEventListener("keydown", (event) => {
  if (event.repeat && event.target instanceof HTMLButtonElement && ["Enter", " "].includes(event.key)) {
    event.preventDefault();
  }
});
