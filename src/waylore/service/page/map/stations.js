// Charging stations on the map.

import { el } from "../dom.js";
import { counted, duration, number } from "../format.js";
import { follow, state } from "../state.js";
import { map, marker, newLayer } from "./map.js";

const CELL_PIXELS = 110;
const FEW_STATIONS = 30;

export function showStations() {
  const layer = newLayer();

  function draw() {
    const view = map.getBounds().pad(0.3);
    let shown = (state.stations.value ?? []).filter(({ lat, lon }) => view.contains([lat, lon]));
    const isCrowded = shown.length > FEW_STATIONS;
    if (isCrowded) {
      // The strongest of each cell stands for the others until the map is zoomed in.
      const cell = ({ lat, lon }) => `${map.project([lat, lon]).divideBy(CELL_PIXELS).floor()}`;
      shown.sort((a, b) => a.expected_power_kw - b.expected_power_kw);
      shown = new Map(shown.map((station) => [cell(station), station])).values();
    }
    layer.clearLayers();
    for (const station of shown) {
      const facts = `${number(station.expected_power_kw)} kW · queue ${duration(station.expected_queue_s)} · ${counted(station.reports, "report")}`;
      marker(station, el("span.station"), isCrowded ? 14 : 20)
        .bindTooltip(el("div", el("strong", station.name || station.id), el("div.muted", facts)))
        .on("click", ({ latlng, originalEvent }) => map.fire("click", { latlng, originalEvent }))
        .addTo(layer);
    }
  }

  map.on("moveend", draw);
  follow((s) => [s.stations.value], draw);
}

export const chargerMarker = (stop) =>
  marker(stop, el("span.station.used"), 26, { zIndexOffset: 1000 }).bindTooltip(
    el("div", `${stop.name || stop.station}: charge to ${stop.target_percent}%`),
  );
