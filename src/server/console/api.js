// The server's calls, as JSON over HTTP.

import { storedKey } from "./key.js";

const QUERY_CALLS = new Set(["Ask", "SearchHeadPairs", "Verify"]);

/** A failed call, with the server's own message. */
export class CallError extends Error {
  /** @param {{status: string, message: string}} error The status is a gRPC code's name. */
  constructor({ status, message }) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {unknown} error
 * @param {string} status
 * @returns {boolean}
 */
export function hasStatus(error, status) {
  return error instanceof CallError && error.status === status;
}

/**
 * Resolves once the reply has begun, if it is a success.
 * @param {string} method
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
export async function post(method, request, signal) {
  const service = QUERY_CALLS.has(method) ? "QueryService" : "MemoryService";
  const key = storedKey();
  const response = await fetch(`factmem.v1.${service}/${method}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify(request),
    signal,
  }).catch(() => {
    signal?.throwIfAborted();
    throw new CallError({ status: "UNAVAILABLE", message: "The server cannot be reached." });
  });
  if (response.ok) return response;

  // A proxy in front of the server may fail in words of its own.
  const body = await response.json().catch(() => ({}));
  throw new CallError(body.error ?? { status: "UNKNOWN", message: `The reply was HTTP ${response.status}.` });
}

/** Calls one namespace, until a signal says that the replies are no longer wanted. */
export class Client {
  /**
   * @param {string} namespace
   * @param {AbortSignal} [signal]
   */
  constructor(namespace, signal) {
    this.namespace = namespace;
    this.signal = signal;
  }

  /**
   * @param {string} method
   * @param {object} request
   * @returns {Promise<any>}
   */
  async call(method, request) {
    return (await post(method, { namespace: this.namespace, ...request }, this.signal)).json();
  }

  /**
   * Reads pages until it has `count` items, or all.
   * @param {string} method
   * @param {object} request
   * @param {string} field The reply's list.
   * @param {number} count
   * @returns {Promise<{items: any[], hasMore: boolean}>}
   */
  async list(method, request, field, count) {
    const items = [];
    let pageToken = "";
    do {
      const page = await this.call(method, { ...request, pageSize: Math.min(count - items.length, 10_000), pageToken });
      items.push(...(page[field] ?? []));
      pageToken = page.nextPageToken ?? "";
    } while (pageToken && items.length < count);
    return { items, hasMore: pageToken !== "" };
  }

  /**
   * @param {Partial<import("./messages.js").Triple>} filter
   * @param {number} count
   * @returns {Promise<{items: import("./messages.js").Fact[], hasMore: boolean}>}
   */
  facts(filter, count) {
    return this.list("ListFacts", { filter }, "facts", count);
  }
}
