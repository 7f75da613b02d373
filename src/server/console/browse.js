// The view that lists the memory's facts, or finds entities by name.

import { el } from "./dom.js";
import { entityLink, factsCard, noFactsYet } from "./facts.js";
import { card, note } from "./widgets.js";

const MOST_ENTITIES = 50;

/**
 * @param {import("./api.js").Client} client
 * @param {import("./route.js").Route} route
 * @returns {Promise<HTMLElement>}
 */
export async function browseView(client, { query, rows }) {
  if (!query) return factsCard("Facts", await client.facts({}, rows)) || noFactsYet();

  /** @type {{entities?: import("./messages.js").Entity[]}} */
  const { entities = [] } = await client.call("SearchEntities", { query, limit: MOST_ENTITIES });
  const items = entities.map((entity) => {
    const details = [entity.description, entity.id !== entity.name && entity.id].filter(Boolean).join(" · ");
    return el("li", {}, entityLink(entity), note(details));
  });
  return card("Entities", items.length > 0 ? el("ul", { class: "rows" }, ...items) : note("No name is like this."));
}
