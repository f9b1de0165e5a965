// The token: where it is kept, and asking for it.

import { byId } from "./dom.js";

const KEY = "waylore-token";
let asking = null;
let offered = null;

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepToken(text, isLasting = false) {
  localStorage.removeItem(KEY);
  sessionStorage.removeItem(KEY);
  (isLasting ? localStorage : sessionStorage).setItem(KEY, text);
}

/** One from a link. It is used only if the service asks, so it never displaces a token that allows more. */
export const offerToken = (text) => (offered = /^[!-~]+$/.test(text ?? "") ? text : offered);

/** Resolves once one has been entered. All calls that wait for a token share the one question. */
export function askForToken(wasWrong) {
  if (offered) {
    keepToken(offered);
    offered = null;
    return Promise.resolve();
  }
  asking ??= new Promise((resolve) => {
    const [dialog, input] = [byId("login"), byId("token")];
    byId("token-fault").textContent = wasWrong ? "The service does not know that token. Check it, and try again." : "";
    dialog.onclose = () => {
      if (!input.validity.valid) return dialog.showModal();
      keepToken(input.value.trim(), byId("remember").checked);
      input.value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
