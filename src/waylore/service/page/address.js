// The view and the trip stand in the address's fragment, which a browser sends to no server.

import { follow, state, update } from "./state.js";
import { offerToken } from "./token.js";
import { newStop, tripFields } from "./trip/trip.js";

export const VIEWS = ["trip", "day", "fleet", "logs"];
// Browsers drop changes of the address that come too fast, as from a slider.
const WRITE_EVERY_MS = 350;

const stopText = ({ lat, lon, minutes, load_kg, text }) => [lat ?? "", lon ?? "", minutes, load_kg, text].join();

function stopFrom(entry) {
  const [lat, lon = "", minutes = "", load_kg = "", ...words] = entry.split(",");
  const isPlace = lat !== "" && lon !== "" && Math.abs(lat) <= 90 && Math.abs(lon) <= 180;
  return newStop({ ...(isPlace && { lat: Number(lat), lon: Number(lon) }), minutes, load_kg, text: words.join() });
}

/** `more` are further entries, such as the token of a driver's link. */
export function fragmentOf({ view, stops, trip }, more = {}) {
  const changed = Object.entries(trip).filter(([name, text]) => text !== tripFields.defaults[name]);
  const places = stops.some((stop) => stop.text || stop.lat !== null)
    ? stops.map((stop) => ["stop", stopText(stop)])
    : [];
  const entries = [...(view === "trip" ? [] : [["view", view]]), ...places, ...changed, ...Object.entries(more)];
  // A chat program would take a comma at the end for punctuation.
  return `#${new URLSearchParams(entries)}`.replace(/%2C(?!$)/g, ",").replaceAll("%3A", ":");
}

function read() {
  const entries = new URLSearchParams(location.hash.slice(1));
  offerToken(entries.get("token"));
  const stops = entries.getAll("stop").map(stopFrom);
  while (stops.length < 2) stops.push(newStop());
  const trip = Object.entries(tripFields.defaults).map(([name, text]) => [name, entries.get(name) ?? text]);
  update({ view: VIEWS.find((view) => view === entries.get("view")) ?? "trip", stops, trip: Object.fromEntries(trip) });
  history.replaceState(null, "", fragmentOf(state));
}

/** Back undoes a change of the view or of the places. Lesser changes replace the entry. */
export function followAddress() {
  const placesOf = ({ view, stops }) =>
    [view, ...stops.filter(({ lat }) => lat !== null).map(({ lat, lon }) => [lat, lon])].join();
  const write = () => {
    if (!state.stops.some((stop) => stop.isTyping)) history.replaceState(null, "", fragmentOf(state));
  };
  const writeSoon = L.Util.throttle(write, WRITE_EVERY_MS);
  let places;
  (onpopstate = () => {
    read();
    places = placesOf(state);
  })();
  follow(
    (s) => [s.view, s.stops, s.trip],
    (_, stops) => {
      if (placesOf(state) === places || stops.some((stop) => stop.isTyping)) return writeSoon();
      places = placesOf(state);
      history.pushState(null, "", fragmentOf(state));
    },
  );
}
