// Wires the page together, and keeps it in step with the store.

import { allEdges, call } from "./api.js";
import { COLOURINGS, scaleOf } from "./colours.js";
import { byId, counted, el, number } from "./dom.js";
import { MapView } from "./map.js";
import { Roads } from "./roads.js";
import { Trip } from "./trip.js";
import { acceptLogs } from "./upload.js";

const POLL_MS = 15_000;

const view = new MapView();
const trip = new Trip(view, () => refresh());
let colouring = COLOURINGS.energy;
let shown = {};
let refreshing = Promise.resolve();

function colourRoads() {
  const scale = scaleOf(colouring, view.edges);
  byId("legend").replaceChildren(...(scale?.legend ?? []));
  view.tiles?.setScale(scale);
}

function listVehicles(vehicles, defaultType) {
  const select = byId("vehicle");
  const chosen = vehicles.find(({ id }) => id === select.value)?.id ?? "";
  const options = vehicles.map(({ id, battery_kwh }) => new Option(`${id} (${battery_kwh} kWh)`, id));
  select.replaceChildren(new Option(`Any ${defaultType}`, ""), ...options);
  select.value = chosen;
}

async function loadChanges() {
  const status = await call("status");
  const isNewMap = status.map_revision !== shown.mapRevision;
  if (isNewMap || status.revision !== shown.revision || shown.conditions !== JSON.stringify(trip.conditions())) {
    const [{ vehicles }, { stations }, shapes] = await Promise.all([call("vehicles"), call("stations"), isNewMap && call("roads")]);
    listVehicles(vehicles, status.default_vehicle);
    const conditions = trip.conditions();
    const edges = await allEdges(conditions);
    if (isNewMap) view.showRoads(new Roads(shapes), shapes.credit);
    view.edges = edges;
    view.showStations(stations);
    colourRoads();
    trip.hasHeights = status.has_heights;
    shown = { mapRevision: status.map_revision, revision: status.revision, conditions: JSON.stringify(conditions) };
    if (isNewMap) trip.plan();
  }
  const driven = number((100 * status.edges_driven) / status.edges);
  byId("summary").textContent = `${counted(status.trips, "trip")} learned · ${driven}% of roads driven`;
}

/** One at a time, so that a slow answer cannot overwrite a later one. */
function refresh() {
  refreshing = refreshing.then(loadChanges).catch((error) => (byId("summary").textContent = error.message));
  return refreshing;
}

for (const [value, choice] of Object.entries(COLOURINGS)) {
  const radio = Object.assign(el("input"), { type: "radio", name: "colouring", value, checked: choice === colouring });
  radio.onchange = () => {
    colouring = choice;
    colourRoads();
  };
  byId("layers").append(el("label", radio, choice.label));
}
acceptLogs(() => refresh().then(() => trip.plan()));
for (;;) {
  if (!document.hidden || shown.revision === undefined) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
