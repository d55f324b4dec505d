// Small helpers. Text always goes in as text, never as markup.

/** @returns {HTMLElement & Record<string, any>} The record is for a form's fields, and a button's or table's own. */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/** @returns {HTMLElement[]} */
export const everyOne = (selector, within = document.body) => [...within.querySelectorAll(selector)];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @returns {SVGElement} */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A screen reader says a live text again each time that it is set, so this sets only a new one. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A place in a `.foveal-screen` box, from fractions of the screen. */
export const placeAt = (x, y) => ({ left: `${100 * x}%`, top: `${100 * y}%` });

export const degrees = (value) => (value === null ? "–" : `${value.toFixed(1)}°`);

export const dateText = (unixS) =>
  new Date(1000 * unixS).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Leaves out those that do not apply. */
export const joined = (...texts) => texts.filter(Boolean).join(" ");

/** The daemon's messages are written to follow "Error: ". */
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
