// Roads and their names, drawn on canvas tiles. Panning and zooming only move finished tiles.

import { FONT, placeLabels } from "./labels.js";
import { map } from "./map.js";

const TILE_PIXELS = 512;
const MARGIN_PIXELS = 16;
const BOTH_WAYS_FROM_ZOOM = 16;
const LABELS_FROM_ZOOM = 14;
// The smallest class of road that is named, from that zoom on.
const NAMED_CLASSES = [3, 4, 8];
// By road class, from motorways to service roads.
const WIDTHS = [2.4, 2.2, 2, 1.7, 1.4, 1, 0.9, 0.8, 0.5];
const PLAIN = ["#8493ad", "#8493ad", "#73829b", "#66758d", "#58667d", "#465369", "#465369", "#465369", "#333e51"];
const UNDRIVEN = ["#555d6b", "#555d6b", "#4f5765", "#49515f", "#444c59", "#3b424f", "#3b424f", "#3b424f", "#2e3540"];

const CanvasTiles = L.GridLayer.extend({
  options: { tileSize: TILE_PIXELS, updateWhenZooming: false, updateInterval: 60, noWrap: true },

  initialize(roads, options) {
    this.roads = roads;
    L.setOptions(this, options);
  },

  createTile({ x, y, z }) {
    const canvas = document.createElement("canvas");
    const density = Math.min(devicePixelRatio, 2);
    canvas.width = canvas.height = 0; // An empty tile takes no memory.
    const context = () => {
      canvas.width = canvas.height = TILE_PIXELS * density;
      const pen = canvas.getContext("2d");
      pen.scale(canvas.width / TILE_PIXELS, canvas.height / TILE_PIXELS);
      pen.lineJoin = pen.lineCap = "round";
      return pen;
    };
    this.draw(context, x * TILE_PIXELS, y * TILE_PIXELS, z);
    return canvas;
  },
});

export const RoadTiles = CanvasTiles.extend({
  scale: null,

  setScale(scale) {
    if (scale === this.scale) return;
    this.scale = scale;
    // Leaflet's `redraw` asks for tiles at a zoom that is not whole.
    if (this._map) this.remove().addTo(map);
  },

  draw(context, left, top, zoom) {
    const { roads, scale } = this;
    const size = 2 ** zoom;
    const reach = TILE_PIXELS + MARGIN_PIXELS;
    const box = [left - MARGIN_PIXELS, top - MARGIN_PIXELS, left + reach, top + reach];
    const width = (roadClass) => Math.min(Math.max(WIDTHS[roadClass] * 1.42 ** (zoom - 13), 0.5), 9);
    const view = { roads, size, left, top };
    // One stroke for each width and colour, with the driven roads and then the biggest last.
    const paths = new Map();
    const path = (roadClass, value, isHalf) => {
      const isDriven = value !== undefined;
      const shade = isDriven ? scale.shade(value) : 0;
      const order = isDriven * 100_000 + (WIDTHS.length - roadClass) * 1000 + 2 * shade + isHalf;
      if (!paths.has(order)) {
        const colour = isDriven ? scale.palette[shade] : (scale ? UNDRIVEN : PLAIN)[roadClass];
        paths.set(order, {
          shape: new Path2D(),
          colour,
          width: Math.max(width(roadClass) * (isHalf ? 0.7 : 1), isDriven * 1.2),
        });
      }
      return paths.get(order).shape;
    };
    for (const road of roads.within(...box.map((pixels) => pixels / size))) {
      const roadClass = roads.roadClass[road];
      const [along, back] = [scale?.values.get(roads.edge[road]), scale?.values.get(roads.reverse[road])];
      if ((along ?? back) !== undefined && roads.reverse[road] >= 0 && zoom >= BOTH_WAYS_FROM_ZOOM) {
        const aside = 0.35 * width(roadClass) + 0.3;
        trace(path(roadClass, along, true), view, road, aside);
        trace(path(roadClass, back, true), view, road, -aside);
      } else {
        trace(path(roadClass, along === undefined ? back : (along + (back ?? along)) / 2, false), view, road, 0);
      }
    }
    if (!paths.size) return;
    const pen = context();
    for (const [, { shape, colour, width }] of [...paths].sort((a, b) => a[0] - b[0])) {
      pen.strokeStyle = colour;
      pen.lineWidth = width;
      pen.stroke(shape);
    }
  },
});

/** Add a road, moved `aside` pixels to its right, without the points that this zoom cannot show. */
function trace(path, { roads: { x, y, start }, size, left, top }, road, aside) {
  const [first, last] = [start[road], start[road + 1] - 1];
  let [drawnX, drawnY] = [Infinity, Infinity];
  for (let i = first; i <= last; i++) {
    let [pixelX, pixelY] = [x[i] * size - left, y[i] * size - top];
    if (i < last && Math.abs(pixelX - drawnX) + Math.abs(pixelY - drawnY) < 2.5) continue;
    [drawnX, drawnY] = [pixelX, pixelY];
    if (aside) {
      const [before, after] = [Math.max(i - 1, first), Math.min(i + 1, last)];
      const angle = Math.atan2(y[after] - y[before], x[after] - x[before]);
      pixelX -= aside * Math.sin(angle);
      pixelY += aside * Math.cos(angle);
    }
    if (i === first) path.moveTo(pixelX, pixelY);
    else path.lineTo(pixelX, pixelY);
  }
}

export const NameTiles = CanvasTiles.extend({
  options: { minZoom: LABELS_FROM_ZOOM, pane: "names" },

  draw(context, left, top, zoom) {
    const { roads } = this;
    const size = 2 ** zoom;
    const smallest = NAMED_CLASSES[zoom - LABELS_FROM_ZOOM] ?? NAMED_CLASSES.at(-1);
    const box = [left, top, left + TILE_PIXELS, top + TILE_PIXELS].map((pixels) => pixels / size);
    const named = roads.within(...box).filter((road) => roads.name[road] && roads.roadClass[road] <= smallest);
    const labels = placeLabels(
      roads,
      named,
      (point) => [roads.x[point] * size - left, roads.y[point] * size - top],
      TILE_PIXELS,
    );
    if (!labels.length) return;
    const pen = Object.assign(context(), { font: FONT, textAlign: "center", textBaseline: "middle", lineWidth: 4 });
    pen.strokeStyle = "#0c111a";
    pen.fillStyle = "#b4c0d3";
    for (const { name, x, y, angle } of labels) {
      pen.save();
      pen.translate(x, y);
      pen.rotate(angle);
      pen.strokeText(name, 0, 0);
      pen.fillText(name, 0, 0);
      pen.restore();
    }
  },
});
