// The map and what lies on it: roads, stations, the trip's places and its routes.

import { byId, counted, duration, el, number, signed, table } from "./dom.js";
import { NameTiles, RoadTiles } from "./tiles.js";

const STATION_CELL_PIXELS = 96;
const FEW_STATIONS = 40;
const HOVER_PIXELS = 10;
const COMPASS = ["east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east"];

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);
const icon = (element, pixels) => L.divIcon({ html: element, className: "", iconSize: [pixels, pixels] });
export const pointsOf = (route) => route.geometry.coordinates.map(([lon, lat]) => [lat, lon]);

export class MapView {
  constructor() {
    const options = { minZoom: 3, maxZoom: 19, boxZoom: false, doubleClickZoom: false, zoomControl: false };
    const map = (this.map = L.map("map", options));
    L.control.zoom({ position: "topright" }).addTo(map);
    Object.assign(map.createPane("names").style, { zIndex: 300, pointerEvents: "none" });
    map.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false }).addTo(map);
    [this.base, this.stationLayer, this.routeLayer, this.pins] = [0, 1, 2, 3].map(() => L.layerGroup().addTo(map));
    this.highlight = L.polyline([], { color: "#fff", weight: 5, opacity: 0.85, interactive: false }).addTo(map);
    this.dot = L.circleMarker([0, 0], { radius: 7, color: colour("ground"), fillColor: "#fff", fillOpacity: 1 });
    this.stations = [];
    byId("home").onclick = () => this.roads && map.fitBounds(this.roads.core());
    map.on("mousemove", L.Util.throttle((event) => this.showRoadAt(event.latlng), 40));
    map.on("mouseout movestart", () => this.showRoadAt(null));
    map.on("moveend", () => this.showStations(this.stations));
    new ResizeObserver(() => map.invalidateSize({ pan: false })).observe(byId("map"));
  }

  showRoads(roads, credit) {
    this.roads = roads;
    this.edges = null;
    this.map.fitBounds(roads.core(), { animate: false });
    // Leaflet takes an attribution as markup.
    this.tiles = new RoadTiles(roads, { attribution: el("span", credit).innerHTML });
    this.base.clearLayers().addLayer(this.tiles).addLayer(new NameTiles(roads));
  }

  showStations(stations) {
    this.stations = stations;
    const view = this.map.getBounds().pad(0.3);
    let shown = stations.filter(({ lat, lon }) => view.contains([lat, lon]));
    const isCrowded = shown.length > FEW_STATIONS;
    if (isCrowded) {
      // The strongest of each cell stands for the others until the map is zoomed in.
      const cell = ({ lat, lon }) => `${this.map.project([lat, lon]).divideBy(STATION_CELL_PIXELS).floor()}`;
      shown.sort((a, b) => a.expected_power_kw - b.expected_power_kw);
      shown = new Map(shown.map((station) => [cell(station), station])).values();
    }
    this.stationLayer.clearLayers();
    for (const station of shown) {
      const facts = `${number(station.expected_power_kw)} kW · queue ${duration(station.expected_queue_s)} · ${counted(station.reports, "report")}`;
      L.marker([station.lat, station.lon], { icon: icon(el("span.station"), isCrowded ? 16 : 22), keyboard: false })
        .bindTooltip(el("div", el("strong", station.name || station.id), el("div.muted", facts)))
        .on("click", ({ latlng, originalEvent }) => this.map.fire("click", { latlng, originalEvent }))
        .addTo(this.stationLayer);
    }
  }

  /** `onMove(index, place)` hears of a pin that was dragged and, with null, of a stop that was clicked away. */
  showPlaces(places, onMove) {
    this.pins.clearLayers();
    places.forEach((place, index) => {
      if (!place) return;
      const [kind, label] = index === 0 ? ["origin", "A"] : index === places.length - 1 ? ["destination", "B"] : ["via", `${index}`];
      const pin = L.marker(place, { icon: icon(el(`span.pin.${kind}`, label), 30), draggable: true, zIndexOffset: 2000 });
      pin.on("dragend", () => onMove(index, pin.getLatLng())).addTo(this.pins);
      if (kind === "via") pin.on("click", () => onMove(index, null));
    });
  }

  showRoutes(route, fastest) {
    this.routeLayer.clearLayers();
    byId("map").classList.toggle("has-route", Boolean(route));
    const line = (drawn, options) => L.polyline(pointsOf(drawn), { interactive: false, ...options }).addTo(this.routeLayer);
    if (fastest) {
      line(fastest, { color: colour("ground"), weight: 9 });
      line(fastest, { color: colour("fastest"), weight: 4, dashArray: "0.1 8", className: "fastest-line" });
    }
    if (!route) return;
    line(route, { color: colour("ground"), weight: 12 });
    line(route, { color: colour("route"), weight: 6, className: "route-line" });
    for (const stop of route.stops) {
      L.marker([stop.lat, stop.lon], { icon: icon(el("span.station.used"), 30), zIndexOffset: 1000 })
        .bindTooltip(el("div", `${stop.name || stop.station}: charge to ${number(stop.departure_soc_percent)}%`))
        .addTo(this.routeLayer);
    }
  }

  /** Bring these into view, unless they are in it. */
  reveal(places) {
    const map = this.map.invalidateSize({ pan: false });
    const inside = L.bounds([16, 16], map.getSize().subtract([16, 16]));
    const legend = L.bounds([0, 0], [byId("colours").offsetWidth + 28, byId("colours").offsetHeight + 28]);
    const pixels = places.map((place) => map.latLngToContainerPoint(place));
    if (pixels.every((pixel) => inside.contains(pixel) && !legend.contains(pixel))) return;
    const top = pixels.some((pixel) => pixel.x < legend.max.x) ? legend.max.y : 24;
    map.fitBounds(places, { paddingTopLeft: [24, top], paddingBottomRight: [24, 24], maxZoom: map.getZoom() });
  }

  markOnRoute(place) {
    if (place) this.dot.setLatLng(place).addTo(this.map);
    else this.dot.remove();
  }

  showRoadAt(place) {
    const { roads, edges } = this;
    const road = place && edges ? roads.nearest(place, this.map.getZoom(), HOVER_PIXELS) : null;
    byId("road").hidden = road === null;
    const shape = road === null ? [] : roads.shape(road);
    this.highlight.setLatLngs(shape);
    if (road === null) return;
    const ways = [roads.edge[road], roads.reverse[road]].filter((edge) => edge >= 0);
    const { x, y } = roads.point(roads.start[road + 1] - 1).subtract(roads.point(roads.start[road]));
    const heading = (way) => COMPASS[(Math.round(Math.atan2(-y, x) / (Math.PI / 4)) + 8 + 4 * way) % 8];
    const row = (label, column, format = number) => [label, ...ways.map((edge) => format(edges[column][edge]))];
    const kind = roads.classNames[roads.roadClass[road]].replace("_", " ");
    byId("road").replaceChildren(
      el("h2", roads.name[road] || "Unnamed road"),
      el("p.muted", `${kind} · ${number(edges.length_m[ways[0]])} m`),
      table(
        ["", ...ways.map((_, way) => heading(way))],
        [
          row("Learned Wh/km", "wh_per_km"),
          row("Against physics", "surprise_wh_per_km", signed),
          row("Uncertainty", "sd_wh_per_km", (value) => `± ${number(value)}`),
          row("Times driven", "samples"),
        ],
      ),
    );
  }
}
