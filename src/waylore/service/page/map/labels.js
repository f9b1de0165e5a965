// Where street names go within a tile: on straight stretches, the biggest roads first, and never on one another.

export const FONT = '11px Inter, "Segoe UI", Roboto, Helvetica, Arial, sans-serif';

const CELL_PIXELS = 22;
const STEP_PIXELS = 30;
const EDGE_PIXELS = 8;
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });

/** The roads of one street, joined end to end into lists of points. */
function* stretches({ x, y, start }, members) {
  const spot = (point) => x[point] * 1e3 + y[point] * Math.PI;
  const pointsOf = (road) => Array.from({ length: start[road + 1] - start[road] }, (_, i) => start[road] + i);
  const ends = members.flatMap((road) => [start[road], start[road + 1] - 1].map((point) => ({ road, point })));
  const meeting = Map.groupBy(ends, ({ point }) => spot(point));
  const left = new Set(members);
  const extend = (points) => {
    for (let end; (end = meeting.get(spot(points.at(-1))).find(({ road }) => left.has(road)));) {
      left.delete(end.road);
      const more = pointsOf(end.road);
      points.push(...(end.point === more[0] ? more : more.reverse()).slice(1));
    }
    return points;
  };
  for (const road of left) {
    left.delete(road);
    yield extend(extend(pointsOf(road)).reverse());
  }
}

/** The pixel at a distance along a line. */
function pixelAt({ pixels, along }, distance) {
  const i = Math.max(
    along.findIndex((each) => each >= distance),
    1,
  );
  const share = (distance - along[i - 1]) / (along[i] - along[i - 1] || 1);
  return [0, 1].map((axis) => pixels[i - 1][axis] * (1 - share) + pixels[i][axis] * share);
}

/** At most one label for each name among `members`, wholly inside the tile. `pixelOf` places a point in it. */
export function placeLabels(roads, members, pixelOf, tilePixels) {
  const lines = [...Map.groupBy(members, (road) => roads.name[road])].flatMap(([name, street]) =>
    [...stretches(roads, street)].map((points) => {
      const [pixels, along] = [points.map(pixelOf), [0]];
      for (let i = 1; i < pixels.length; i++)
        along.push(along[i - 1] + Math.hypot(pixels[i][0] - pixels[i - 1][0], pixels[i][1] - pixels[i - 1][1]));
      return { name, pixels, along, roadClass: roads.roadClass[street[0]] };
    }),
  );
  const [taken, labels] = [new Set(), new Map()];
  for (const line of lines.sort((a, b) => a.roadClass - b.roadClass || b.along.at(-1) - a.along.at(-1))) {
    const half = ruler.measureText(line.name).width / 2;
    for (let at = half + 4; at + half < line.along.at(-1) && !labels.has(line.name); at += STEP_PIXELS) {
      const [[x0, y0], [x1, y1]] = [pixelAt(line, at - half), pixelAt(line, at + half)];
      const isInside = [x0, y0, x1, y1].every((pixel) => pixel > EDGE_PIXELS && pixel < tilePixels - EDGE_PIXELS);
      if (!isInside || Math.hypot(x1 - x0, y1 - y0) < 1.98 * half) continue;
      const steps = Math.ceil((4 * half) / CELL_PIXELS);
      const cell = (start, end, i) => Math.floor((start + ((end - start) * i) / steps) / CELL_PIXELS);
      const cells = Array.from({ length: steps + 1 }, (_, i) => cell(x0, x1, i) * tilePixels + cell(y0, y1, i));
      if (cells.some((key) => [0, 1, -1, tilePixels, -tilePixels].some((beside) => taken.has(key + beside)))) continue;
      cells.forEach((key) => taken.add(key));
      labels.set(line.name, {
        name: line.name,
        x: (x0 + x1) / 2,
        y: (y0 + y1) / 2,
        angle: Math.atan((y1 - y0) / (x1 - x0)),
      });
    }
  }
  return [...labels.values()];
}
