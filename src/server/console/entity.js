// The view of one entity: its labels, its facts in both directions, and its history.

import { hasStatus } from "./api.js";
import { el } from "./dom.js";
import { addButton, factsCard } from "./facts.js";
import { historyCard } from "./history.js";
import { columns, headline, note } from "./widgets.js";

/**
 * @param {import("./api.js").Client} client
 * @param {import("./route.js").Route} route
 * @returns {Promise<HTMLElement>}
 */
export async function entityView(client, { query, rows }) {
  // A deleted entity has only a history, and a literal value only the facts that point to it.
  const lookup = client.call("GetEntity", { entity: query });
  const [found, history, outgoing, incoming] = await Promise.all([
    lookup.catch(unlessMissing),
    client.list("History", { subject: query }, "periods", rows).catch(unlessMissing),
    client.facts({ subject: query }, rows),
    client.facts({ object: query }, rows),
  ]);
  const isValue = !found && incoming.items.length > 0;
  // If it is none of these, the lookup's error has the nearest names.
  if (!isValue && !history) await lookup;

  const summary = found ? labels(found.entity) : headline(isValue ? "Value" : "No longer stored", query);
  const facts = [factsCard("Facts", outgoing), factsCard("Facts that point here", incoming)];
  return columns([summary, ...facts], [history && historyCard(history)]);
}

/**
 * @param {unknown} error
 * @returns {undefined}
 */
function unlessMissing(error) {
  if (!hasStatus(error, "NOT_FOUND")) throw error;
}

/**
 * @param {import("./messages.js").Entity} entity
 * @returns {HTMLElement}
 */
function labels({ id, name, aliases, description }) {
  return headline(
    "Entity",
    name,
    id !== name && el("code", {}, id),
    addButton("Add a fact about it", id),
    description !== undefined && note(description),
    aliases && note(`Also known as ${aliases.join(", ")}`),
  );
}
