// The stored trips, the newest first and a page at a time. One can be erased.

import { keepAnswered } from "../answers.js";
import { call } from "../api.js";
import { ask, failed } from "../dialogs.js";
import { button, byId, el, refill, table } from "../dom.js";
import { distance, kwh, moment } from "../format.js";
import { checkStore } from "../session.js";
import { follow, state, update } from "../state.js";

const PAGE_TRIPS = 20;
const ERASING_S = 600;

async function erase({ id, vehicle, start }) {
  const text = `The trip of ${vehicle} on ${moment(start)} is erased, and what it taught is unlearned. This cannot be undone.`;
  if (!(await ask("Erase this trip?", text, "Erase"))) return;
  byId("trips-state").textContent = "Erasing…";
  const done = await call(`trips/${id}`, { method: "DELETE", timeoutS: ERASING_S }).catch(
    (error) => void failed("The trip may not have been erased")(error),
  );
  byId("trips-state").textContent = done ? "The trip was erased." : "";
  byId("trips-vehicle").focus();
  checkStore();
}

const row = (trip) => [
  [moment(trip.start), trip.fault && el("p.warning", trip.fault)],
  trip.vehicle,
  trip.length_m === null ? "–" : distance(trip.length_m),
  trip.energy_wh === null ? "–" : `${kwh(trip.energy_wh)} kWh`,
  button(".small", "Erase", () => erase(trip), {
    "aria-label": `Erase the trip of ${trip.vehicle} on ${moment(trip.start)}`,
    "data-id": trip.id,
  }),
];

export function showTrips() {
  // `cursors` has the `after` of each page that was turned.
  update({ browsing: { vehicle: "", cursors: [] } });
  const turnTo = (cursors) => update({ browsing: { ...state.browsing, cursors } });
  const question = ({ view, browsing: { vehicle, cursors } }) =>
    view === "fleet"
      ? {
          newest_first: true,
          limit: PAGE_TRIPS,
          ...(vehicle && { vehicle }),
          ...(cursors.length && { after: cursors.at(-1) }),
        }
      : null;
  keepAnswered("trips", question, (query, options) => call(`trips?${new URLSearchParams(query)}`, options));
  byId("trips-vehicle").onchange = ({ target }) => update({ browsing: { vehicle: target.value, cursors: [] } });
  byId("newer").onclick = () => turnTo(state.browsing.cursors.slice(0, -1));
  byId("older").onclick = () =>
    state.trips.isCurrent && turnTo([...state.browsing.cursors, state.trips.value.next_after]);
  follow(
    (s) => [s.vehicles.value],
    (vehicles) => {
      refill(
        byId("trips-vehicle"),
        new Option("All vehicles", ""),
        vehicles?.map(({ id }) => new Option(id, id)),
      );
      byId("trips-vehicle").value = state.browsing.vehicle;
    },
  );
  follow(
    (s) => [s.trips, s.browsing],
    ({ value: page, error }, { cursors }) => {
      const list = page?.trips.length
        ? table(["Start", "Vehicle", "Distance", "Energy", ""], page.trips.map(row))
        : page && el("p.muted", "There are none.");
      refill(byId("trips"), error ? el("p.note.fault", error.message) : list);
      byId("newer").disabled = !cursors.length;
      byId("older").disabled = (page?.next_after ?? null) === null;
    },
  );
}
