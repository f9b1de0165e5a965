// The map's roads as flat arrays, in pixels of zoom level 0, with a grid to find those in a box.

const CRS = L.CRS.EPSG3857;
const CELLS_PER_PIXEL = 64; // About 2.4 km at the equator.
const CELLS_ACROSS = 256 * CELLS_PER_PIXEL;

/** The value that `share` of the sorted values lie below. */
export const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

function* cellsOf(west, north, east, south) {
  const cell = (pixels) => Math.floor(pixels * CELLS_PER_PIXEL);
  for (let x = cell(west); x <= cell(east); x++) {
    for (let y = cell(north); y <= cell(south); y++) yield x * CELLS_ACROSS + y;
  }
}

export class Roads {
  constructor(data) {
    Object.assign(this, {
      edge: data.edge,
      reverse: data.reverse,
      credit: data.credit,
      name: data.name,
      start: data.point_start,
    });
    this.roadClass = data.road_class;
    this.classNames = data.road_classes;
    this.count = data.edge.length;
    this.x = new Float64Array(data.lat_steps.length);
    this.y = new Float64Array(data.lat_steps.length);
    for (let i = 0, lat = 0, lon = 0; i < this.x.length; i++) {
      lat += data.lat_steps[i];
      lon += data.lon_steps[i];
      // Web Mercator, written out: Leaflet's own makes three objects for each of these many points.
      this.x[i] = 128 + (128 * lon) / 180e6;
      this.y[i] = 128 - (128 / Math.PI) * Math.atanh(Math.sin((lat * Math.PI) / 180e6));
    }
    this.boxes = new Float64Array(4 * this.count);
    this.cells = new Map();
    for (let road = 0; road < this.count; road++) {
      const box = [Infinity, Infinity, -Infinity, -Infinity];
      for (let i = this.start[road]; i < this.start[road + 1]; i++) {
        box[0] = Math.min(box[0], this.x[i]);
        box[1] = Math.min(box[1], this.y[i]);
        box[2] = Math.max(box[2], this.x[i]);
        box[3] = Math.max(box[3], this.y[i]);
      }
      this.boxes.set(box, 4 * road);
      for (const cell of cellsOf(...box)) this.cells.get(cell)?.push(road) ?? this.cells.set(cell, [road]);
    }
  }

  /** The roads whose boxes meet this one. */
  within(west, north, east, south) {
    const isSmall = (east - west) * (south - north) * CELLS_PER_PIXEL ** 2 < this.cells.size;
    const near = isSmall
      ? new Set([...cellsOf(west, north, east, south)].flatMap((cell) => this.cells.get(cell) ?? []))
      : this.edge.keys();
    const box = this.boxes;
    return [...near].filter(
      (r) => box[4 * r] <= east && box[4 * r + 1] <= south && box[4 * r + 2] >= west && box[4 * r + 3] >= north,
    );
  }

  /** The nearest road within `pixels` at this zoom, of those that `counts`, or null. */
  nearest(place, zoom, pixels, counts = () => true) {
    const point = CRS.latLngToPoint(place, 0);
    let reach = pixels / 2 ** zoom;
    let best = null;
    for (const road of this.within(point.x - reach, point.y - reach, point.x + reach, point.y + reach).filter(counts)) {
      for (let i = this.start[road] + 1; i < this.start[road + 1]; i++) {
        const distance = L.LineUtil.pointToSegmentDistance(point, this.point(i - 1), this.point(i));
        if (distance < reach) [reach, best] = [distance, road];
      }
    }
    return best;
  }

  point(index) {
    return L.point(this.x[index], this.y[index]);
  }

  shape(road) {
    const length = this.start[road + 1] - this.start[road];
    return Array.from({ length }, (_, i) => CRS.pointToLatLng(this.point(this.start[road] + i), 0));
  }

  /** A place on the road, between its junctions. */
  middle(road) {
    const half = (this.start[road] + this.start[road + 1]) >> 1;
    return CRS.pointToLatLng(
      this.point(half - 1)
        .add(this.point(half))
        .divideBy(2),
      0,
    );
  }

  lengthM(road) {
    return this.shape(road).reduce((sum, place, i, shape) => sum + place.distanceTo(shape[i - 1] ?? place), 0);
  }

  bearingDeg(road) {
    const { x, y } = this.point(this.start[road + 1] - 1).subtract(this.point(this.start[road]));
    return (Math.atan2(x, -y) * 180) / Math.PI;
  }

  kind(road) {
    return this.classNames[this.roadClass[road]].replace("_", " ");
  }

  /** The road's one or two directed edges. */
  edgesOf(road) {
    return [this.edge[road], this.reverse[road]].filter((edge) => edge >= 0);
  }

  /** The roads that these edges run along, each once. */
  withEdges(edges) {
    if (!edges.length) return [];
    if (!this.ofEdge) {
      this.ofEdge = new Int32Array(2 * this.count);
      for (let road = 0; road < this.count; road++) for (const edge of this.edgesOf(road)) this.ofEdge[edge] = road;
    }
    return [...new Set(edges.map((edge) => this.ofEdge[edge]))];
  }

  /** Where nearly all roads are. An extract's few far-flung ones would make the town a dot. */
  core() {
    const [xs, ys] = [this.x, this.y].map((axis) =>
      Float64Array.from(this.edge, (_, road) => axis[this.start[road]]).sort(),
    );
    const corner = (share) => CRS.pointToLatLng(L.point(quantile(xs, share), quantile(ys, share)), 0);
    return L.latLngBounds(corner(0.03), corner(0.97)).pad(-0.1);
  }
}
