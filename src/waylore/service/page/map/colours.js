// What the roads can be coloured by. Only roads that were driven get a colour: the rest is a guess.

import { keepAnswered } from "../answers.js";
import { allPages } from "../api.js";
import { byId, el, fill } from "../dom.js";
import { number, roundStep, signed } from "../format.js";
import { follow, update } from "../state.js";
import { conditionsOf } from "../trip/trip.js";
import { quantile } from "./roads.js";

const SHADES = 15;
const RELOAD_EVERY_MS = 4000;

function evenScale(least, most, format) {
  const step = Math.max(roundStep((most - least) / 20 || 1), 1);
  const low = step * Math.floor(least / step);
  const high = Math.max(step * Math.ceil(most / step), low + 2 * step);
  return {
    share: (value) => (value - low) / (high - low),
    ticks: [`≤ ${format(low)}`, format((low + high) / 2), `≥ ${format(high)}`],
  };
}

// Each ramp also runs in lightness, and leaves green to the route.
const COLOURINGS = {
  driven: {
    label: "Driven",
    title: "Times driven",
    column: "samples",
    ramp: ["#3f6cc0", "#7a72dc", "#c67fe0", "#ffd0e8"],
    scale(sorted) {
      const middle = roundStep(Math.sqrt(Math.max(quantile(sorted, 0.98), 4)));
      return {
        share: (count) => Math.log(count) / Math.log(middle ** 2),
        ticks: ["1", number(middle), `≥ ${number(middle ** 2)}`],
      };
    },
  },
  energy: {
    label: "Energy",
    title: "Learned energy, Wh/km",
    column: "wh_per_km",
    ramp: ["#2f6bd8", "#7659d6", "#c653a8", "#f5835a", "#ffd966"],
    scale: (sorted) => evenScale(quantile(sorted, 0.04), quantile(sorted, 0.96), number),
  },
  surprise: {
    label: "Surprise",
    title: "Learned minus physics, Wh/km",
    column: "surprise_wh_per_km",
    ramp: ["#a8e6ff", "#3f97e6", "#7f8799", "#e06a4a", "#ffe48a"],
    scale(sorted) {
      // Stops and traffic put nearly all roads above the physics. The question is which differ from the rest.
      const usual = quantile(sorted, 0.5);
      const reach = Math.max(usual - quantile(sorted, 0.03), quantile(sorted, 0.97) - usual, 10);
      return evenScale(usual - reach, usual + reach, signed);
    },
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

/** `values` has a value for each edge that was driven. */
function scaleOf({ column, ramp, scale }, edges) {
  // Per kilometre, one stop on an edge of a few metres would stretch the scale for all the rest.
  const usualM = quantile(Float64Array.from(edges.length_m).sort(), 0.5);
  const { share, ticks } = scale(
    Float64Array.from(edges[column].filter((_, row) => edges.length_m[row] >= usualM)).sort(),
  );
  return {
    ticks,
    values: new Map(edges.edge.map((edge, row) => [edge, edges[column][row]])),
    shade: (value) => Math.max(0, Math.min(SHADES - 1, Math.floor(SHADES * share(value)))),
    palette: Array.from({ length: SHADES }, (_, shade) => blend(ramp, shade / (SHADES - 1))),
  };
}

const legend = ({ title, ramp }, ticks) => [
  el("div.ticks", el("span", title), el("span.key.undriven", "not driven")),
  el("div.ramp", { style: { background: `linear-gradient(to right, ${ramp})` } }),
  el(
    "div.ticks",
    ticks.map((tick) => el("span", tick)),
  ),
];

async function drivenEdges({ conditions }, options) {
  const pages = await allPages("edges", { ...conditions, driven_only: true }, "edges", "offset", options);
  return Object.fromEntries(Object.keys(pages[0]).map((name) => [name, pages.flatMap((page) => page[name])]));
}

/** `paint(scale)` is called with each new scale, or with null for plain roads. */
export function colourRoads(paint) {
  update({ colouring: "driven" });
  fill(
    byId("layers"),
    Object.entries(COLOURINGS).map(([value, { label }]) => {
      const onchange = () => update({ colouring: value });
      return el(
        "label",
        el("input", { type: "radio", name: "colouring", value, checked: value === "driven", onchange }),
        label,
      );
    }),
  );
  const ask = (s) => (s.colouring === "plain" ? null : { map: s.session.map, conditions: conditionsOf(s) });
  keepAnswered("driven", ask, drivenEdges, { restMs: RELOAD_EVERY_MS });
  follow(
    (s) => [
      COLOURINGS[s.colouring],
      s.driven.question?.map === s.roads.question && s.driven.value,
      s.driven.error,
      s.roads.value,
    ],
    (colouring, edges, error) => {
      const scale = colouring.column && edges && edges.edge.length ? scaleOf(colouring, edges) : null;
      fill(
        byId("legend"),
        scale ? legend(colouring, scale.ticks) : (error?.message ?? (edges && "No road has been driven yet.")),
      );
      paint(scale);
    },
  );
}
