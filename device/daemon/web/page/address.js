// What the page's address asks for. docs/calibration.md lists its fields.

export const query = new URLSearchParams(location.search);

export const isSet = (name) => query.has(name) && !["false", "0"].includes(query.get(name) ?? "");

/** A page that a command opened for one run starts by itself, and closes when that is done. */
export const openedForOneRun = isSet("start");

/**
 * Changes what a reload would ask for. Null removes a field.
 * @param {Record<string, string | null>} fields
 */
export function amendAddress(fields) {
  for (const [name, value] of Object.entries(fields)) {
    if (value === null) query.delete(name);
    else query.set(name, value);
  }
  const url = new URL(location.href);
  url.search = String(query);
  history.replaceState(null, "", url);
}
