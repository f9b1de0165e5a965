// Asking before something is erased, and showing a failure that belongs to no view.

import { byId } from "./dom.js";

/** Whether the user chose `action`. Without an action it only tells. */
export function ask(title, text, action = "") {
  const dialog = byId("question");
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  Object.assign(byId("question-yes"), { textContent: action, hidden: !action });
  byId("question-no").textContent = action ? "Cancel" : "Close";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** For `catch`. */
export const failed = (title) => (error) => ask(title, error.message);
