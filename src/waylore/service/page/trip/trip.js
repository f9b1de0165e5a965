// The trip being planned: its stops and options, what is wrong with them, and the questions that they make.

import { keepAnswered } from "../answers.js";
import { TIMEOUT_S, call } from "../api.js";
import { byId } from "../dom.js";
import { Fields, flawOf } from "../fields.js";
import { state, update } from "../state.js";

export const VISIT_FIELDS = {
  minutes: { type: "number", min: 0, max: 10_080, name: "Time" },
  load_kg: { type: "number", min: -200_000, max: 200_000, name: "Load change" },
};
export const tripFields = new Fields("trip", byId("trip-fields"));

const CONDITIONS = ["vehicle", "payload_kg", "temperature_c", "departure"];
const VISIT_S = 2; // Of waiting for a plan.
const NOW_LASTS_MS = 5 * 60_000;
let lastId = 0;

/** `text` is what its field shows. While `isTyping`, and after a search that left a `problem`, it has no place. */
export const newStop = (entries) => ({
  id: ++lastId,
  text: "",
  lat: null,
  lon: null,
  minutes: "",
  load_kg: "",
  isTyping: false,
  problem: null,
  ...entries,
});

export const changeStop = ({ id }, entries) =>
  update({ stops: state.stops.map((stop) => (stop.id === id ? { ...stop, ...entries } : stop)) });
export const putPlace = (stop, { lat, lon, name = "" }) =>
  changeStop(stop, { lat, lon, text: name, isTyping: false, problem: null });
export const addStop = (place) =>
  update({ stops: state.stops.toSpliced(state.trip.round_trip ? state.stops.length : -1, 0, newStop(place)) });

export function removeStop(index) {
  update({ stops: state.stops.length > 2 ? state.stops.toSpliced(index, 1) : state.stops.with(index, newStop()) });
}

export function moveStop(index, to) {
  update({ stops: state.stops.with(index, state.stops[to]).with(to, state.stops[index]) });
}

/** Whether the vehicle drives on from this stop after a visit. */
export const isVisit = ({ stops, trip }, index) => index > 0 && (index < stops.length - 1 || Boolean(trip.round_trip));
export const stopName = (s, index) => (index === 0 ? "Start" : isVisit(s, index) ? `Stop ${index}` : "Destination");
export const stopMark = (s, index) => (index === 0 ? "A" : isVisit(s, index) ? `${index}` : "B");

/** `{message, input}` for the first thing that must be put right before the trip can be planned, or null. */
export function problemOf(s) {
  for (const [index, stop] of s.stops.entries()) {
    if (stop.problem) return { message: `${stopName(s, index)}: ${stop.problem}` };
    for (const [key, field] of isVisit(s, index) ? Object.entries(VISIT_FIELDS) : []) {
      const flaw = flawOf(field, stop[key]);
      if (flaw) return { message: `${field.name} at stop ${index} ${flaw}.` };
    }
  }
  return tripFields.problem(s.trip);
}

const only = (values, names) =>
  Object.fromEntries(names.filter((name) => name in values).map((name) => [name, values[name]]));
const point = ({ lat, lon }) => ({ lat, lon });

/** The options that the roads' costs depend on. */
export const conditionsOf = (s) => (tripFields.problem(s.trip) ? {} : only(tripFields.values(s.trip), CONDITIONS));

function optionsOf(s) {
  const { reach, ...values } = tripFields.values(s.trip);
  return values;
}

function routeQuestion(s) {
  if (problemOf(s) || s.stops.some(({ lat }) => lat === null)) return null;
  const via = s.stops.filter((_, index) => isVisit(s, index));
  return {
    explore: false,
    ...optionsOf(s),
    origin: point(s.stops[0]),
    via: via.map((stop) => ({ ...point(stop), stop_s: 60 * stop.minutes, load_change_kg: Number(stop.load_kg) })),
    destination: s.trip.round_trip ? null : point(s.stops.at(-1)),
  };
}

/** Only its line is missing: its figures come with the plan. */
function fastestQuestion({ plan: { question, value: route, isCurrent } }) {
  return isCurrent && route && !isFastest(route) ? { ...question, objective: "time", explore: false } : null;
}

function reachQuestion(s) {
  if (!s.trip.reach || s.stops[0].lat === null || tripFields.problem(s.trip)) return null;
  const options = only(optionsOf(s), [...CONDITIONS, "soc_percent", "reserve_percent", "avoid"]);
  return { ...options, origin: point(s.stops[0]), round_trip: s.trip.reach === "return" };
}

export const isFastest = (route) => Math.abs(route.fastest.length_m - route.length_m) < 0.01;

export function planTrips() {
  // A trip that leaves "now" grows old even if the store does not change.
  const version = (s) => `${s.session.version} ${s.trip.departure || Math.floor(Date.now() / NOW_LASTS_MS)}`;
  const post = (path, more) => (question, options) =>
    call(path, {
      ...options,
      json: { ...question, ...more },
      timeoutS: TIMEOUT_S + VISIT_S * (question.via?.length ?? 0),
    });
  keepAnswered("plan", routeQuestion, post("routes", { profile: true, steps: true }), { version });
  keepAnswered("fastest", fastestQuestion, post("routes"), { version });
  keepAnswered("reach", reachQuestion, post("reach"), { version, keepsOld: false });
}
