// The view that answers a question.

import { el } from "./dom.js";
import { addButton, noFactsYet } from "./facts.js";
import { chainGraph } from "./graph.js";
import { findRivals, rivalsCard } from "./head-pairs.js";
import { suggestions } from "./suggestions.js";
import { columns, counted, headline, note } from "./widgets.js";

/** @typedef {import("./messages.js").AskResponse} AskResponse */

/** The last answer shown, and the one before it to the same question. */
let shown = { topic: "", answer: "", former: "" };

/**
 * @param {import("./api.js").Client} client
 * @param {import("./route.js").Route} route
 * @returns {Promise<HTMLElement>}
 */
export async function askView(client, { query, namespace }) {
  if (!query) return (await suggestions(client, "question")) ?? noFactsYet();

  /** @type {[AskResponse, import("./head-pairs.js").Rival[]]} */
  const [reply, rivals] = await Promise.all([client.call("Ask", { question: query }), findRivals(client, query)]);
  const { answers = [] } = reply;
  const names = answers.length > 0 ? answers.map(({ entity }) => entity.name) : ["Unknown"];
  // Sorted, as the same answers in another order are no change.
  const former = formerAnswer(JSON.stringify([namespace, query]), names.toSorted().join(", "));

  const change = former !== "" && el("p", { class: "former" }, "was ", el("s", {}, former));
  const summary = headline("Answer", names.join(", "), change, ...caveats(reply));
  summary.classList.toggle("is-unknown", answers.length === 0);
  summary.append(answers.length > 0 ? chain(answers) : noAnswer(rivals[0]?.entity));
  return columns([summary], [rivalsCard(rivals, reply.unknownProbability)]);
}

/**
 * Notes an answer, and gives the one that it replaced, if any.
 * @param {string} topic
 * @param {string} answer
 * @returns {string}
 */
function formerAnswer(topic, answer) {
  if (topic !== shown.topic) shown = { topic, answer, former: "" };
  else if (answer !== shown.answer) shown = { topic, answer, former: shown.answer };
  return shown.former;
}

/**
 * @param {AskResponse} reply
 * @returns {import("./dom.js").Child[]}
 */
function caveats({ answers = [], totalAnswers, partial }) {
  return [
    Number(totalAnswers) > answers.length && note(`The best ${answers.length} of ${counted(totalAnswers, "answer")}.`),
    partial && note("The chain was too wide to follow whole, so there may be more."),
  ];
}

/**
 * @param {import("./messages.js").Answer[]} answers
 * @returns {HTMLElement}
 */
function chain(answers) {
  const caption = el("figcaption", {}, "Choose a relation to edit its fact, or a name to browse it.");
  return el("figure", {}, chainGraph(answers), caption);
}

/**
 * @param {string} [subject] What the question is most likely about.
 * @returns {HTMLElement}
 */
function noAnswer(subject) {
  return el(
    "div",
    { class: "empty" },
    note("No stored fact answers this."),
    addButton("Add the missing fact", subject),
  );
}
