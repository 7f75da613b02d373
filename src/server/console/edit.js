// The dialogs that write. They redraw nothing: the watch sees their writes as it does anyone's.

import { Client, hasStatus } from "./api.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { currentRoute } from "./route.js";
import { field, note } from "./widgets.js";

/** @typedef {import("./messages.js").Fact} Fact */
/** @typedef {import("./messages.js").Triple} Triple */

const MOST_ATTEMPTS = 5;

/**
 * @param {string} [knownSubject]
 * @returns {void}
 */
export function addFact(knownSubject = "") {
  const client = new Client(currentRoute().namespace);
  const [subject, relation, object] = [textInput(knownSubject), textInput(), entityInput(client)];
  relation.autofocus = knownSubject !== "";
  const run = () => {
    const fact = { subject: subject.value, relation: relation.value, object: object.input.value };
    return client.call("Write", { operations: [{ put: { fact } }] });
  };
  const fields = [field("Subject", subject), field("Relation", relation), field("Object", object.input), object.names];
  openDialog("Add a fact", fields, { label: "Add", run });
}

/**
 * Changes or deletes one fact. The head pair's other objects stay.
 * @param {Fact} fact
 * @returns {void}
 */
export function editFact({ subject, relation, object, subjectName, relationName, objectName }) {
  const client = new Client(currentRoute().namespace);
  const old = { subject, relation, object };
  const { input, names } = entityInput(client, objectName);
  const save = () => input.value !== objectName && changeObject(client, old, input.value);
  const remove = () => client.call("Write", { operations: [{ deleteFacts: old }] });
  const head = note(el("b", {}, subjectName), " ", el("code", {}, relationName));
  const fields = [head, field("Object", input), names];
  openDialog("Edit a fact", fields, { label: "Save", run: save }, { label: "Delete", run: remove });
}

/**
 * Writes only while the old fact stands: otherwise two people's corrections would both be kept.
 * @param {Client} client
 * @param {Triple} old
 * @param {string} object
 * @returns {Promise<void>}
 */
async function changeObject(client, old, object) {
  const operations = [{ deleteFacts: old }, { put: { fact: { ...old, object } } }];
  for (let attempt = 1; ; attempt++) {
    const { facts, revision } = await client.call("ListFacts", { filter: old });
    if (!facts) throw new Error("This fact has been changed or deleted meanwhile.");
    try {
      return await client.call("Write", { operations, expectedRevision: revision });
    } catch (error) {
      if (!hasStatus(error, "ABORTED") || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}

/**
 * @param {string} [value]
 * @returns {HTMLInputElement}
 */
function textInput(value = "") {
  return el("input", { value, required: true, autocomplete: "off", dir: "auto" });
}

/**
 * An input that offers stored entities, since a misspelt name would make a new one.
 * @param {Client} client
 * @param {string} [value]
 * @returns {{input: HTMLInputElement, names: HTMLDataListElement}}
 */
function entityInput(client, value) {
  const [input, names] = [textInput(value), el("datalist", { id: "entity-names" })];
  input.setAttribute("list", names.id);
  input.addEventListener("input", async () => {
    const query = input.value;
    if (!query.trim()) return;
    // The offers are a convenience. If the server is failing, saving will say so.
    /** @type {{entities?: import("./messages.js").Entity[]}} */
    const { entities = [] } = await client.call("SearchEntities", { query }).catch(() => ({}));
    if (query !== input.value) return;
    names.replaceChildren(...entities.map(({ id, name }) => el("option", { value: id, label: name })));
  });
  return { input, names };
}
