// What the page shows is all in the URL's hash, so a link or a reload shows the same.

/**
 * @typedef {object} Route
 * @property {string} view
 * @property {string} query A question, a claim, a name or an id, as the view takes it.
 * @property {string} namespace Empty until one is chosen.
 * @property {number} rows How much of a long list is shown.
 */

export const FIRST_ROWS = 100;

/** @returns {Route} */
export function currentRoute() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    view: fields.get("view") ?? "ask",
    query: fields.get("q") ?? "",
    namespace: fields.get("namespace") ?? "",
    rows: Math.max(parseInt(fields.get("rows") ?? "") || 0, FIRST_ROWS),
  };
}

/**
 * A hash that stays in the present view and namespace, unless told otherwise.
 * @param {Partial<Route>} route
 * @returns {string}
 */
export function linkTo(route) {
  const { view, query, namespace, rows } = { ...currentRoute(), query: "", rows: 0, ...route };
  const fields = Object.entries({ view, q: query, namespace, rows: rows ? String(rows) : "" });
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}
