// The one box that says whether the trip is safe. It stays in sight, and is green only for the trip as it now stands.

import { button, byId, el, refill } from "../dom.js";
import { problemNote } from "../fields.js";
import { chance, charge, clock, distance, duration, kwh } from "../format.js";
import { follow, state } from "../state.js";
import { FAR_FROM_ROAD_M } from "./stops.js";
import { problemOf, stopName, tripFields } from "./trip.js";

const reworded = (message) =>
  tripFields
    .reworded(message)
    .replace(/\bvia\[(\d+)\]/g, (_, index) => `stop ${Number(index) + 1}`)
    .replace(/\borigin\b/g, "start");

function failure(error) {
  const needed = Math.ceil(error.body?.needed_soc_percent);
  const isShort = error.body?.error === "not_enough_charge";
  // The first two sentences say what is missing and what would do. The rest stands below.
  const message = isShort ? error.message.split(/(?<=\.) /, 2).join(" ") : reworded(error.message);
  return el(
    "div.note.fault",
    el("p", message, error.isPassing && " Trying again…"),
    needed > 0 && button(".small", `Start with ${needed}%`, () => tripFields.set("soc_percent", `${needed}`)),
  );
}

/** The assurance, with the charging stops that it depends on. */
function assurance(route) {
  const stops = route.stops.map((stop) =>
    el(
      "li",
      el("span", stop.name || stop.station),
      el("strong", `${charge(stop.arrival_soc_percent)} → ${stop.target_percent}%`),
    ),
  );
  return [
    el(
      "p",
      el("strong", `${chance(route.reserve_probability)} sure`),
      " to keep the reserve",
      stops.length ? ", if it charges at:" : ", with no charging.",
    ),
    stops.length > 0 && el("ol.charges", stops),
  ];
}

function verdict(s) {
  const { value: route, error, isCurrent } = s.plan;
  const problem = problemOf(s);
  const gap = s.stops.findIndex(({ lat }) => lat === null);
  if (problem) return problemNote(problem);
  if (gap >= 0)
    return el(
      "p.note",
      `Set ${stopName(s, gap).replace(/^\w+$/, "the $&").toLowerCase()}: type a street, or point at the map.`,
    );
  if (error) return failure(error);
  if (s.outage) return el("p.note.warning", `${s.outage} The plan cannot be checked until it is back.`);
  if (!route || !isCurrent) return el("p.note.busy", "Planning…");
  const last = route.legs.at(-1);
  const far = route.waypoints.findIndex(({ distance_m }) => distance_m > FAR_FROM_ROAD_M);
  return el(
    "div.note.safe",
    assurance(route),
    el(
      "p.plainly",
      `Arrives ${clock(last.arrival)} with ${charge(last.arrival_soc_percent)} · ${distance(route.length_m)} · ${duration(route.duration_s)} · ${kwh(route.energy_wh)} kWh`,
    ),
    far >= 0 &&
      el(
        "p.warning",
        `${stopName(s, far)} is ${distance(route.waypoints[far].distance_m)} from the road. That stretch is not counted.`,
      ),
  );
}

export function showVerdict() {
  follow(
    (s) => [s.stops, s.trip, s.plan, s.outage],
    () => refill(byId("verdict"), verdict(state)),
  );
  // The box must not hide a field that gets the focus.
  new ResizeObserver(() => byId("panel").style.setProperty("--verdict", `${byId("verdict").offsetHeight}px`)).observe(
    byId("verdict"),
  );
}
