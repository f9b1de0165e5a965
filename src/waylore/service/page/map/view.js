// The map that all views share: the store's roads in their colours, and its controls.

import { keepAnswered } from "../answers.js";
import { call } from "../api.js";
import { byId, el } from "../dom.js";
import { follow, state } from "../state.js";
import { showCard } from "./card.js";
import { showClosures } from "./closures.js";
import { colourRoads } from "./colours.js";
import { map, newLayer } from "./map.js";
import { Roads } from "./roads.js";
import { showStations } from "./stations.js";
import { NameTiles, RoadTiles } from "./tiles.js";

const showAll = () => state.roads.value && map.invalidateSize().fitBounds(state.roads.value.core(), { animate: false });

export function showMap() {
  const load = async (_, options) => new Roads(await call("roads", { ...options, timeoutS: 300 }));
  keepAnswered("roads", (s) => s.session.map, load, { version: () => null, keepsOld: false });

  const base = newLayer();
  let tiles = null;
  follow(
    (s) => [s.roads.value],
    (roads) => {
      base.clearLayers();
      if (!roads) return;
      showAll();
      // Leaflet takes an attribution as markup.
      tiles = new RoadTiles(roads, { attribution: el("span", roads.credit).innerHTML });
      // By then the other views have moved the map and coloured it, so it is drawn only once.
      requestAnimationFrame(() => roads === state.roads.value && base.addLayer(tiles).addLayer(new NameTiles(roads)));
    },
  );
  colourRoads((scale) => tiles?.setScale(scale));
  follow(
    (s) => [Boolean({ trip: s.plan, day: s.dayPlan }[s.view]?.value)],
    (hasRoute) => byId("map").classList.toggle("has-route", hasRoute),
  );
  byId("zoom-in").onclick = () => map.zoomIn();
  byId("zoom-out").onclick = () => map.zoomOut();
  byId("home").onclick = showAll;
  showStations();
  showClosures();
  showCard();
}
