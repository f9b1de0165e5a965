// The plan's figures, what was assumed for them, and its directions.

import { button, byId, el, fill, refill, table } from "../dom.js";
import { distance, duration, kwh, number } from "../format.js";
import { reveal } from "../map/map.js";
import { assumedText, toldSteps } from "../sheet.js";
import { follow, state, update } from "../state.js";
import { isFastest } from "./trip.js";

const NOTABLE_SPREAD_S = 120;

const headline = (label, figure, unit, low, high) =>
  el(
    "div",
    el("p.muted", label),
    el("p.figure", figure, el("small", unit)),
    el("p.muted", `90% within ${low} – ${high}`),
  );

function comparison(route) {
  if (isFastest(route)) return el("p.muted", "This is also the fastest route.");
  const { fastest } = route;
  const saved = fastest.energy_wh - route.energy_wh;
  const share =
    fastest.energy_wh > Math.abs(saved) ? ` (${number((100 * Math.abs(saved)) / fastest.energy_wh, 1)}%)` : "";
  const amount = (Math.abs(saved) < 1000 ? `${number(Math.abs(saved))} Wh` : `${kwh(Math.abs(saved))} kWh`) + share;
  const row = (key, drive) => [
    key,
    `${kwh(drive.energy_wh)} kWh`,
    distance(drive.length_m),
    duration(drive.duration_s),
  ];
  return [
    table(
      ["", "Energy", "Distance", "Time"],
      [row(el("span.key", "This route"), route), row(el("span.key.fastest", "Fastest"), fastest)],
    ),
    el("p.muted", saved >= 0 ? `Saves ${amount} against the fastest.` : `Takes ${amount} more than the fastest.`),
  ];
}

function account(route, isForAny) {
  const percent = (name) => number(route[`arrival_${name}_percent`], 1);
  return [
    el(
      "div.headlines",
      headline("Energy", kwh(route.energy_wh), "kWh", kwh(route.low_wh), kwh(route.high_wh)),
      headline("Charge on arrival", percent("soc"), "%", percent("low"), percent("high")),
    ),
    el(
      "p.muted",
      { id: "assumed" },
      isForAny && route.assumed.vehicle && "To be safe for any vehicle, this is for the most demanding: ",
      `${assumedText(route.assumed)}.`,
    ),
    route.high_s - route.low_s >= NOTABLE_SPREAD_S &&
      el("p.muted", `The time is 90% within ${duration(route.low_s)} – ${duration(route.high_s)}.`),
    route.explored &&
      el("p.note.warning", `Explores less known roads, for an expected ${number(route.extra_wh)} Wh more.`),
    comparison(route),
  ];
}

function stepItem(step) {
  const show = () => {
    update({ marked: [step.lat, step.lon] });
    reveal([[step.lat, step.lon]], true);
  };
  return el(
    "li",
    button(
      ".plain",
      [el("span", step.instruction), step.length_m > 0 && el("span.muted", distance(step.length_m))],
      show,
    ),
  );
}

function reachText({ features: [{ properties }], assumed }) {
  if (!properties.road_length_m) return "No road is within safe reach on this charge.";
  const kind = properties.round_trip ? "there and back" : "one way";
  return `Reaches ${distance(properties.farthest_m)} from the start at most, ${kind}, ${number(100 * properties.confidence)}% sure. ${assumedText(assumed)}.`;
}

export function showDetails() {
  follow(
    (s) => [s.plan.value, s.plan.error],
    (route, error) => {
      const more =
        error?.body?.error === "not_enough_charge" &&
        error.message
          .split(/(?<=\.) /)
          .slice(2)
          .join(" ");
      fill(byId("result"), route ? account(route, !state.plan.question.vehicle) : more && el("p.muted", more));
      refill(byId("steps"), route && toldSteps(route).map(stepItem));
      byId("directions").hidden = !route;
      update({ marked: null });
    },
  );
  follow(
    (s) => [s.plan.isCurrent && !s.outage],
    (isCurrent) => {
      for (const id of ["result", "directions", "profile"]) byId(id).ariaBusy = `${!isCurrent}`;
    },
  );
  follow(
    (s) => [s.reach, s.trip.reach, s.outage],
    ({ value, error, isCurrent }, kind, outage) => {
      const text =
        error?.message ??
        (isCurrent && !outage
          ? value
            ? reachText(value)
            : "Set the start to see its reach."
          : "Working out the reach…");
      byId("reach-text").textContent = kind ? text : "";
    },
  );
}
