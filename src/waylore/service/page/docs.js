// The API's docs. All addresses are relative, so that they work under any path prefix.

import { keepToken, token } from "./token.js";

const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
const spec = await (await fetch("openapi.json", { headers })).json();

// The examples come from the store, so they are sent only once the token is known.
const reloadingWithToken = (authorize) => (schemes) => {
  const given = schemes.token?.value?.trim() ?? "";
  if (given === token() || !/^[!-~]+$/.test(given)) return authorize(schemes);
  keepToken(given);
  location.reload();
};
const forgetting = (logout) => (schemes) => {
  keepToken("");
  return logout(schemes);
};

const docs = SwaggerUIBundle({
  spec: { ...spec, servers: [{ url: new URL(".", location.href).href.slice(0, -1) }] },
  dom_id: "#swagger",
  deepLinking: true,
  validatorUrl: null,
  // Colouring an answer of some megabytes would hang the tab.
  syntaxHighlight: false,
  plugins: [{ statePlugins: { auth: { wrapActions: { authorize: reloadingWithToken, logout: forgetting } } } }],
  onComplete: () => token() && docs.preauthorizeApiKey("token", token()),
});
