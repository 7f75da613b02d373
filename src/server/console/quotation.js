// Sentences, highlighted within the text around them.

import { el } from "./dom.js";

const CONTEXT_BYTES = 240;

/**
 * @param {string} text
 * @param {import("./messages.js").Evidence[]} evidence Its spans are in UTF-8 bytes, unlike a string's indexes.
 * @returns {HTMLElement}
 */
export function quotation(text, evidence) {
  const bytes = new TextEncoder().encode(text);
  const spans = evidence.map(({ sentence, stance = "" }) => ({ start: 0, end: 0, ...sentence, stance }));
  const quote = el("blockquote", { dir: "auto" });
  let read = 0;
  for (const { start, end, stance } of spans.sort((a, b) => a.start - b.start)) {
    const mark = el("mark", { "data-verdict": stance }, decode(bytes, start, end));
    quote.append(context(bytes, read, start), mark);
    read = end;
  }
  quote.append(context(bytes, read, bytes.length));
  return quote;
}

/**
 * The text between two highlights, or a highlight and an end, less what is far from any highlight.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} end
 * @returns {string}
 */
function context(bytes, start, end) {
  const cutFrom = start === 0 ? start : start + CONTEXT_BYTES;
  const cutTo = end === bytes.length ? end : end - CONTEXT_BYTES;
  if (cutFrom >= cutTo) return decode(bytes, start, end);
  return `${decode(bytes, start, cutFrom)} … ${decode(bytes, cutTo, end)}`;
}

/**
 * An offset within a character counts as that character's start.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} end
 * @returns {string}
 */
function decode(bytes, start, end) {
  /** @type {(offset: number) => number} */
  const boundary = (offset) => ((bytes[offset] & 0xc0) === 0x80 ? boundary(offset - 1) : offset);
  return new TextDecoder().decode(bytes.subarray(boundary(start), boundary(end)));
}
