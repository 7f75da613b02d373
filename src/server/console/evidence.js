// The facts and sentences behind a verdict.

import { el } from "./dom.js";
import { editButton, factLine } from "./facts.js";
import { quotation } from "./quotation.js";
import { card, note } from "./widgets.js";

/** @typedef {import("./messages.js").Evidence} Evidence */

/** @type {Record<string, string>} */
const STANCES = { VERDICT_SUPPORTS: "supports", VERDICT_REFUTES: "refutes" };

/**
 * Shows each fact, and each document with all its sentences, best first.
 * @param {import("./api.js").Client} client
 * @param {Evidence[]} evidence
 * @param {string} [atRevision] When the claim was checked: the spans fit no other version of a document.
 * @returns {Promise<HTMLElement>}
 */
export async function evidenceCard(client, evidence, atRevision) {
  if (evidence.length === 0) return card("Evidence", note("Nothing stored bears on this claim."));

  const groups = Map.groupBy(evidence, ({ fact, document }) => fact ?? document);
  const items = [...groups.values()].map(async (pieces) => {
    const [{ fact, document: id, stance = "" }] = pieces;
    if (fact) return factItem(fact, stance);
    return documentItem((await client.call("GetDocument", { id, atRevision })).document.text ?? "", pieces);
  });
  return card("Evidence", el("ol", { class: "evidence" }, ...(await Promise.all(items))));
}

/**
 * @param {import("./messages.js").Fact} fact
 * @param {string} stance
 * @returns {HTMLElement}
 */
function factItem(fact, stance) {
  const heading = el("header", {}, el("b", {}, "Stored fact"), badge(stance), editButton(fact));
  return el("li", {}, heading, el("p", {}, el("mark", { "data-verdict": stance }, factLine(fact))));
}

/**
 * @param {string} text
 * @param {Evidence[]} sentences
 * @returns {HTMLElement}
 */
function documentItem(text, sentences) {
  const [{ document, title, metadata = {} }] = sentences;
  const stances = new Set(sentences.map(({ stance = "" }) => stance));
  const heading = el("header", {}, el("b", {}, title ?? document), ...[...stances].map(badge));
  const keys = Object.keys(metadata).sort();
  const details = keys.map((key) => note(el("code", {}, key), " ", metadata[key]));
  return el("li", {}, heading, quotation(text, sentences), ...details);
}

/**
 * @param {string} stance
 * @returns {HTMLElement | false} Nothing, for evidence that takes no side by itself.
 */
function badge(stance) {
  return stance in STANCES && el("span", { class: "badge", "data-verdict": stance }, STANCES[stance]);
}
