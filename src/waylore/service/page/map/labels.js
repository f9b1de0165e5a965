// Where street names go: on straight stretches, the biggest roads first, and never on one another.

export const FONT = '11px Inter, "Segoe UI", Roboto, Helvetica, Arial, sans-serif';

const CELL_PIXELS = 22;
const STEP_PIXELS = 40;
const APART_PIXELS = 560;
const streetsOf = new WeakMap();

/** Each street's roads, joined end to end into lists of points. */
function joinStreets(roads) {
  const { x, y, start } = roads;
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });
  const spot = (point) => x[point] * 1e3 + y[point] * Math.PI;
  const pointsOf = (road) => Array.from({ length: start[road + 1] - start[road] }, (_, i) => start[road] + i);
  const streets = [];
  for (const [name, members] of roads.byName) {
    const ends = members.flatMap((road) => [start[road], start[road + 1] - 1].map((point) => ({ road, point })));
    const meeting = Map.groupBy(ends, ({ point }) => spot(point));
    const left = new Set(members);
    const extend = (points) => {
      for (let end; (end = meeting.get(spot(points.at(-1))).find(({ road }) => left.has(road))); ) {
        left.delete(end.road);
        const more = pointsOf(end.road);
        points.push(...(end.point === more[0] ? more : more.reverse()).slice(1));
      }
      return points;
    };
    const half = ruler.measureText(name).width / 2;
    for (const road of left) {
      left.delete(road);
      const points = extend(extend(pointsOf(road)).reverse());
      const along = [0];
      for (let i = 1; i < points.length; i++) {
        along.push(along[i - 1] + Math.hypot(x[points[i]] - x[points[i - 1]], y[points[i]] - y[points[i - 1]]));
      }
      streets.push({ name, half, points, along, roadClass: roads.roadClass[road] });
    }
  }
  return streets.sort((a, b) => a.roadClass - b.roadClass || b.along.at(-1) - a.along.at(-1));
}

/** Gives the pixel at a distance along the street. Distances must not fall from one call to the next. */
function walker({ x, y }, { points, along }, size) {
  let i = 1;
  return (pixels) => {
    while (i < along.length - 1 && along[i] * size < pixels) i++;
    const share = (pixels / size - along[i - 1]) / (along[i] - along[i - 1] || 1);
    return [x, y].map((axis) => size * (axis[points[i - 1]] * (1 - share) + axis[points[i]] * share));
  };
}

export function placeLabels(roads, zoom) {
  if (!streetsOf.has(roads)) streetsOf.set(roads, joinStreets(roads));
  const size = 2 ** zoom;
  const taken = new Set();
  const labels = [];
  for (const street of streetsOf.get(roads)) {
    const { name, half, roadClass } = street;
    const length = street.along.at(-1) * size;
    if (roadClass > 4 && zoom < 16) break;
    const [from, to] = [walker(roads, street, size), walker(roads, street, size)];
    for (let at = Math.max((length % APART_PIXELS) / 2, half + 4); at + half < length; at += STEP_PIXELS) {
      const [[x0, y0], [x1, y1]] = [from(at - half), to(at + half)];
      if (Math.hypot(x1 - x0, y1 - y0) < 1.98 * half) continue;
      const steps = Math.ceil((4 * half) / CELL_PIXELS);
      const cell = (start, end, i) => Math.floor((start + ((end - start) * i) / steps) / CELL_PIXELS);
      const cells = Array.from({ length: steps + 1 }, (_, i) => cell(x0, x1, i) * 2 ** 25 + cell(y0, y1, i));
      if (cells.some((key) => [0, 1, -1, 2 ** 25, -(2 ** 25)].some((beside) => taken.has(key + beside)))) continue;
      cells.forEach((key) => taken.add(key));
      labels.push({ name, half, x: (x0 + x1) / 2, y: (y0 + y1) / 2, angle: Math.atan((y1 - y0) / (x1 - x0)) });
      at += APART_PIXELS;
    }
  }
  return labels;
}
