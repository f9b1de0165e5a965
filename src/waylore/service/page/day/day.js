// The day being planned: its two tables, its options, and the rounds that they gave.

import { keepAnswered } from "../answers.js";
import { call } from "../api.js";
import { byId } from "../dom.js";
import { Fields } from "../fields.js";
import { follow, state, update } from "../state.js";
import { newStop, tripFields } from "../trip/trip.js";

export const TABLES = ["jobs", "shifts"];
export const dayFields = new Fields("day", byId("day-fields"));

const KEY = "waylore-day";
const ANSWER_KEY = "waylore-rounds";
const LONGEST_PLAN_S = 200;
const HUES = [160, 325, 55, 195, 15, 95, 280, 35, 175, 230];

export const roundColour = (index) =>
  `hsl(${HUES[index % HUES.length]} 85% ${[66, 80, 56][Math.floor(index / HUES.length) % 3]}%)`;

const inputsOf = ({ tables, day }) => ({ stamps: TABLES.map((kind) => tables[kind]?.stamp), day });
export const canPlan = (s) => Boolean(s.session) && TABLES.every((kind) => s.tables[kind]) && !dayFields.problem(s.day);

/** Planning takes seconds and deals the jobs anew, so it happens on request. */
export function planDay() {
  if (canPlan(state))
    update({ dayAsked: { inputs: inputsOf(state), content: state.session.content, atMs: Date.now() }, round: null });
}

/** Why the rounds on the screen can no longer be relied on, or null. */
export function doubtOf(s) {
  const { inputs, content } = s.dayPlan.question;
  if (s.outage) return `${s.outage} The plan cannot be checked.`;
  if (JSON.stringify(inputs) !== JSON.stringify(inputsOf(s)))
    return "The tables or the options have changed since this plan was made.";
  return content === s.session.content
    ? null
    : "The store has changed since this plan was made, so its charge figures may no longer hold.";
}

/** The options of the rounds on the screen, as text. */
export const plannedWith = () => state.dayPlan.question.inputs.day;

export async function setTable(kind, { name, file }) {
  const url = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result),
      onerror: () => reject(reader.error),
    });
    reader.readAsDataURL(file);
  });
  update({ tables: { ...state.tables, [kind]: { name, base64: url.split(",")[1] ?? "", stamp: Date.now() } } });
}

/** The round as the trip view holds one, for a link. */
export function asTrip(round) {
  const rounded = (value, decimals) => `${Number(value.toFixed(decimals))}`;
  const { lat, lon } = round.waypoints[0];
  const visits = round.visits.map((visit, i) =>
    newStop({
      lat: visit.lat,
      lon: visit.lon,
      text: visit.id,
      minutes: rounded(round.legs[i].stop_s / 60, 2),
      load_kg: `${-visit.load_kg}`,
    }),
  );
  const trip = {
    ...Object.fromEntries(
      Object.entries(tripFields.defaults).map(([name, text]) => [name, plannedWith()[name] ?? text]),
    ),
    vehicle: round.vehicle,
    soc_percent: `${Math.floor(round.start_soc_percent)}`,
    payload_kg: `${Math.ceil(round.legs[0].payload_kg)}`,
    departure: round.departure.slice(0, 16),
    round_trip: "yes",
  };
  return { stops: [newStop({ lat, lon, text: "Depot" }), ...visits], trip };
}

function keep(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(key); // It is too large to outlast a reload, and an older one must not.
  }
}

/** After a reload it gives the same rounds, which drivers may have been handed already. */
async function load({ inputs, atMs }, options) {
  const kept = JSON.parse(sessionStorage.getItem(ANSWER_KEY));
  if (kept?.atMs === atMs) return kept.plan;
  const tables = TABLES.map((kind) => [kind, { name: state.tables[kind].name, base64: state.tables[kind].base64 }]);
  const json = { ...dayFields.values(inputs.day), ...Object.fromEntries(tables), steps: true };
  const plan = await call("plan", {
    ...options,
    json,
    timeoutS: Math.min((json.seconds ?? Infinity) + 60, LONGEST_PLAN_S),
  });
  keep(ANSWER_KEY, { atMs, plan });
  return plan;
}

export function planDays() {
  update({ tables: {}, dayAsked: null, round: null, ...JSON.parse(sessionStorage.getItem(KEY)) });
  follow(
    (s) => [s.tables, s.day, s.dayAsked],
    (tables, day, dayAsked) => keep(KEY, { tables, day, dayAsked }),
  );
  keepAnswered("dayPlan", (s) => s.dayAsked, load, { version: () => null, keepsOld: false });
}
