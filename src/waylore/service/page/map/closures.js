// Closed roads: on the map, in a list, and closing and opening them.

import { call } from "../api.js";
import { failed } from "../dialogs.js";
import { button, byId, el, refill } from "../dom.js";
import { moment } from "../format.js";
import { checkStore } from "../session.js";
import { follow } from "../state.js";
import { colour, line, marker, newLayer, placeOf, reveal } from "./map.js";

const MOST_LISTED = 200;

export const closuresOf = (traffic) => (traffic ?? []).filter((entry) => entry.speed_kph === 0);
export const spanOf = ({ start, end }) =>
  [Date.parse(start) > Date.now() && `from ${moment(start)}`, end ? `until ${moment(end)}` : "until reopened"]
    .filter(Boolean)
    .join(" ");

/** Without `hours`, it stays closed until it is reopened. */
export function close(place, hours) {
  const end = hours ? new Date(Date.now() + hours * 3_600_000).toISOString() : null;
  return call("traffic", { json: { traffic: [{ ...place, speed_kph: 0, end }] } }).then(
    checkStore,
    failed("The road was not closed"),
  );
}

export const reopen = ({ id }) =>
  call(`traffic/${id}`, { method: "DELETE" }).then(checkStore, failed("The road was not reopened"));

export function showClosures() {
  const layer = newLayer();
  follow(
    (s) => [s.traffic.value, s.roads.value],
    (traffic, roads) => {
      const closures = roads ? closuresOf(traffic) : [];
      const shapesOf = ({ edges }) => roads.withEdges(edges).map((road) => roads.shape(road));
      layer
        .clearLayers()
        .addLayer(line(closures.flatMap(shapesOf), { color: colour("fault"), weight: 5, className: "closed-line" }));
      const listed = closures.slice(0, MOST_LISTED);
      for (const road of listed.flatMap(({ edges }) => roads.withEdges(edges).slice(0, 1))) {
        marker(placeOf(roads.middle(road)), el("span.closed"), 16, { interactive: false }).addTo(layer);
      }
      byId("closures").hidden = !closures.length;
      byId("closures-count").textContent = closures.length;
      refill(
        byId("closures-list"),
        listed.map((entry) => {
          const name = entry.name || "Unnamed road";
          const show = button(".plain", [el("strong", name), el("span.muted", spanOf(entry))], () =>
            reveal(shapesOf(entry).flat(), true),
          );
          return el(
            "li",
            { "data-id": entry.id },
            show,
            button(".small.changes", "Reopen", () => reopen(entry), { "aria-label": `Reopen ${name}` }),
          );
        }),
        closures.length > listed.length && el("li.muted", `The first ${MOST_LISTED} are listed.`),
      );
    },
  );
}
