// An entity's history, as what each revision added and removed.

import { el } from "./dom.js";
import { factLine } from "./facts.js";
import { card, note, showMore } from "./widgets.js";

/** @typedef {import("./messages.js").Period} Period */
/** @typedef {{moment: import("./messages.js").Moment, kind: "added" | "removed", record: Period["record"]}} Change */

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {{items: Period[], hasMore: boolean}} history
 * @returns {HTMLElement}
 */
export function historyCard({ items, hasMore }) {
  /** @type {Change[]} */
  const removals = items.flatMap(({ record, ended }) => (ended ? [{ moment: ended, kind: "removed", record }] : []));
  /** @type {Change[]} */
  const additions = items.map(({ record, began }) => ({ moment: began, kind: "added", record }));
  const revisions = Map.groupBy([...removals, ...additions], ({ moment }) => Number(moment.revision));
  const newestFirst = [...revisions].sort(([a], [b]) => b - a).map(([, changes]) => revisionItem(changes));

  // The server lists periods oldest first, so it is the newest that a cut loses.
  const cut = hasMore && note("Later changes are left out. ", showMore());
  return card("History", cut, el("ol", { class: "timeline" }, ...newestFirst));
}

/**
 * @param {Change[]} changes Those of one revision.
 * @returns {HTMLElement}
 */
function revisionItem(changes) {
  const { revision, time } = changes[0].moment;
  const when = el("time", { datetime: time }, TIME.format(new Date(time)));
  return el("li", {}, el("h4", {}, `Revision ${revision} `, when), ...changes.map(changeLine));
}

/**
 * @param {Change} change
 * @returns {HTMLElement}
 */
function changeLine({ kind, record: { fact, entity } }) {
  const labels = [entity?.name, ...(entity?.aliases ?? []), entity?.description].filter(Boolean).join(" · ");
  return el(kind === "added" ? "ins" : "del", {}, fact ? factLine(fact) : `Labels: ${labels}`);
}
