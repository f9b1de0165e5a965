// Calls to the service. It asks for the API token when the service does.

import { byId } from "./dom.js";

const TOKEN_KEY = "waylore-token";
let asking = null;

function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("login");
    dialog.onclose = () => {
      const input = byId("token");
      if (input.validity.valid) sessionStorage.setItem(TOKEN_KEY, input.value.trim());
      input.value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** The answer's JSON. A failure is an Error with the service's `detail` as its message, and a `fault`. */
export async function call(path, { body, type = "application/json", signal } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": type }) };
    const response = await fetch(`v1/${path}`, { method: body ? "POST" : "GET", headers, body, signal }).catch(() => {
      throw new Error("The service does not answer. Check that it is running.");
    });
    if (response.ok) return response.json();
    const fault = await response.json().catch(() => ({ detail: `The request failed with status ${response.status}.` }));
    if (response.status !== 401) throw Object.assign(new Error(fault.detail), { fault });
    await askForToken();
  }
}

/** The columns of all edges, over however many pages. */
export async function allEdges(conditions) {
  const pages = [];
  for (let offset = 0; offset !== null; ) {
    const page = await call(`edges?${new URLSearchParams({ ...conditions, offset })}`);
    pages.push(page.edges);
    offset = page.next_offset;
  }
  return Object.fromEntries(Object.keys(pages[0]).map((name) => [name, [].concat(...pages.map((page) => page[name]))]));
}
