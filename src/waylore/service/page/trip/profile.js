// Height and charge by distance, as a chart that follows the pointer and the arrow keys.

import { byId, fill, svg } from "../dom.js";
import { distance, kwh, number, roundStep } from "../format.js";
import { dock } from "../shell.js";
import { follow, state, update } from "../state.js";
import { tripFields } from "./trip.js";

const MARGIN = { left: 42, right: 54, top: 10, bottom: 22 };
const KEY_STEPS = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 };

/** Round ticks that span the values and at least `leastSpan`, and the pixel of a value. */
function axis(values, leastSpan, fromPixel, toPixel) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b), least + leastSpan);
  const step = roundStep((most - least) / 4);
  const [first, last] = [Math.floor(least / step + 0.05), Math.ceil(most / step - 0.05)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step),
    at: (value) => fromPixel + ((value / step - first) / (last - first)) * (toPixel - fromPixel),
  };
}

function shapes(route, reservePercent, hasHeights, { clientWidth, clientHeight }) {
  const { distance_m, elevation_m, soc_percent, soc_low_percent, soc_high_percent } = route.profile;
  const [left, right, top, bottom] = [
    MARGIN.left,
    clientWidth - MARGIN.right,
    MARGIN.top,
    clientHeight - MARGIN.bottom,
  ];
  const x = (metres) => left + (metres / distance_m.at(-1)) * (right - left);
  const points = (values, y) => values.map((value, i) => `${x(distance_m[i]).toFixed(1)},${y.at(value).toFixed(1)}`);
  const level = (kind, y) => svg(`line.${kind}`, { x1: left, x2: right, y1: y, y2: y });
  const label = (text, atX, y, anchor) => svg("text", { x: atX, y, "text-anchor": anchor }, text);

  // A reserve far below would flatten the line, and with it the band.
  const isNear = soc_low_percent.some((percent) => percent < reservePercent + 10);
  byId("reserve-key").hidden = !isNear;
  byId("height-key").hidden = !hasHeights;
  const charge = axis([...soc_low_percent, ...soc_high_percent, ...(isNear ? [reservePercent] : [])], 3, bottom, top);
  const height = axis(elevation_m, 20, bottom, top);
  const stepM = roundStep((90 * distance_m.at(-1)) / Math.max(right - left, 90));
  const marks = Array.from({ length: Math.floor(distance_m.at(-1) / stepM) + 1 }, (_, i) => i * stepM);
  return [
    charge.ticks.map((tick) => [
      level("grid", charge.at(tick)),
      label(`${number(tick)}%`, left - 8, charge.at(tick) + 4, "end"),
    ]),
    marks.map((metres) =>
      label(metres && stepM < 100 ? `${number(metres)} m` : `${metres / 1000} km`, x(metres), bottom + 16, "middle"),
    ),
    hasHeights && [
      svg("polygon.ground", {
        points: [`${left},${bottom}`, ...points(elevation_m, height), `${right},${bottom}`].join(" "),
      }),
      height.ticks.map((tick) => label(`${number(tick)} m`, right + 8, height.at(tick) + 4, "start")),
    ],
    svg("polygon.band", {
      points: [...points(soc_high_percent, charge), ...points(soc_low_percent, charge).reverse()].join(" "),
    }),
    isNear && level("reserve", charge.at(reservePercent)),
    svg("polyline.charge", { points: points(soc_percent, charge).join(" ") }),
    route.stops.map(({ distance_m: atM, arrival_soc_percent: from, departure_soc_percent: to }) =>
      svg("line.stop", { x1: x(atM), x2: x(atM), y1: charge.at(from), y2: charge.at(to) }),
    ),
  ];
}

/** The text and the place at this share of the way. */
function readingAt({ profile, geometry }, share, hasHeights) {
  const along = profile.distance_m;
  const atM = share * along.at(-1);
  const next =
    share < 1
      ? Math.max(
          along.findIndex((metres) => metres >= atM),
          1,
        )
      : along.length - 1;
  const part = share < 1 ? (atM - along[next - 1]) / (along[next] - along[next - 1] || 1) : 1;
  const between = (before, after) => before + part * (after - before);
  const value = (name) => between(profile[name][next - 1], profile[name][next]);
  const facts = [
    distance(atM),
    hasHeights && `${number(value("elevation_m"))} m high`,
    `${kwh(value("energy_wh"))} kWh`,
    `${number(value("soc_percent"), 1)}%`,
  ];
  return [
    facts.filter(Boolean).join(" · "),
    [1, 0].map((i) => between(geometry.coordinates[next - 1][i], geometry.coordinates[next][i])),
  ];
}

export function showProfile() {
  const [section, chart, cursor] = [byId("profile"), byId("chart"), svg("line.cursor")];
  const hasHeights = () => Boolean(state.status.value?.has_heights);
  const widthPixels = () => chart.clientWidth - MARGIN.left - MARGIN.right;
  let share = 0;

  // A redraw of the same route, as after a resize, keeps the place that is pointed at.
  let pointed = { route: null, to: null };

  function point(to) {
    pointed = { route: state.plan.value, to };
    share = Math.min(Math.max(to, 0), 1);
    const [text, marked] =
      to === null || section.hidden ? ["", null] : readingAt(state.plan.value, share, hasHeights());
    const x = MARGIN.left + share * widthPixels();
    const ends = { x1: x, x2: x, y1: MARGIN.top, y2: marked ? chart.clientHeight - MARGIN.bottom : MARGIN.top };
    Object.entries(ends).forEach((pair) => cursor.setAttribute(...pair));
    Object.assign(chart, { ariaValueNow: `${Math.round(100 * share)}`, ariaValueText: text || null });
    byId("readout").textContent = text;
    update({ marked });
  }

  function draw() {
    const { value: route, question } = state.plan;
    section.hidden = state.view !== "trip" || !(route?.length_m > 0);
    point(route === pointed.route ? pointed.to : null);
    const reservePercent = question?.reserve_percent ?? Number(tripFields.defaults.reserve_percent);
    fill(chart, !section.hidden && shapes(route, reservePercent, hasHeights(), chart), cursor);
  }

  chart.onpointerdown = chart.onpointermove = ({ clientX }) =>
    point((clientX - chart.getBoundingClientRect().left - MARGIN.left) / widthPixels());
  chart.onpointerleave = ({ pointerType }) => pointerType === "mouse" && point(null);
  chart.onblur = () => point(null);
  chart.onkeydown = (event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    point(share + KEY_STEPS[event.key]);
  };
  new ResizeObserver(draw).observe(chart);
  follow((s) => [s.view, s.plan.value, s.status.value?.has_heights], draw);
  dock(section, byId("result"));
}
