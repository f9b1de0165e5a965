// The panel's account of a route.

import { duration, el, km, kwh, number, table } from "./dom.js";

export const isSameRoute = (a, b) => `${a.geometry.coordinates}` === `${b.geometry.coordinates}`;

export function hint(hasOrigin) {
  return el(
    "div.hint",
    el("h2", hasOrigin ? "Now click the destination" : "Click two points on the map"),
    el("p", "You get the route that takes the least energy beside the fastest one, with charging stops if the battery needs them."),
    el("p", "Drag a pin to move it. Shift-click to add a stop on the way. Point at a road to see what has been learned about it."),
  );
}

/** `onCharge(percent)` is called if the user takes the starting charge that would do. */
export function failure({ detail, needed_soc_percent: needed }, onCharge) {
  const note = el("div.note.fault", detail);
  if (needed) {
    const button = note.appendChild(el("button.primary", `Start with ${Math.ceil(needed)}%`));
    button.onclick = () => onCharge(Math.ceil(needed));
  }
  return note;
}

function headline(label, figure, unit, low, high) {
  return el("div", el("p.muted", label), el("p.figure", figure, el("small", unit)), el("p.muted", `90% within ${low} – ${high}`));
}

function comparison(route, fastest) {
  if (!fastest) return null;
  if (isSameRoute(route, fastest)) return "This is also the fastest route.";
  const saved = fastest.energy_wh - route.energy_wh;
  const share = fastest.energy_wh > Math.abs(saved) ? ` (${number((100 * Math.abs(saved)) / fastest.energy_wh, 1)}%)` : "";
  const amount = Math.abs(saved) < 1000 ? `${number(Math.abs(saved))} Wh` : `${kwh(Math.abs(saved))} kWh`;
  return saved >= 0 ? `Saves ${amount}${share} against the fastest.` : `Takes ${amount}${share} more than the fastest.`;
}

function stopItem(stop) {
  const times = `${duration(stop.charge_s)} charging · ${duration(stop.queue_s)} queue`;
  return el(
    "li",
    el("span.station.used"),
    el("strong", stop.name || stop.station),
    el("span", `${number(stop.arrival_soc_percent)}% → ${number(stop.departure_soc_percent)}%`),
    el("span.muted", `at ${km(stop.distance_m)} · ${times}`),
  );
}

export function account(route, fastest) {
  const row = (key, drawn) => [key, `${kwh(drawn.energy_wh)} kWh`, km(drawn.length_m), duration(drawn.duration_s)];
  const chance = route.reserve_probability > 0.999 ? "Over 99.9" : number(Math.floor(1000 * route.reserve_probability) / 10, 1);
  const percent = (name) => number(route[`arrival_${name}_percent`], 1);
  const rows = [row(el("span.key", "This route"), route), fastest && row(el("span.key.fastest", "Fastest"), fastest)];
  return [
    el(
      "div.headlines",
      headline("Energy", kwh(route.energy_wh), "kWh", kwh(route.low_wh), kwh(route.high_wh)),
      headline("Charge on arrival", percent("soc"), "%", percent("low"), percent("high")),
    ),
    el("p.note", [`${chance}% sure to keep the reserve.`, comparison(route, fastest)].filter(Boolean).join(" ")),
    route.explored && el("p.note.warning", `Explores less known roads, for an expected ${number(route.extra_wh)} Wh more.`),
    table(["", "Energy", "Distance", "Time"], rows.filter(Boolean)),
    route.stops.length > 0 && el("ul.stops", ...route.stops.map(stopItem)),
  ].filter(Boolean);
}
