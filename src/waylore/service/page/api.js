// Calls to the service, each with a time limit.

import { askForToken, token } from "./token.js";

export const TIMEOUT_S = 30;
const PASSING_STATUSES = [408, 429, 502, 503, 504];

/** `body` is the service's error. A fault that `isPassing` may go away by itself. */
class Fault extends Error {
  constructor(message, isPassing, body = {}) {
    super(message);
    Object.assign(this, { isPassing, body });
  }
}

async function send(path, { json, file, method, signal, timeoutS = TIMEOUT_S, read = "json" }, bearer) {
  const body = file ?? (json && JSON.stringify(json));
  const headers = {
    ...(bearer && { Authorization: `Bearer ${bearer}` }),
    ...(body && { "Content-Type": file ? "application/octet-stream" : "application/json" }),
  };
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), 1000 * timeoutS);
  signal?.addEventListener("abort", () => limit.abort());
  try {
    const response = await fetch(`v1/${path}`, {
      method: method ?? (body ? "POST" : "GET"),
      headers,
      body,
      signal: limit.signal,
    });
    // A proxy's error is not JSON.
    return [response, await (response.ok ? response[read]() : response.json().catch(() => ({})))];
  } catch {
    throw new Fault(
      limit.signal.aborted ? `The service did not answer within ${timeoutS} s.` : "The service cannot be reached.",
      true,
    );
  } finally {
    clearTimeout(timer);
  }
}

/**
 * The answer to `GET`, or to a `POST` of `json` or a `file`. It asks for a token when the service does.
 * One that was worked out before `leastRevision` is refused: another worker may know less than the last.
 */
export async function call(path, options = {}) {
  for (;;) {
    const bearer = token();
    const [response, content] = await send(path, options, bearer);
    if (response.status === 401) {
      if (token() === bearer) await askForToken(Boolean(bearer));
    } else if (Number(response.headers.get("Waylore-Revision") ?? Infinity) < options.leastRevision) {
      throw new Fault("The service is catching up with a change.", true);
    } else if (response.ok) {
      return content;
    } else {
      const message = content.detail ?? `The request failed with status ${response.status}.`;
      throw new Fault(message, PASSING_STATUSES.includes(response.status) && content.error !== "over_budget", content);
    }
  }
}

/** The `rows` of all pages of a list. `cursor` names the parameter, and `next_` + `cursor` the answer's field. */
export async function allPages(path, query, rows, cursor, options) {
  const pages = [];
  for (let place = {}; place[cursor] !== null;) {
    const page = await call(`${path}?${new URLSearchParams({ ...query, ...place })}`, options);
    pages.push(page[rows]);
    place = { [cursor]: page[`next_${cursor}`] };
  }
  return pages;
}
