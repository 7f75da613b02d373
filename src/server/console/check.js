// The view that checks a claim.

import { el } from "./dom.js";
import { evidenceCard } from "./evidence.js";
import { suggestions } from "./suggestions.js";
import { headline, note, percent } from "./widgets.js";

/** @typedef {import("./messages.js").Evidence} Evidence */

/** @type {Record<string, string>} */
const VERDICTS = {
  VERDICT_SUPPORTS: "Supported",
  VERDICT_REFUTES: "Refuted",
  VERDICT_NOT_ENOUGH_INFO: "Not enough info",
};

/**
 * @param {import("./api.js").Client} client
 * @param {import("./route.js").Route} route
 * @returns {Promise<HTMLElement>}
 */
export async function checkView(client, { query }) {
  if (!query) {
    const hint = note("One statement at a time. The first check loads a model, and may have to download it.");
    return el("div", { class: "stack" }, await suggestions(client, "claim"), hint);
  }

  /** @type {{verdict: string, probability?: number, evidence?: Evidence[], revision?: string}} */
  const { verdict, probability, evidence = [], revision } = await client.call("Verify", { claim: query });
  const result = el("span", { class: "verdict", "data-verdict": verdict }, VERDICTS[verdict]);
  const summary = headline("Verdict", result, el("span", { class: "figure" }, percent(probability)));
  return el("div", { class: "stack" }, summary, await evidenceCard(client, evidence, revision));
}
