// The namespace picker, and what the chosen namespace holds.

import { post } from "./api.js";
import { openDialog } from "./dialog.js";
import { byId, el, update } from "./dom.js";
import { currentRoute, linkTo } from "./route.js";
import { counted, field, note } from "./widgets.js";

/** @typedef {import("./messages.js").Namespace} Namespace */

const DEFAULT = "default";
/** The value of the option that asks for a name. No namespace has it. */
const OTHER = "";

/** @type {HTMLSelectElement} */
const picker = byId("namespace");

/**
 * Fills the picker and the counts.
 * @param {string} chosen
 * @param {AbortSignal} signal
 * @returns {Promise<string>} The namespace to show: with none chosen, the default, unless only others are in use.
 */
export async function showNamespaces(chosen, signal) {
  /** @type {{namespaces?: Namespace[]}} */
  const { namespaces = [] } = await (await post("ListNamespaces", {}, signal)).json();
  const names = namespaces.map(({ name }) => name);
  const shown = chosen || (names.includes(DEFAULT) ? DEFAULT : (names[0] ?? DEFAULT));

  const options = [...new Set([...names, shown])].map((name) => el("option", { value: name }, name));
  update(picker, [...options, el("option", { value: OTHER }, "Other…")]);
  picker.value = shown;

  const { facts, entities, documents } = namespaces.find(({ name }) => name === shown) ?? {};
  const counts = [counted(facts, "fact"), counted(entities, "entity", "entities"), counted(documents, "document")];
  byId("counts").textContent = counts.join(" · ");
  return shown;
}

/**
 * Goes to the namespace that was picked.
 * @returns {void}
 */
export function pickNamespace() {
  const route = currentRoute();
  /** @param {string} namespace */
  const open = (namespace) => location.assign(linkTo({ query: route.query, namespace }));
  if (picker.value !== OTHER) return open(picker.value);

  picker.value = route.namespace;
  const name = el("input", { required: true, autocomplete: "off" });
  const fields = [field("Name", name), note("A new namespace begins with its first fact.")];
  openDialog("Open a namespace", fields, { label: "Open", run: () => open(name.value.trim()) });
}
