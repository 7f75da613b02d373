// Questions and claims to try, worded from stored facts.

import { el } from "./dom.js";
import { linkTo } from "./route.js";
import { card } from "./widgets.js";

/** @typedef {import("./messages.js").Fact} Fact */
/** @typedef {{question: string, claim: string}} Wording */

const FACTS_READ = 200;
const MOST_SUGGESTIONS = 6;

/**
 * @param {import("./api.js").Client} client
 * @param {keyof Wording} kind
 * @returns {Promise<HTMLElement | undefined>} Nothing, if there are no facts.
 */
export async function suggestions(client, kind) {
  const { items } = await client.facts({}, FACTS_READ);
  if (items.length === 0) return undefined;

  const oneForEachRelation = [...new Map(items.map((fact) => [fact.relation, fact])).values()];
  const texts = oneForEachRelation.slice(0, MOST_SUGGESTIONS).map((fact) => wording(fact)[kind]);
  const links = texts.map((query) => el("li", {}, el("a", { href: linkTo({ query }) }, query)));
  return card(`Try a ${kind}`, el("ul", { class: "suggestions" }, ...links));
}

/**
 * Guesses from a relation's name whether it is a verb ("depends on"), a state ("owned by") or a noun ("capital").
 * @param {Fact} fact
 * @returns {Wording}
 */
function wording({ subjectName: subject, relationName, objectName: object }) {
  const words = relationName
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .replace(/[_-]+/g, " ")
    .toLowerCase();
  if (/^(\w*[^su\W]s|is)\b/.test(words)) {
    return { question: `${subject} ${words} what?`, claim: `${subject} ${words} ${object}` };
  }
  if (/ (at|by|for|from|in|of|on|to|with)$/.test(words)) {
    return { question: `What is ${subject} ${words}?`, claim: `${subject} is ${words} ${object}` };
  }
  return { question: `What is the ${words} of ${subject}?`, claim: `The ${words} of ${subject} is ${object}` };
}
