// Facts and entities, as every view shows them.

import { el } from "./dom.js";
import { addFact, editFact } from "./edit.js";
import { linkTo } from "./route.js";
import { card, note, showMore } from "./widgets.js";

/** @typedef {import("./messages.js").Fact} Fact */

/**
 * @param {{id: string, name: string}} entity
 * @returns {HTMLElement}
 */
export function entityLink({ id, name }) {
  return el("a", { href: linkTo({ view: "entity", query: id }), dir: "auto" }, name);
}

/**
 * A fact's two ends, in the order in which it is read.
 * @param {Fact} fact
 * @param {boolean} [inverse] From object to subject.
 * @returns {{id: string, name: string}[]}
 */
export function ends(fact, inverse = false) {
  const subject = { id: fact.subject, name: fact.subjectName };
  const object = { id: fact.object, name: fact.objectName };
  return inverse ? [object, subject] : [subject, object];
}

/**
 * @param {Fact} fact
 * @returns {HTMLElement}
 */
export function factLine(fact) {
  const [subject, object] = ends(fact).map(entityLink);
  const sources = fact.sources && el("small", {}, `from ${fact.sources.join(", ")}`);
  return el("span", { class: "fact" }, subject, " ", el("code", {}, fact.relationName), " ", object, sources);
}

/**
 * @param {Fact} fact
 * @param {string} [text]
 * @returns {HTMLElement}
 */
export function editButton(fact, text = "Edit") {
  const label = `Edit ${fact.subjectName} ${fact.relationName} ${fact.objectName}`;
  return el("button", { class: "edit", "aria-label": label, title: label, click: () => editFact(fact) }, text);
}

/**
 * @param {string} text
 * @param {string} [subject]
 * @returns {HTMLElement}
 */
export function addButton(text, subject) {
  return el("button", { class: "add", click: () => addFact(subject) }, text);
}

/**
 * @param {string} title
 * @param {{items: Fact[], hasMore: boolean}} facts
 * @returns {HTMLElement | false} Nothing, if there are no facts.
 */
export function factsCard(title, { items, hasMore }) {
  const rows = items.map((fact) => el("li", {}, factLine(fact), editButton(fact)));
  return rows.length > 0 && card(title, el("ul", { class: "rows" }, ...rows), hasMore && showMore());
}

/** @returns {HTMLElement} */
export function noFactsYet() {
  return el(
    "section",
    { class: "card empty" },
    el("h2", {}, "No facts yet"),
    note("A fact is a subject, a relation and an object. The next answer uses it."),
    addButton("Add the first fact"),
    note("Or load a file: ", el("code", {}, "factmem import FILE")),
  );
}
