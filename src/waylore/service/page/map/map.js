// The Leaflet map, and what its layers share.

import { byId } from "../dom.js";
import { follow } from "../state.js";

const style = getComputedStyle(document.documentElement);
const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;

export const map = L.map("map", {
  minZoom: 3,
  maxZoom: 19,
  zoomSnap: 0.25,
  boxZoom: false,
  doubleClickZoom: false,
  zoomControl: false,
  zoomAnimation: !isStill,
  fadeAnimation: false,
}).setView([0, 0], 3);
map.attributionControl.setPrefix("Leaflet");
L.control.scale({ imperial: false }).addTo(map);
Object.assign(map.createPane("names").style, { zIndex: 300, pointerEvents: "none" });
new ResizeObserver(() => byId("map").clientWidth && map.invalidateSize({ pan: false })).observe(byId("map"));

export const colour = (name) => style.getPropertyValue(`--${name}`);
export const newLayer = () => L.layerGroup().addTo(map);
export const placeOf = ({ lat, lng }) => ({ lat: Number(lat.toFixed(6)), lon: Number(lng.toFixed(6)) });
export const pointsOf = ({ geometry }) => geometry.coordinates.map(([lon, lat]) => [lat, lon]);
export const line = (points, options) => L.polyline(points, { interactive: false, ...options });

/** Markers take no keyboard focus: the panel lists the same things. */
export const marker = ({ lat, lon }, element, pixels, options) =>
  L.marker([lat, lon], {
    icon: L.divIcon({ html: element, className: "", iconSize: [pixels, pixels] }),
    keyboard: false,
    ...options,
  });

/** A layer of one view, which `draw` fills anew whenever the selected values change. */
export function drawIn(view, select, draw) {
  const layer = newLayer();
  follow(
    (s) => [s.view === view, ...select(s)],
    (isShown, ...values) => {
      layer.clearLayers();
      for (const part of isShown ? draw(...values).flat() : []) if (part) layer.addLayer(part);
    },
  );
}

/** Show all these points. Unless `isClose`, the map stays as it is if it shows them at a useful size. */
export function reveal(points, isClose = false) {
  if (!points.length || !byId("map").clientWidth) return;
  map.invalidateSize({ pan: false });
  const [paddingTopLeft, paddingBottomRight] = [
    L.point(24, Math.min(byId("colours").offsetHeight + 24, map.getSize().y / 5)),
    L.point(48, 26),
  ];
  const bounds = L.latLngBounds(points);
  const pixels = L.bounds(
    [bounds.getNorthWest(), bounds.getSouthEast()].map((corner) => map.latLngToContainerPoint(corner)),
  );
  const isInside = L.bounds([16, 16], map.getSize().subtract([16, 16])).contains(pixels);
  const isTiny = points.length > 1 && pixels.getSize().distanceTo([0, 0]) < map.getSize().y / 3;
  if (isInside && !isTiny && !isClose) return;
  const maxZoom = points.length > 1 || isClose ? 16 : map.getZoom();
  map.fitBounds(bounds, { paddingTopLeft, paddingBottomRight, maxZoom, animate: false });
}
