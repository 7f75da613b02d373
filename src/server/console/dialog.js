// A modal form. It lies outside the view, so a live refresh leaves what is being typed alone.

import { el } from "./dom.js";
import { problem } from "./widgets.js";

/**
 * Closes when an action succeeds, and shows the error of one that fails.
 * @param {string} title
 * @param {HTMLElement[]} fields
 * @param {{label: string, run: () => unknown}} main What Enter does.
 * @param {{label: string, run: () => unknown}} [destructive]
 * @returns {void}
 */
export function openDialog(title, fields, main, destructive) {
  const outcome = el("div");
  let isRunning = false;

  /** @param {() => unknown} run */
  const attempt = (run) => async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    try {
      await run();
      dialog.close();
    } catch (error) {
      outcome.replaceChildren(problem(error));
    } finally {
      isRunning = false;
    }
  };

  const buttons = el(
    "div",
    { class: "buttons" },
    destructive &&
      el("button", { type: "button", class: "danger", click: attempt(destructive.run) }, destructive.label),
    el("button", { type: "button", click: () => dialog.close() }, "Cancel"),
    el("button", { class: "primary" }, main.label),
  );
  const form = el(
    "form",
    { class: "fields", submit: attempt(main.run) },
    el("h2", {}, title),
    ...fields,
    outcome,
    buttons,
  );
  const dialog = el("dialog", { "aria-label": title, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
}
