// Draws what the URL names, and draws it again whenever the memory changes.

import { Client, hasStatus } from "./api.js";
import { byId, update } from "./dom.js";
import { addFact } from "./edit.js";
import { searchLink, showRevision, showSearch, showTabs, viewOf } from "./frame.js";
import { forgetKey, keyPrompt, storedKey } from "./key.js";
import { outdated } from "./live.js";
import { pickNamespace, showNamespaces } from "./namespaces.js";
import { FIRST_ROWS, currentRoute, linkTo } from "./route.js";
import { problem } from "./widgets.js";

const output = byId("output");
let visit = new AbortController();

/**
 * Drops all calls under way, and follows the present URL.
 * @returns {void}
 */
function navigate() {
  visit.abort();
  visit = new AbortController();
  const route = currentRoute();
  showSearch(route);
  showTabs(route);
  // "Show more" keeps the reader's place.
  if (route.rows === FIRST_ROWS) scrollTo(0, 0);
  byId("forget-key").hidden = !storedKey();
  output.ariaBusy = "true";
  follow(visit.signal);
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
async function follow(signal) {
  while (!signal.aborted) {
    /** @type {string | undefined} */
    let revision;
    try {
      const route = await settledRoute(signal);
      const client = new Client(route.namespace, signal);
      // Read before the view is, so that a write between the two is watched for and not missed.
      revision = (await client.call("ListFacts", { pageSize: 1 })).revision ?? "0";
      const view = await viewOf(route)(client, route);
      signal.throwIfAborted();
      present(view, revision);
    } catch (error) {
      if (signal.aborted) return;
      if (hasStatus(error, "UNAUTHENTICATED")) return askForKey();
      present(problem(error), revision);
    }
    await outdated(currentRoute().namespace, revision, signal);
  }
}

/**
 * The route, with its namespace written into the URL, so that links and writes cannot drift to another.
 * @param {AbortSignal} signal
 * @returns {Promise<import("./route.js").Route>}
 */
async function settledRoute(signal) {
  const { query, namespace: chosen } = currentRoute();
  const namespace = await showNamespaces(chosen, signal);
  if (!chosen) {
    history.replaceState(null, "", linkTo({ query, namespace }));
    showTabs(currentRoute());
  }
  return currentRoute();
}

/**
 * @param {HTMLElement} view
 * @param {string} [revision]
 * @returns {void}
 */
function present(view, revision) {
  update(output, [view]);
  output.ariaBusy = "false";
  showRevision(revision);
  update(byId("announcement"), [new Text(view.querySelector("h2")?.textContent ?? "")]);
}

/** @returns {void} */
function askForKey() {
  present(keyPrompt(navigate));
  output.querySelector("input")?.focus();
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const link = searchLink(currentRoute());
  if (link === location.hash) navigate();
  else location.assign(link);
});
byId("namespace").addEventListener("change", pickNamespace);
byId("add").addEventListener("click", () => addFact());
byId("forget-key").addEventListener("click", () => {
  forgetKey();
  location.reload();
});
addEventListener("hashchange", navigate);
navigate();
