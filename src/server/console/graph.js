// The answers' chains of facts, drawn as one graph. It is nested lists, which the style sheet joins with arrows, so
// that it wraps, takes the keyboard and reads aloud as any text does.

import { el } from "./dom.js";
import { editButton, ends, entityLink } from "./facts.js";
import { percent } from "./widgets.js";

/** @typedef {import("./messages.js").Answer} Answer */

/**
 * @typedef {object} Step
 * @property {{id: string, name: string}} entity
 * @property {import("./messages.js").Fact} [fact] What leads here. The question's subject has none.
 * @property {boolean} [inverse] The fact is followed from its object to its subject.
 * @typedef {Step & {next: Map<string, Branch>, probability?: number}} Branch
 */

/**
 * @param {Answer[]} answers
 * @returns {HTMLElement}
 */
export function chainGraph(answers) {
  /** @type {Map<string, Branch>} */
  const roots = new Map();
  for (const answer of answers) graft(roots, steps(answer), answer.probability ?? 0);
  const hops = Math.max(...answers.map(({ facts = [] }) => facts.length));
  return el("div", { class: "graph", "data-hops": String(hops) }, drawBranches(roots));
}

/**
 * A fact does not say which way it was followed, so the chain is walked back from the answer.
 * @param {Answer} answer
 * @returns {Step[]}
 */
function steps({ entity, facts = [] }) {
  /** @type {Step[]} */
  const chain = [{ entity }];
  for (const fact of facts.toReversed()) {
    const inverse = fact.object !== chain[0].entity.id;
    const [from, to] = ends(fact, inverse);
    chain.splice(0, 1, { entity: from }, { entity: to, fact, inverse });
  }
  return chain;
}

/**
 * Adds a chain, which shares the steps that it begins with.
 * @param {Map<string, Branch>} branches
 * @param {Step[]} chain
 * @param {number} probability
 * @returns {void}
 */
function graft(branches, [step, ...rest], probability) {
  const key = JSON.stringify([step.entity.id, step.fact?.relation, step.inverse]);
  /** @type {Branch} */
  const branch = branches.get(key) ?? { ...step, next: new Map() };
  branches.set(key, branch);
  if (rest.length > 0) graft(branch.next, rest, probability);
  else branch.probability = probability;
}

/**
 * @param {Map<string, Branch>} branches
 * @returns {HTMLElement}
 */
function drawBranches(branches) {
  const items = [...branches.values()].map(({ entity, fact, inverse, next, probability }) => {
    const edge = fact && el("div", { class: inverse ? "edge inverse" : "edge" }, editButton(fact, fact.relationName));
    const isAnswer = probability !== undefined;
    const figure = isAnswer && el("small", {}, percent(probability));
    const node = el("div", { class: isAnswer ? "node answer" : "node" }, entityLink(entity), figure);
    return el("li", {}, edge, node, next.size > 0 && drawBranches(next));
  });
  return el("ul", {}, ...items);
}
