// Pointing at the map, and the card that says what is there and what can be done with it.

import { keepAnswered } from "../answers.js";
import { call } from "../api.js";
import { button, byId, el, fill, refill, table } from "../dom.js";
import { compass, coordinates, distance, number, signed } from "../format.js";
import { follow, state, update } from "../state.js";
import { addStop, conditionsOf, putPlace } from "../trip/trip.js";
import { close, closuresOf, reopen, spanOf } from "./closures.js";
import { line, map, marker, newLayer, placeOf } from "./map.js";

const NEAR_PIXELS = 16;
const CLEAR_PIXELS = 40;
const CARD_PIXELS = 320;

const roadAt = (latlng) => state.roads.value?.nearest(latlng, map.getZoom(), NEAR_PIXELS) ?? null;
const closeCard = () => update({ pointed: null });

function openCard(latlng) {
  const road = roadAt(latlng);
  if (road === null && state.view !== "trip") return closeCard();
  update({ pointed: { place: placeOf(latlng), road, edges: road === null ? [] : state.roads.value.edgesOf(road) } });
}

/** A click fills the trip's first gap. A trip that has none is never changed by a stray tap. */
function point(latlng, isShifted) {
  const gap = state.view === "trip" && state.stops.find(({ lat }) => lat === null);
  if (gap) putPlace(gap, placeOf(latlng));
  else if (state.view === "trip" && isShifted) addStop(placeOf(latlng));
  else openCard(latlng);
}

function facts(roads, { road, edges: ways }, edges) {
  const rows = ways.map((edge) => edges.edge.indexOf(edge));
  const row = (label, write) => [label, ...rows.map(write)];
  const measured = (write) => (at) => (edges.samples[at] ? write(at) : "–");
  return table(
    ["Towards", ...rows.map((_, way) => compass(roads.bearingDeg(road) + 180 * way))],
    [
      row("Times driven", (at) => (edges.samples[at] ? number(edges.samples[at]) : "never")),
      row("Wh/km", (at) => `${number(edges.wh_per_km[at])} ± ${number(edges.sd_wh_per_km[at])}`),
      row(
        "Against physics",
        measured((at) => signed(edges.surprise_wh_per_km[at])),
      ),
    ],
  );
}

function followPointer() {
  const tooltip = L.tooltip({ direction: "top", offset: [0, -12] });
  const hovered = line([], { color: "#fff", weight: 4, opacity: 0.7 }).addTo(map);
  const show = (latlng) => {
    const [roads, road] = [state.roads.value, latlng && roadAt(latlng)];
    hovered.setLatLngs(road === null ? [] : roads.shape(road));
    if (roads?.name[road]) tooltip.setLatLng(latlng).setContent(el("span", roads.name[road])).addTo(map);
    else tooltip.remove();
  };
  // A finger does not hover, and markers have tooltips of their own.
  byId("map").onpointermove = (event) => {
    const isFree = event.pointerType === "mouse" && !event.buttons && !event.target.closest(".leaflet-marker-icon");
    show(isFree ? map.mouseEventToLatLng(event) : null);
  };
  byId("map").onpointerleave = () => show(null);
  map.on("movestart", () => show(null));
}

export function showCard() {
  update({ pointed: null });
  const ask = (s) =>
    s.pointed?.edges.length
      ? [...s.pointed.edges.map((edge) => ["edge", edge]), ...Object.entries(conditionsOf(s))]
      : null;
  keepAnswered(
    "pointedEdges",
    ask,
    async (query, options) => (await call(`edges?${new URLSearchParams(query)}`, options)).edges,
    { keepsOld: false },
  );

  map.on("click", ({ latlng, originalEvent }) => point(latlng, originalEvent.shiftKey));
  map.on("contextmenu", ({ latlng }) => openCard(latlng));
  byId("map").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    point(map.getCenter(), event.shiftKey);
  });
  followPointer();

  const card = byId("road");
  const acting = (action) => () => {
    action(state.pointed);
    closeCard();
  };
  byId("road-close").onclick = closeCard;
  addEventListener("keydown", ({ key }) => key === "Escape" && closeCard());
  byId("start-here").onclick = acting(({ place }) => putPlace(state.stops[0], place));
  byId("stop-here").onclick = acting(({ place }) => addStop(place));
  byId("end-here").onclick = acting(({ place }) => putPlace(state.stops.at(-1), place));
  // In its middle, the point cannot be taken for a road that meets it.
  byId("close-road").onclick = acting(({ road }) =>
    close(placeOf(state.roads.value.middle(road)), Number(byId("close-hours").value)),
  );

  const layer = newLayer();
  follow((s) => [s.roads.value], closeCard);
  follow(
    (s) => [s.pointed],
    (pointed) => {
      layer.clearLayers();
      if (!pointed && card.contains(document.activeElement)) byId("map").focus();
      card.hidden = !pointed;
      if (!pointed) return;
      const [roads, { road, place }] = [state.roads.value, pointed];
      marker(place, el("span.spot"), 14, { interactive: false }).addTo(layer);
      if (road !== null) line(roads.shape(road), { color: "#fff", weight: 5 }).addTo(layer);
      byId("road-name").textContent = road === null ? coordinates(place) : roads.name[road] || "Unnamed road";
      byId("road-kind").textContent = road === null ? "" : `${roads.kind(road)} · ${distance(roads.lengthM(road))}`;
      card.classList.remove("aside");
      const [{ x, y }, stage, box] = [
        map.latLngToContainerPoint([place.lat, place.lon]),
        byId("map").getBoundingClientRect(),
        card.getBoundingClientRect(),
      ];
      card.classList.toggle("aside", stage.x + x > box.left - CLEAR_PIXELS && y < CARD_PIXELS);
      card.focus();
    },
  );
  follow(
    (s) => [s.pointed, s.pointedEdges],
    (pointed, { value, error }) => {
      fill(
        byId("road-facts"),
        pointed && value ? facts(state.roads.value, pointed, value) : error && el("p.muted", error.message),
      );
    },
  );
  follow(
    (s) => [s.pointed, s.traffic.value],
    (pointed, traffic) => {
      const closure =
        pointed && closuresOf(traffic).find(({ edges }) => edges.some((edge) => pointed.edges.includes(edge)));
      byId("closing").hidden = !pointed?.edges.length || Boolean(closure);
      const undo =
        closure &&
        button(
          ".small.changes",
          "Reopen",
          acting(() => reopen(closure)),
          { "data-id": closure.id },
        );
      refill(byId("road-closure"), closure && el("div.note.fault", el("p", `Closed ${spanOf(closure)}.`), undo));
    },
  );
}
