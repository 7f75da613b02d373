// Waits, by Watch, for the moment at which the page is out of date.

import { post } from "./api.js";

/** Many quick writes cost a few redraws a second, not one each. */
const SETTLE_MS = 150;
const RETRY_MS = 2000;

/**
 * Resolves when the page should be drawn again. It never rejects.
 * @param {string} namespace
 * @param {string | undefined} revision The one on show. Without one the server is simply tried again soon.
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export async function outdated(namespace, revision, signal) {
  // A browser gives all tabs six connections to a server between them, so a hidden tab holds none.
  const watching = new AbortController();
  const stop = AbortSignal.any([signal, watching.signal]);
  document.addEventListener("visibilitychange", () => watching.abort(), { signal: stop });

  const isWatchable = revision !== undefined && !document.hidden;
  const hasChanged = isWatchable && (await nextRevision(namespace, revision, stop).catch(() => false));
  watching.abort();

  await new Promise((resolve) => setTimeout(resolve, hasChanged || document.hidden ? SETTLE_MS : RETRY_MS));
  if (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Reads only the stream's first bytes: that there is a change is enough, and an import's records may be gigabytes.
 * @param {string} namespace
 * @param {string} afterRevision
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>} False if the stream ended with nothing in it.
 */
async function nextRevision(namespace, afterRevision, signal) {
  const response = await post("Watch", { namespace, afterRevision }, signal);
  const first = await response.body?.getReader().read();
  return first?.value !== undefined;
}
