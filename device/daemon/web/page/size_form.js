// Asks how large the screen is: by a bank card held to it, or typed.

import { doubtAbout, screenPx, shapeOf } from "./display.js";
import { html, setText } from "./dom.js";

const CARD_WIDTH_MM = 85.6;
const MM_PER_INCH = 25.4;
// The slider's ends: a screen that the card nearly covers, and an 85-inch television.
const NARROWEST_MM = 90;
const WIDEST_MM = 1900;

const field = (name, min, max) => html("input", { name, type: "number", min, max, step: "any", required: true });

/** The page must fill the screen, or the card is drawn at the wrong size. Its `element` needs parts.css. */
export class SizeForm {
  #width = field("width", "40", "5000");
  #height = field("height", "40", "5000");
  #diagonal = Object.assign(field("diagonal", "1", "300"), { required: false });
  #slider = html("input", { type: "range", min: "0", max: "1", step: "0.001", ariaLabel: "Size of the card" });
  #card = html("div", { className: "card" }, html("i"));
  #doubt = html("p", { className: "doubt", role: "status" });
  #submit = html("button", { className: "primary" }, "Use this size");
  #anyway = html("button", { hidden: true }, "It is right: use it");
  /** The row of buttons, for more of the caller's own. */
  actions = html("div", { className: "actions" }, this.#submit, this.#anyway);
  element = html(
    "form",
    { className: "foveal-size" },
    html("div", { className: "card-space" }, this.#card),
    this.#slider,
    html(
      "div",
      { className: "fields" },
      html("label", {}, "Width, mm", this.#width),
      html("label", {}, "Height, mm", this.#height),
      html("label", {}, "Or diagonal, inches", this.#diagonal),
    ),
    this.#doubt,
    this.actions,
  );

  /**
   * @param {number[]} guessMm A width to start from, and the height too if it is known.
   * @param {(mm: import("./display.js").Size) => void} onChosen
   */
  constructor(guessMm, onChosen) {
    const diagonalShare = 1 / Math.hypot(1, shapeOf(screenPx()));
    let heightWasTyped = false;
    for (const side of [this.#width, this.#height]) {
      side.oninput = () => {
        if (side === this.#height) heightWasTyped = side.value !== "";
        this.#showWidth(this.#width.valueAsNumber, side, heightWasTyped ? this.#height.valueAsNumber : undefined);
      };
    }
    this.#diagonal.oninput = () =>
      this.#showWidth(this.#diagonal.valueAsNumber * MM_PER_INCH * diagonalShare, this.#diagonal);
    this.#slider.oninput = () =>
      this.#showWidth(WIDEST_MM * (NARROWEST_MM / WIDEST_MM) ** this.#slider.valueAsNumber, this.#slider);
    this.element.onsubmit = (event) => {
      event.preventDefault();
      if (this.#anyway.hidden || event.submitter === this.#anyway) onChosen(this.#sizeMm);
      else this.#height.focus();
    };
    this.#showWidth(guessMm[0], null, guessMm[1]);
  }

  /** @returns {import("./display.js").Size} */
  get #sizeMm() {
    return [this.#width.valueAsNumber, this.#height.valueAsNumber];
  }

  /** Most pixels are square, so the width settles the rest. The field being typed in is left alone. */
  #showWidth(widthMm, source, heightMm = Math.round(widthMm * shapeOf(screenPx()))) {
    if (!(widthMm > 0)) return;
    const values = new Map([
      [this.#width, source === this.#height ? widthMm : Math.round(widthMm)],
      [this.#height, heightMm],
      [this.#diagonal, Number((Math.hypot(widthMm, heightMm) / MM_PER_INCH).toFixed(1))],
      [this.#slider, Math.log(WIDEST_MM / widthMm) / Math.log(WIDEST_MM / NARROWEST_MM)],
    ]);
    for (const [input, value] of values) if (input !== source) input.value = String(value);
    this.#slider.ariaValueText = `A screen ${Math.round(widthMm)} mm wide`;
    this.#card.style.width = `${(100 * CARD_WIDTH_MM) / Math.max(widthMm, NARROWEST_MM)}vw`;
    this.#question();
  }

  #question() {
    const isWhole = this.#width.validity.valid && this.#height.validity.valid;
    const doubt = isWhole ? doubtAbout(this.#sizeMm) : null;
    setText(this.#doubt, doubt?.text ?? "");
    this.#anyway.hidden = !doubt;
    this.#submit.ariaDisabled = String(Boolean(doubt));
  }
}
