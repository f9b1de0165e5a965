// Each round against the clock: its charge, its jobs and its charging stops.

import { button, byId, el, fill, svg } from "../dom.js";
import { charge, clock } from "../format.js";
import { dock } from "../shell.js";
import { follow, state, update } from "../state.js";
import { plannedWith, roundColour } from "./day.js";

const TICK_MINUTES = [5, 15, 30, 60, 120, 180, 360, 720, 1440, 2880];
const MOST_TICKS = 6;

const minutesOf = (iso) => Date.parse(iso) / 60_000;

/** The time and the charge at each halt. */
function chargeCourse({ departure, start_soc_percent, legs, stops }) {
  const charging = (stop) => [
    [minutesOf(stop.arrival), stop.arrival_soc_percent],
    [minutesOf(stop.arrival) + stop.queue_s / 60, stop.arrival_soc_percent],
    [minutesOf(stop.arrival) + (stop.queue_s + stop.charge_s) / 60, stop.departure_soc_percent],
  ];
  const ofLeg = (leg, index) => [
    ...stops.filter((stop) => stop.leg === index).flatMap(charging),
    [minutesOf(leg.arrival), leg.arrival_soc_percent],
  ];
  return [[minutesOf(departure), start_soc_percent], ...legs.flatMap(ofLeg)];
}

function row(round, index, share, mostPercent, reservePercent) {
  const x = (minutes) => (1000 * share(minutes)).toFixed(1);
  const y = (percent) => (75 - (72 * percent) / mostPercent).toFixed(1);
  const course = chargeCourse(round);
  const points = course.map(([minutes, percent]) => `${x(minutes)},${y(percent)}`);
  const bar = (kind, from, to, title) =>
    svg(
      `rect.${kind}`,
      { x: x(from), width: Math.max(x(to) - x(from) - 1, 2), y: 80, height: 20 },
      svg("title", title),
    );
  const chart = svg(
    "svg",
    { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { points: [`${x(course[0][0])},75`, ...points, `${x(course.at(-1)[0])},75`].join(" ") }),
    svg("line.reserve", { x1: 0, x2: 1000, y1: y(reservePercent), y2: y(reservePercent) }),
    svg("polyline", { points: points.join(" ") }),
    round.visits.map((visit) =>
      bar(
        "job",
        minutesOf(visit.arrival),
        minutesOf(visit.arrival) + visit.stop_s / 60,
        `${visit.id}, ${clock(visit.arrival)}`,
      ),
    ),
    round.stops.map((stop) => {
      const from = minutesOf(stop.arrival);
      return bar(
        "charging",
        from,
        from + (stop.queue_s + stop.charge_s) / 60,
        `${stop.name || stop.station}: charge to ${stop.target_percent}%`,
      );
    }),
  );
  const parts = [
    el("strong", round.vehicle),
    chart,
    el("span", `${charge(round.start_soc_percent)} → ${charge(round.arrival_soc_percent)}`),
  ];
  return button(".plain.lane", parts, () => update({ round: state.round === index ? null : index }), {
    style: { "--round": roundColour(index) },
  });
}

function lanes(rounds) {
  const first = Math.min(...rounds.map(({ departure }) => minutesOf(departure)));
  const last = Math.max(first + 1, ...rounds.map(({ legs }) => minutesOf(legs.at(-1).arrival)));
  const share = (minutes) => (minutes - first) / (last - first);
  const step = TICK_MINUTES.find((minutes) => (last - first) / minutes <= MOST_TICKS) ?? last - first;
  // Ticks fall on round times of the store's clock.
  const offset = minutesOf(`${rounds[0].departure.slice(0, 19)}Z`) - minutesOf(rounds[0].departure);
  const ticks = [];
  for (let local = step * Math.ceil((first + offset) / step); local - offset <= last; local += step) {
    ticks.push(
      el("span", { style: { left: `${100 * share(local - offset)}%` } }, clock(new Date(60_000 * local).toISOString())),
    );
  }
  const reservePercent = Number(plannedWith().reserve_percent || 10);
  const mostPercent = Math.max(reservePercent, 1, ...rounds.flatMap(chargeCourse).map(([, percent]) => percent));
  return [
    el("div.lane.hours", el("span"), el("div", ticks), el("span")),
    rounds.map((round, i) => row(round, i, share, mostPercent, reservePercent)),
  ];
}

export function showTimeline() {
  dock(byId("timeline"), byId("day-verdict"));
  follow(
    (s) => [s.dayPlan.value?.rounds],
    (rounds) => fill(byId("lanes"), rounds?.length > 0 && lanes(rounds)),
  );
  follow(
    (s) => [s.view, s.dayPlan.value?.rounds, s.round],
    (view, rounds, chosen) => {
      byId("timeline").hidden = view !== "day" || !rounds?.length;
      byId("lanes")
        .querySelectorAll("button")
        .forEach((lane, index) => (lane.ariaPressed = `${index === chosen}`));
    },
  );
}
