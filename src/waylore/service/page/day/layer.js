// The day's rounds on the map, and the jobs that were left out.

import { el } from "../dom.js";
import { clock } from "../format.js";
import { colour, drawIn, line, marker, pointsOf, reveal } from "../map/map.js";
import { chargerMarker } from "../map/stations.js";
import { follow, update } from "../state.js";
import { roundColour } from "./day.js";

// A thousand jobs as elements would make the map stutter.
const renderer = L.canvas({ padding: 0.3, tolerance: 4 });

function roundParts(round, index, chosen) {
  const [isChosen, isFaint, color] = [index === chosen, chosen !== null && index !== chosen, roundColour(index)];
  const label = (visit) => el("span", `${visit.id} · ${round.vehicle} · ${clock(visit.arrival)}`);
  const dot = ({ lat, lon }) =>
    L.circleMarker([lat, lon], {
      renderer,
      radius: 5,
      weight: 1.5,
      color: colour("ground"),
      fillColor: color,
      fillOpacity: 1,
      bubblingMouseEvents: false,
    }).on("click", () => update({ round: index }));
  const pin = (visit, i) =>
    marker(visit, el("span.pin.job", { style: { background: color } }, `${i + 1}`), 22, { zIndexOffset: 500 });
  if (isFaint) return { lines: [line(pointsOf(round), { renderer, color, weight: 2, opacity: 0.3 })], places: [] };
  return {
    lines: [
      line(pointsOf(round), { renderer, color: colour("ground"), weight: isChosen ? 9 : 5 }),
      line(pointsOf(round), { renderer, color, weight: isChosen ? 5 : 3 }),
    ],
    places: [
      ...round.visits.map((visit, i) => (isChosen ? pin : dot)(visit, i).bindTooltip(() => label(visit))),
      ...round.stops.map(chargerMarker),
      marker(round.waypoints[0], el("span.pin.depot", "⌂"), 28, { zIndexOffset: 2000 }).bindTooltip("Depot"),
    ],
  };
}

const leftOutMarker = (job) =>
  marker(job, el("span.pin.left-out", "!"), 18).bindTooltip(
    el("div", el("strong", job.id), el("div.muted", job.reason)),
  );

export function drawDay() {
  drawIn(
    "day",
    (s) => [s.dayPlan.value, s.round],
    (plan, chosen) => {
      if (!plan) return [];
      const order = [...plan.rounds.keys()].sort((a, b) => (a === chosen) - (b === chosen));
      const parts = order.map((index) => roundParts(plan.rounds[index], index, chosen));
      return [
        parts.flatMap(({ lines }) => lines),
        parts.flatMap(({ places }) => places),
        chosen === null && plan.unassigned.map(leftOutMarker),
      ];
    },
  );
  follow(
    (s) => [s.view === "day" && s.dayPlan.value, s.round, Boolean(s.roads.value)],
    (plan, chosen) => {
      if (plan) reveal((plan.rounds[chosen] ? [plan.rounds[chosen]] : plan.rounds).flatMap(pointsOf), true);
    },
  );
}
