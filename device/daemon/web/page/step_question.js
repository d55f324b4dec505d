// A choice on a step of its own, because a browser's dialog would end full screen.

import { byId, setText } from "./dom.js";
import { show } from "./stage.js";

/**
 * The first choice must be the harmless one: Enter and Esc both give it.
 * @template Answer
 * @param {import("./stage.js").Choice<Answer>[]} choices
 * @param {(step: import("./stage.js").Step<Answer>) => void} [more]
 * @returns {Promise<Answer>}
 */
export const ask = (question, consequence, choices, more) =>
  show("question", (step) => {
    setText(byId("asked"), question);
    setText(byId("consequence"), consequence);
    step.offer(byId("answers"), choices);
    step.onKey("Escape", () => step.end(choices[0].answer));
    more?.(step);
  });
