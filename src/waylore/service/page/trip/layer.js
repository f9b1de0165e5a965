// The trip on the map: its pins, its route, the fastest one, and how far the charge reaches.

import { el } from "../dom.js";
import { colour, drawIn, line, marker, placeOf, pointsOf, reveal } from "../map/map.js";
import { chargerMarker } from "../map/stations.js";
import { follow, state, update } from "../state.js";
import { FAR_FROM_ROAD_M, pinOf } from "./stops.js";
import { putPlace } from "./trip.js";

// The places for which the map last moved, to show their pins and to show their route.
let revealed = {};

const placed = (stops) => stops.filter(({ lat }) => lat !== null).map(({ lat, lon }) => [lat, lon]);

function routeParts(route, fastest) {
  const walks = route.waypoints.flatMap((point, i) => {
    const { lat, lon } = state.stops[i] ?? {};
    return point.distance_m > FAR_FROM_ROAD_M && lat
      ? [
          [
            [lat, lon],
            [point.lat, point.lon],
          ],
        ]
      : [];
  });
  return [
    fastest && line(pointsOf(fastest), { color: colour("ground"), weight: 9 }),
    fastest &&
      line(pointsOf(fastest), { color: colour("fastest"), weight: 4, dashArray: "0.1 8", className: "fastest-line" }),
    line(pointsOf(route), { color: colour("ground"), weight: 12 }),
    line(pointsOf(route), { color: colour("route"), weight: 6, className: "route-line" }),
    line(walks, { color: colour("warning"), weight: 2, dashArray: "4 6" }),
    ...route.stops.map(chargerMarker),
  ];
}

function pin(stop, index) {
  if (stop.lat === null) return null;
  const dragged = marker(stop, pinOf(state, index), 30, { draggable: true, zIndexOffset: 2000 });
  return dragged.on("dragend", () => {
    putPlace(stop, placeOf(dragged.getLatLng()));
    // Whoever places a pin finely has zoomed in for it.
    revealed = { pins: `${placed(state.stops)}`, route: `${placed(state.stops)}` };
  });
}

function choiceMarkers(choices, stop) {
  if (!stop?.problem) return [];
  reveal(placed(choices.places));
  return choices.places.map((place, i) =>
    marker(place, el("span.pin.choice", `${i + 1}`), 26, { zIndexOffset: 3000 })
      .bindTooltip(el("span", place.name))
      .on("click", () => putPlace(stop, place)),
  );
}

export function drawTrip() {
  update({ choices: null, marked: null });
  const area = {
    color: colour("station"),
    weight: 1.5,
    fillOpacity: 0.13,
    interactive: false,
    className: "reach-area",
  };
  drawIn(
    "trip",
    (s) => [s.reach.value],
    (reach) => [reach && L.geoJSON(reach, { style: area, interactive: false })],
  );
  drawIn(
    "trip",
    (s) => [s.plan.value, s.fastest.value],
    (route, fastest) => (route ? routeParts(route, fastest) : []),
  );
  drawIn(
    "trip",
    (s) => [s.plan.error?.body?.nearest_charger],
    (charger) => (charger ? [line(pointsOf(charger), { color: colour("warning"), weight: 4, dashArray: "6 8" })] : []),
  );
  drawIn(
    "trip",
    (s) => [s.stops, s.trip.round_trip],
    (stops) => stops.map(pin),
  );
  drawIn("trip", (s) => [s.choices, s.stops.find(({ id }) => id === s.choices?.stop)], choiceMarkers);
  drawIn(
    "trip",
    (s) => [s.marked],
    (place) => [
      place &&
        marker({ lat: place[0], lon: place[1] }, el("span.spot"), 14, { interactive: false, zIndexOffset: 4000 }),
    ],
  );

  // The map moves for new places, and not each time that the same trip is planned again.
  follow(
    (s) => [s.view === "trip" && s.roads.value],
    () => (revealed = {}),
  );
  follow(
    (s) => [s.view === "trip" && s.roads.value, `${placed(s.stops)}`, s.plan.isCurrent && s.plan.value],
    (isShown, places, route) => {
      const kind = route ? "route" : "pins";
      if (!isShown || revealed[kind] === places) return;
      revealed = { ...revealed, pins: places, [kind]: places };
      reveal([...placed(state.stops), ...(route ? pointsOf(route) : [])]);
    },
  );
  follow(
    (s) => [Boolean(s.reach.value)],
    () => {
      const bounds = state.reach.value && !state.plan.value && L.geoJSON(state.reach.value).getBounds();
      if (bounds && bounds.isValid()) reveal([bounds.getSouthWest(), bounds.getNorthEast()]);
    },
  );
}
