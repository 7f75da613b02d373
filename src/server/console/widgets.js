// Small pieces that several views share.

import { el } from "./dom.js";
import { currentRoute, linkTo } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @param {string} title
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function card(title, ...children) {
  return el("section", { class: "card", "aria-label": title }, el("h3", {}, title), ...children);
}

/**
 * A view's result, in large type.
 * @param {string} kind What the result is.
 * @param {Child} result
 * @param {...Child} details
 * @returns {HTMLElement}
 */
export function headline(kind, result, ...details) {
  const line = el("div", { class: "headline" }, el("h2", { dir: "auto" }, result), ...details);
  return card(kind, line);
}

/**
 * A wide column beside a narrow one.
 * @param {Child[]} wide
 * @param {Child[]} narrow
 * @returns {HTMLElement}
 */
export function columns(wide, narrow) {
  return el("div", { class: "columns" }, el("div", {}, ...wide), el("div", {}, ...narrow));
}

/**
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function note(...children) {
  return el("p", { class: "note" }, ...children);
}

/**
 * @param {unknown} error
 * @returns {HTMLElement}
 */
export function problem(error) {
  return el("p", { class: "problem", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/**
 * @param {string} label
 * @param {HTMLElement} input
 * @returns {HTMLElement}
 */
export function field(label, input) {
  return el("label", {}, label, input);
}

/**
 * @param {number} [probability]
 * @returns {string}
 */
export function percent(probability = 0) {
  return `${(100 * probability).toFixed(1)}%`;
}

/**
 * @param {number | string | undefined} count
 * @param {string} one
 * @param {string} [many]
 * @returns {string}
 */
export function counted(count, one, many = `${one}s`) {
  const number = Number(count ?? 0);
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

/**
 * A labelled probability, as a figure and a bar.
 * @param {HTMLElement} label
 * @param {number} [probability]
 * @returns {HTMLElement}
 */
export function weight(label, probability = 0) {
  const bar = el("div", { class: "bar" });
  bar.style.setProperty("--share", percent(probability));
  return el("div", { class: "weight" }, label, el("span", { class: "figure" }, percent(probability)), bar);
}

/**
 * A link to the same page with longer lists.
 * @returns {HTMLElement}
 */
export function showMore() {
  const route = currentRoute();
  return el("a", { class: "more", href: linkTo({ ...route, rows: 4 * route.rows }) }, "Show more");
}
