// The trip view.

import { byId, fill } from "../dom.js";
import { number } from "../format.js";
import { saveGpx, shareLink } from "../handover.js";
import { printIn, sheet } from "../sheet.js";
import { follow, state } from "../state.js";
import { showDetails } from "./details.js";
import { drawTrip } from "./layer.js";
import { showProfile } from "./profile.js";
import { showStops, stopLabel } from "./stops.js";
import { showVerdict } from "./verdict.js";

function showOptions() {
  follow(
    (s) => [s.trip.soc_percent],
    (percent) => (byId("soc-text").textContent = `${percent}%`),
  );
  follow(
    (s) => [s.vehicles.value, s.status.value?.default_vehicle, s.trip.vehicle],
    (vehicles, type = "vehicle", chosen) => {
      const labels = new Map([
        ["", `Any ${type}`],
        ...(vehicles ?? []).map(({ id, usable_kwh }) => [id, `${id} (${number(usable_kwh, 1)} kWh)`]),
      ]);
      // One from a link stays chosen even if the store lacks it, so that the error makes sense.
      if (!labels.has(chosen)) labels.set(chosen, chosen);
      const select = byId("vehicle");
      if (`${[...select.options].map(({ text }) => text)}` !== `${[...labels.values()]}`)
        fill(
          select,
          [...labels].map(([id, label]) => new Option(label, id)),
        );
      select.value = chosen;
      byId("vehicle-text").textContent = chosen;
    },
  );
  follow(
    (s) => [s.plan.value?.assumed ?? s.reach.value?.assumed],
    (assumed) => {
      for (const name of ["payload_kg", "temperature_c"]) {
        byId("trip-fields").elements[name].placeholder = assumed ? `${number(assumed[name])} (assumed)` : "estimated";
      }
    },
  );
}

const isReliable = (s) => Boolean(s.plan.value && s.plan.isCurrent && !s.outage);

function placeNames({ stops, trip, roads }) {
  const names = stops.map((stop) => stopLabel(stop, roads.value));
  return trip.round_trip ? [...names, names[0]] : names;
}

function offerHandOver() {
  byId("share-trip").onclick = () => shareLink(state);
  byId("save-trip").onclick = () => saveGpx("trip", state.plan.value, placeNames(state).slice(1));
  byId("print-trip").onclick = () => print();
  printIn(
    "trip",
    (s) => isReliable(s) && sheet(`${placeNames(s)[0]} to ${placeNames(s).at(-1)}`, s.plan.value, placeNames(s)),
  );
  follow(
    (s) => [Boolean(s.plan.value), isReliable(s)],
    (hasPlan, isReady) => {
      Object.assign(byId("trip-handover"), { hidden: !hasPlan, disabled: !isReady });
    },
  );
}

export function showTrip() {
  showStops();
  showOptions();
  showVerdict();
  showDetails();
  showProfile();
  drawTrip();
  offerHandOver();
}
