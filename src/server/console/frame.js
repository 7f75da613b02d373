// What surrounds a view: the tabs, the search box and the revision.

import { askView } from "./ask.js";
import { browseView } from "./browse.js";
import { checkView } from "./check.js";
import { byId, el, update } from "./dom.js";
import { entityView } from "./entity.js";
import { linkTo } from "./route.js";

/** @typedef {import("./route.js").Route} Route */

const TABS = [
  { view: "ask", title: "Ask", label: "Question", action: "Ask", hint: "Ask about something in the memory" },
  { view: "browse", title: "Browse", label: "Entity", action: "Find", hint: "Find an entity by name" },
  { view: "check", title: "Check", label: "Claim", action: "Check", hint: "State a claim to check" },
];

const VIEWS = new Map(Object.entries({ ask: askView, browse: browseView, entity: entityView, check: checkView }));

/** @type {HTMLInputElement} */
const input = byId("query");

/**
 * @param {Route} route
 * @returns {typeof askView}
 */
export function viewOf({ view }) {
  return VIEWS.get(view) ?? askView;
}

/**
 * @param {Route} route
 * @returns {(typeof TABS)[number]}
 */
function tabOf({ view }) {
  return TABS.find((tab) => tab.view === (view === "entity" ? "browse" : view)) ?? TABS[0];
}

/**
 * Where the search box leads.
 * @param {Route} route
 * @returns {string}
 */
export function searchLink(route) {
  return linkTo({ view: tabOf(route).view, query: input.value.trim() });
}

/**
 * @param {Route} route
 * @returns {void}
 */
export function showSearch(route) {
  const { view, title, label, action, hint } = tabOf(route);
  input.value = view === route.view ? route.query : "";
  input.placeholder = hint;
  input.ariaLabel = label;
  byId("submit").textContent = action;
  document.title = `${route.query || title} · factmem`;
}

/**
 * @param {Route} route
 * @returns {void}
 */
export function showTabs(route) {
  const links = TABS.map((tab) =>
    el("a", { href: linkTo({ view: tab.view }), "aria-current": tab === tabOf(route) && "page" }, tab.title),
  );
  update(byId("tabs"), links);
}

/**
 * @param {string} [revision] None, if the namespace cannot be read.
 * @returns {void}
 */
export function showRevision(revision) {
  const badge = byId("revision");
  badge.textContent = revision === undefined ? "not connected" : `revision ${revision}`;
  badge.classList.toggle("live", revision !== undefined);
}
