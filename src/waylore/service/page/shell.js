// The frame around the views: their tabs, the summary, and the notice that the service is away.

import { VIEWS } from "./address.js";
import { byId } from "./dom.js";
import { counted, number } from "./format.js";
import { follow, update } from "./state.js";

/** Put a chart under the map. A phone has no room there, so on one it stands in the panel, after `anchor`. */
export function dock(section, anchor) {
  const narrow = matchMedia("(max-width: 820px)");
  const place = () => (narrow.matches ? anchor : byId("stage")).after(section);
  narrow.addEventListener("change", place);
  place();
}

export function showShell() {
  for (const view of VIEWS) byId(`${view}-tab`).onclick = () => update({ view, pointed: null });
  follow(
    (s) => [s.view],
    (shown) => {
      document.body.dataset.view = shown;
      for (const view of VIEWS) {
        byId(`${view}-tab`).ariaCurrent = view === shown ? "page" : null;
        byId(`${view}-view`).hidden = view !== shown;
      }
    },
  );
  follow(
    (s) => [s.session?.may_change],
    (mayChange) => document.body.classList.toggle("read-only", mayChange === false),
  );
  follow(
    (s) => [s.status.value],
    (status) => {
      if (!status) return;
      const percent = (100 * status.edges_driven) / status.edges;
      byId("summary").textContent =
        `${counted(status.trips, "trip")} learned · ${number(percent, percent && percent < 10 ? 1 : 0)}% of roads driven`;
    },
  );
  follow(
    (s) => [s.outage ?? s.roads?.error?.message],
    (outage) => (byId("outage").textContent = outage ? `${outage} Trying again…` : ""),
  );
}
