// The saved profiles: using one, deleting one, and going back a step.

import { byId, dateText, degrees, everyOne, html, sentence, setText } from "./dom.js";
import { catchUp, foveal, known } from "./known.js";
import { show } from "./stage.js";
import { ask } from "./step_question.js";

/** @typedef {{ action: keyof ACTIONS, name: string }} Wish */

/** Each resolves to what it has done, in words. */
const ACTIONS = {
  async use(name) {
    await foveal.request("use_profile", { name });
    return `“${name}” is in use.`;
  },
  async undo(name) {
    await foveal.request("undo_profile", { name });
    return `The earlier “${name}” is back.`;
  },
  async delete(name) {
    const inUse = name === known.status?.profile.name ? "It is in use, so gaze will be uncalibrated. " : "";
    const answer = await ask(`Delete “${name}”?`, `${inUse}A deleted profile can be brought back until it is erased.`, [
      { label: "Keep it", answer: "keep" },
      { label: "Delete", answer: "delete" },
      { label: "Erase for good…", answer: "erase", className: "grave" },
    ]);
    if (answer !== "delete") return answer === "erase" ? ACTIONS.erase(name) : "";
    await foveal.request("delete_profile", { name });
    return `“${name}” is deleted. It can still be brought back.`;
  },
  async erase(name) {
    const consequence =
      "This removes the profile, its earlier version and their pictures of the eyes. It cannot be undone.";
    const isSure = await ask(`Erase “${name}” for good?`, consequence, [
      { label: "Do not erase it", answer: false },
      { label: "Erase for good", answer: true, className: "grave" },
    ]);
    if (!isSure) return "";
    await foveal.request("delete_profile", { name, purge: true });
    return `“${name}” is erased.`;
  },
};

/** Resolves when the user goes back. */
export async function manageProfiles() {
  let note = "";
  for (let wish; (wish = await showList(note));) {
    try {
      note = await ACTIONS[wish.action](wish.name);
      await catchUp();
    } catch (error) {
      note = sentence(/** @type {Error} */ (error).message);
    }
  }
}

/** @returns {Promise<Wish | null>} */
const showList = (note) =>
  show("profiles", (step) => {
    let drawn = "";
    step.follow(() => {
      const { profiles, deleted, status } = known;
      setText(byId("profiles-note"), note || (profiles.length || deleted.length ? "" : "There are none."));
      // New buttons under a finger or the keyboard's focus would lose the press.
      const facts = JSON.stringify([profiles, deleted, status?.profile.name]);
      if (facts !== drawn) drawList((wish) => step.end(wish));
      drawn = facts;
    });
    step.listen(byId("leave-profiles"), "click", () => step.end(null));
    step.onKey("Escape", () => step.end(null));
  });

/** @param {(wish: Wish) => void} onWish */
function drawList(onWish) {
  /** @param {[keyof ACTIONS, string, unknown][]} actions Each with its label, and whether it applies. */
  const row = (name, details, actions) => {
    const buttons = actions.filter(([, , applies]) => applies).map(([action, label]) => {
      const onclick = () => onWish({ action, name });
      return html("button", { className: "link", ariaLabel: `${label}: ${name}`, onclick }, label);
    });
    return html(
      "li",
      {},
      html("div", {}, html("b", {}, name), html("span", { className: "quiet" }, details)),
      ...buttons,
    );
  };
  const saved = known.profiles.map((profile) => {
    const isInUse = profile.name === known.status?.profile.name;
    return row(profile.name, describe(profile, isInUse), [
      ["use", "Use", !isInUse && !profile.error],
      ["undo", "Undo last change", profile.can_undo],
      ["delete", "Delete…", true],
    ]);
  });
  const deleted = known.deleted.map((name) =>
    row(name, "Deleted", [["undo", "Bring back", true], ["erase", "Erase…", true]])
  );

  const focused = byId("profile-list").contains(document.activeElement) && document.activeElement?.ariaLabel;
  byId("profile-list").replaceChildren(...saved, ...deleted);
  if (focused) {
    (everyOne("#profile-list button").find((each) => each.ariaLabel === focused) ?? byId("leave-profiles")).focus();
  }
}

/** @param {import("./known.js").Summary} profile */
function describe({ error, validation, time_unix_s, eye }, isInUse) {
  if (error) return sentence(`cannot be read: ${error}`);
  const facts = [isInUse && "In use", validation && degrees(validation.accuracy_deg), eye !== "both" && `${eye} eye`];
  return [...facts.filter(Boolean), dateText(time_unix_s)].join(" · ");
}
