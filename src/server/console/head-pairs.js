// The head pairs that compete for a question, and the null fact that competes with them all.

import { el } from "./dom.js";
import { ends, entityLink } from "./facts.js";
import { card, note, weight } from "./widgets.js";

/** @typedef {import("./messages.js").HeadPair & {facts: import("./messages.js").Fact[]}} Rival */

const MOST_PAIRS = 5;
const MOST_TAILS = 3;

/**
 * A head pair has only ids, so a few of its facts are read for their names.
 * @param {import("./api.js").Client} client
 * @param {string} query
 * @returns {Promise<Rival[]>}
 */
export async function findRivals(client, query) {
  /** @type {{headPairs?: import("./messages.js").HeadPair[]}} */
  const { headPairs = [] } = await client.call("SearchHeadPairs", { query, limit: MOST_PAIRS });
  const rivals = headPairs.map(async (pair) => {
    const filter = { [pair.inverse ? "object" : "subject"]: pair.entity, relation: pair.relation };
    return { ...pair, facts: (await client.facts(filter, MOST_TAILS)).items };
  });
  // A write between the calls may have emptied a pair.
  return (await Promise.all(rivals)).filter(({ facts }) => facts.length > 0);
}

/**
 * @param {Rival[]} rivals
 * @param {number} [unknownProbability]
 * @returns {HTMLElement}
 */
export function rivalsCard(rivals, unknownProbability) {
  const unknown = el(
    "div",
    { class: "unknown" },
    weight(el("b", {}, "Unknown"), unknownProbability),
    note("The chance that no stored fact answers."),
  );
  const none = rivals.length === 0 && note("No stored name is like one in the question.");
  return card("Competing head pairs", none || el("ol", { class: "rivals" }, ...rivals.map(rivalRow)), unknown);
}

/**
 * @param {Rival} rival
 * @returns {HTMLElement}
 */
function rivalRow({ facts, inverse, score, tailCount }) {
  const [head] = ends(facts[0], inverse);
  const [entity, relation] = [entityLink(head), el("code", {}, facts[0].relationName)];
  const label = inverse ? el("span", {}, "… ", relation, " ", entity) : el("span", {}, entity, " ", relation);
  const tails = facts.map((fact) => ends(fact, inverse)[1].name).join(", ");
  const others = Number(tailCount) - facts.length;
  return el("li", {}, weight(label, score), note(tails, others > 0 && ` and ${others.toLocaleString("en")} more`));
}
