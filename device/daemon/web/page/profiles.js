// The list of saved profiles.

import { byId, degrees, html } from "./dom.js";

/** `ask(type, fields)` sends a request to the daemon. */
export function showProfiles(profiles, nameInUse, ask) {
  const button = (label, onclick) => html("button", { className: "link", onclick }, label);
  const item = (profile) => {
    const { name, error } = profile;
    const use = button(name === nameInUse ? "In use" : "Use", () => ask("use_profile", { name }));
    use.disabled = name === nameInUse || Boolean(error);
    // A second click, because a dialog would end full screen.
    const remove = button("Delete", () => {
      remove.textContent = "Really delete?";
      remove.onclick = () => ask("delete_profile", { name });
    });
    const summary = error ? "Cannot be read" : describe(profile);
    const details = html("span", { className: "quiet", title: error ?? "" }, summary);
    return html("li", {}, html("b", {}, name), details, use, remove);
  };
  byId("saved").hidden = !profiles.length;
  byId("profiles").replaceChildren(...profiles.map(item));
}

function describe({ validation, time_unix_s }) {
  const date = new Date(1000 * time_unix_s).toLocaleDateString(undefined, { dateStyle: "medium" });
  return validation ? `${degrees(validation.accuracy_deg)} · ${date}` : date;
}
