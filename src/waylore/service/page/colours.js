// What the roads can be coloured by, and the scale and legend of each.

import { el, number, quantile, roundStep, signed } from "./dom.js";

const SHADES = 21;

// Each ramp also runs in lightness, and leaves green to the route.
export const COLOURINGS = {
  energy: {
    label: "Energy",
    title: "Learned energy, Wh/km",
    column: "wh_per_km",
    ramp: ["#2f6bd8", "#7659d6", "#c653a8", "#f5835a", "#ffd966"],
    range: (sorted) => [quantile(sorted, 0.04), quantile(sorted, 0.96)],
  },
  surprise: {
    label: "Surprise",
    title: "Learned minus physics, Wh/km",
    column: "surprise_wh_per_km",
    ramp: ["#c4f0ff", "#4fb0f0", "#3565b8", "#465166", "#b5485a", "#f08a3c", "#ffe48a"],
    format: signed,
    range(sorted) {
      const reach = Math.max(-quantile(sorted, 0.02), quantile(sorted, 0.98), 10);
      return [-reach, reach];
    },
  },
  uncertainty: {
    label: "Uncertainty",
    title: "Standard deviation of the estimate, Wh/km",
    column: "sd_wh_per_km",
    ramp: ["#2c4a73", "#5a5fb0", "#a06fd0", "#e58fd0", "#ffdcec"],
    range: (sorted) => [quantile(sorted, 0.02), quantile(sorted, 0.96)],
  },
  plain: { label: "Plain" },
};

function blend(ramp, share) {
  const at = share * (ramp.length - 1);
  const low = Math.min(Math.floor(at), ramp.length - 2);
  const channel = (colour, index) => parseInt(colour.slice(1 + 2 * index, 3 + 2 * index), 16);
  const mixed = (i) => Math.round(channel(ramp[low], i) * (low + 1 - at) + channel(ramp[low + 1], i) * (at - low));
  return `rgb(${[0, 1, 2].map(mixed)})`;
}

/** `{values, shade(value), palette, legend}`, or null for plain roads. */
export function scaleOf({ title, column, ramp, range, format = number }, edges) {
  if (!column || !edges) return null;
  const values = Float32Array.from(edges[column]);
  // Per kilometre, one stop on an edge of a few metres would stretch the scale for all the rest.
  const usualM = quantile(Float64Array.from(edges.length_m).sort(), 0.5);
  const [least, most] = range(values.filter((_, edge) => edges.length_m[edge] >= usualM).sort());
  const step = Math.max(roundStep((most - least) / 20 || 1), 1);
  const low = step * Math.floor(least / step);
  const high = Math.max(step * Math.ceil(most / step), low + 2 * step);
  const bar = el("div.ramp");
  bar.style.background = `linear-gradient(to right, ${ramp})`;
  const ticks = [`≤ ${format(low)}`, format((low + high) / 2), `≥ ${format(high)}`];
  return {
    values,
    shade: (value) => Math.max(0, Math.min(SHADES - 1, Math.floor((SHADES * (value - low)) / (high - low)))),
    palette: Array.from({ length: SHADES }, (_, shade) => blend(ramp, shade / (SHADES - 1))),
    legend: [el("div", title), bar, el("div.ticks", ...ticks.map((tick) => el("span", tick)))],
  };
}
