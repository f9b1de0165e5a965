// Height and charge by distance, as a chart that follows the pointer.

import { byId, km, kwh, number, roundStep } from "./dom.js";

const MARGIN = { left: 42, right: 54, top: 12, bottom: 22 };

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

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

export class ProfileChart {
  /** `onPoint` hears the [lat, lon] under the pointer, or null. */
  constructor(onPoint) {
    this.svg = byId("chart");
    new ResizeObserver(() => this.draw()).observe(this.svg);
    this.svg.onpointermove = (event) => onPoint(this.point(event.offsetX));
    this.svg.onpointerleave = () => onPoint(this.point(null));
  }

  show(route, reservePercent, hasHeights) {
    Object.assign(this, { route: route?.length_m > 0 ? route : null, reservePercent, hasHeights });
    byId("profile").hidden = !this.route;
    document.querySelector(".key.height").hidden = !hasHeights;
    this.draw();
  }

  draw() {
    const { svg, route } = this;
    svg.replaceChildren();
    if (!route) return;
    const { distance_m, elevation_m, soc_percent, soc_low_percent, soc_high_percent } = route.profile;
    const [left, right] = [MARGIN.left, svg.clientWidth - MARGIN.right];
    const [top, bottom] = [MARGIN.top, svg.clientHeight - MARGIN.bottom];
    const x = (metres) => left + (metres / distance_m.at(-1)) * (right - left);
    this.pixels = distance_m.map(x);
    const points = (values, y) => values.map((value, i) => `${this.pixels[i].toFixed(1)},${y.at(value).toFixed(1)}`);

    // A reserve far below would flatten the line, and with it the band.
    const range = [...soc_low_percent, ...soc_high_percent];
    const isNear = soc_low_percent.some((percent) => percent < this.reservePercent + 10);
    const charge = axis(isNear ? [...range, this.reservePercent] : range, 3, bottom, top);
    document.querySelector(".key.reserve").hidden = !isNear;
    for (const tick of charge.ticks) {
      add(svg, "line", { class: "grid", x1: left, x2: right, y1: charge.at(tick), y2: charge.at(tick) });
      add(svg, "text", { x: left - 8, y: charge.at(tick) + 4, "text-anchor": "end" }, `${number(tick)}%`);
    }
    const stepM = roundStep((90 * distance_m.at(-1)) / Math.max(right - left, 90));
    for (let metres = 0; metres <= distance_m.at(-1); metres += stepM) {
      const label = metres && stepM < 100 ? `${number(metres)} m` : `${metres / 1000} km`;
      add(svg, "text", { x: x(metres), y: bottom + 16, "text-anchor": "middle" }, label);
    }
    if (this.hasHeights) {
      const height = axis(elevation_m, 20, bottom, top);
      add(svg, "polygon", { class: "ground", points: [`${left},${bottom}`, ...points(elevation_m, height), `${right},${bottom}`].join(" ") });
      for (const tick of height.ticks) add(svg, "text", { x: right + 8, y: height.at(tick) + 4 }, `${number(tick)} m`);
    }
    add(svg, "polygon", { class: "band", points: [...points(soc_high_percent, charge), ...points(soc_low_percent, charge).reverse()].join(" ") });
    if (isNear) {
      const y = charge.at(this.reservePercent);
      add(svg, "line", { class: "reserve", x1: left, x2: right, y1: y, y2: y });
    }
    add(svg, "polyline", { class: "charge", points: points(soc_percent, charge).join(" ") });
    for (const stop of route.stops) {
      const [y1, y2] = [stop.arrival_soc_percent, stop.departure_soc_percent].map(charge.at);
      add(svg, "line", { class: "stop", x1: x(stop.distance_m), x2: x(stop.distance_m), y1, y2 });
    }
    this.cursor = add(svg, "line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  }

  /** Move the cursor to this pixel, and give the place there. */
  point(pixel) {
    if (!this.route) return null;
    this.cursor.setAttribute("visibility", pixel === null ? "hidden" : "visible");
    byId("readout").textContent = "";
    if (pixel === null) return null;
    const { pixels, route: { profile, geometry } } = this;
    const at = Math.min(Math.max(pixel, pixels[0]), pixels.at(-1));
    const next = Math.max(pixels.findIndex((other) => other >= at), 1);
    const share = (at - pixels[next - 1]) / (pixels[next] - pixels[next - 1] || 1);
    const between = (before, after) => before + share * (after - before);
    const value = (name) => between(profile[name][next - 1], profile[name][next]);
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, at);
    const height = this.hasHeights ? ` · ${number(value("elevation_m"))} m` : "";
    byId("readout").textContent = `${km(value("distance_m"))}${height} · ${kwh(value("energy_wh"))} kWh · ${number(value("soc_percent"), 1)}%`;
    return [1, 0].map((i) => between(geometry.coordinates[next - 1][i], geometry.coordinates[next][i]));
  }
}
