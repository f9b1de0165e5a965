// The printed sheet of a route: its stops, charge targets and directions.

import { byId, el, fill, svg, table } from "./dom.js";
import { chance, charge, clock, distance, duration, kwh, moment, number, wholeMinutes } from "./format.js";
import { pointsOf } from "./map/map.js";
import { state } from "./state.js";

export const assumedText = ({ vehicle, battery_kwh, payload_kg, temperature_c }) =>
  `${vehicle ?? "A typical vehicle"} with ${number(battery_kwh, 1)} kWh, ${number(payload_kg)} kg on board, at ${number(temperature_c)} °C`;

export const toldSteps = (route) => (route.steps ?? []).filter(({ type }) => type !== "exit roundabout");

/** Every halt in order, as rows of place, time, charge and what is done there. `names` has one for each waypoint. */
export function halts(route, names) {
  const rows = [
    [names[0], clock(route.departure), charge(route.start_soc_percent ?? route.profile.soc_percent[0]), "Leave"],
  ];
  route.legs.forEach((leg, index) => {
    for (const stop of route.stops.filter((each) => each.leg === index)) {
      const task = el("strong", `Charge to ${stop.target_percent}%, ${wholeMinutes(stop.queue_s + stop.charge_s)}`);
      rows.push([stop.name || stop.station, clock(stop.arrival), charge(stop.arrival_soc_percent), task]);
    }
    const changeKg = Math.round((route.legs[index + 1] ?? leg).payload_kg - leg.payload_kg);
    const tasks = [
      leg.stop_s > 0 && wholeMinutes(leg.stop_s),
      changeKg !== 0 && `${changeKg > 0 ? "load" : "unload"} ${number(Math.abs(changeKg))} kg`,
    ];
    const name = index < route.legs.length - 1 ? `${index + 1}. ${names[index + 1]}` : names[index + 1];
    rows.push([name, clock(leg.arrival), charge(leg.arrival_soc_percent), tasks.filter(Boolean).join(", ")]);
  });
  return table(["Place", "Time", "Charge", "There"], rows);
}

function outline(route) {
  const project = (place) => L.CRS.EPSG3857.latLngToPoint(L.latLng(place), 18);
  const points = pointsOf(route).map(project);
  const { min, max } = L.bounds(points);
  const unit = Math.max(max.x - min.x, 2 * (max.y - min.y), 100) / 50;
  const at = (place) => project(place).subtract(min).divideBy(unit);
  const size = max.subtract(min).divideBy(unit);
  const mark = (text, { lat, lon }) => {
    const { x, y } = at([lat, lon]);
    return [svg("circle", { cx: x, cy: y, r: 1.1 }), svg("text", { x, y: y + 0.45 }, text)];
  };
  return svg(
    "svg",
    { viewBox: `-2 -2 ${size.x + 4} ${size.y + 4}` },
    svg("polyline", {
      points: pointsOf(route)
        .map(at)
        .map(({ x, y }) => `${x.toFixed(2)},${y.toFixed(2)}`)
        .join(" "),
    }),
    route.stops.map((stop) => mark("+", stop)),
    route.waypoints.map((point, i, all) => mark(i === 0 ? "A" : i < all.length - 1 ? `${i}` : "B", point)).reverse(),
  );
}

/** A `doubt` takes the place of the assurance. */
export function sheet(title, route, names, doubt = null) {
  const assurance = `${chance(route.reserve_probability)} sure to keep the reserve, if driven and charged as below.`;
  return el(
    "article",
    el("h2", title),
    el(
      "p",
      `Leaves ${moment(route.departure)} · ${distance(route.length_m)} · ${duration(route.duration_s)} · ${kwh(route.energy_wh)} kWh`,
    ),
    el("p", `${assumedText(route.assumed)}. `, doubt ? el("strong", doubt) : assurance),
    outline(route),
    halts(route, names),
    el("h3", "Directions"),
    el(
      "ol",
      toldSteps(route).map((step) =>
        el("li", step.instruction, step.length_m > 0 && el("span", ` (${distance(step.length_m)})`)),
      ),
    ),
  );
}

/** What the browser prints in this view. `sheets(state)` gives none while there is no plan to rely on. */
export function printIn(view, sheets) {
  addEventListener("beforeprint", () => {
    if (state.view === view) fill(byId("sheet"), sheets(state) || el("p", "There is no current plan to print."));
  });
}
