// Turns a jsPsych trial's data into conditions and results, within the limits of docs/limits.md.

const MAX_CODES = 50;
const MAX_NAME_LENGTH = 100;
// Longer texts are stimuli or essays, and fifty must fit in one request.
const MAX_TEXT_LENGTH = 100;
const ONE_LINE = /^[^\p{Cc}\p{Cs}\p{Zl}\p{Zp}]*$/u;
// jsPsych's own bookkeeping. BIDS has another meaning for trial_type.
const NOT_RESULTS = ["stimulus", "trial_type", "plugin_version", "time_elapsed", "foveal_participant"];

const isText = (value, length) => typeof value === "string" && value.length <= length && ONE_LINE.test(value);
const isCode = (value) =>
  value === null || typeof value === "boolean" || Math.abs(Number.isFinite(value) ? value : NaN) < 2 ** 53 ||
  isText(value, MAX_TEXT_LENGTH);

/** Only the entries that the daemon takes. */
export function asCodes(data) {
  const fitting = Object.entries(data).filter(([name, value]) =>
    name && isText(name, MAX_NAME_LENGTH) && isCode(value)
  );
  return Object.fromEntries(fitting.slice(0, MAX_CODES));
}

export function asResults(data, conditions) {
  const isNew = (name) => !Object.hasOwn(conditions, name) && !NOT_RESULTS.includes(name);
  return asCodes(Object.fromEntries(Object.entries(data).filter(([name]) => isNew(name))));
}
