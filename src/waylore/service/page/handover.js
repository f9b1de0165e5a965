// Giving a route to its driver: as a link, a GPX file or a printed sheet.

import { fragmentOf } from "./address.js";
import { call } from "./api.js";
import { failed } from "./dialogs.js";
import { byId, download } from "./dom.js";

/** `trip` has the `stops` and the `trip` fields, as the state does. */
export async function shareLink(trip) {
  const answer = await call("read-token").catch((error) => void failed("No link was made")(error));
  if (!answer) return;
  const token = answer.read_token;
  const input = byId("link");
  input.value = new URL(fragmentOf({ ...trip, view: "trip" }, token ? { token } : {}), location.href);
  byId("link-token").hidden = !token;
  byId("link-no-token").hidden = Boolean(token) || !answer.needs_token;
  byId("link-copied").textContent = "";
  byId("copy-link").onclick = async () => {
    input.select();
    // There is no clipboard on plain HTTP, except at localhost.
    const isCopied = await navigator.clipboard?.writeText(input.value).then(
      () => true,
      () => false,
    );
    byId("link-copied").textContent = isCopied ? "Copied." : "The link is selected. Copy it from the field.";
  };
  byId("share").showModal();
  input.select();
}

/** The file is made from the route on the screen. Planning it again might give another. */
export function saveGpx(name, route, visitNames) {
  const save = (blob) => download(`${name}.gpx`, blob);
  return call("gpx", { json: { route, visit_names: visitNames }, read: "blob" }).then(
    save,
    failed("No GPX file was made"),
  );
}
