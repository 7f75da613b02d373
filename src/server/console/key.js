// The API key. It is kept for this tab alone, and is no cookie, so the browser never sends it on another site's behalf.

import { el } from "./dom.js";
import { card, field, note, problem } from "./widgets.js";

const ITEM = "factmem-api-key";

/** @returns {string} */
export function storedKey() {
  return sessionStorage.getItem(ITEM) ?? "";
}

/** @returns {void} */
export function forgetKey() {
  sessionStorage.removeItem(ITEM);
}

/**
 * @param {() => void} onStored
 * @returns {HTMLElement}
 */
export function keyPrompt(onStored) {
  // A header can carry only printable ASCII.
  const input = el("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(ITEM, input.value.trim());
    onStored();
  };
  const form = el(
    "form",
    { class: "fields", submit },
    note("It is kept until you close this tab."),
    field("API key", input),
    storedKey() !== "" && problem("The server refused that key."),
    el("button", { class: "primary" }, "Unlock"),
  );
  return el("div", { class: "narrow" }, card("This server needs a key", form));
}
