// Building elements, and writing figures. Strings only ever become text nodes, so no name can be markup.

export const byId = (id) => document.getElementById(id);

/** `el("p.muted", "text", child)`. Children that are false or null are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

export function table(header, rows) {
  const row = ([first, ...cells]) => el("tr", el("th", first), ...cells.map((cell) => el("td", cell)));
  return el("table", el("thead", el("tr", ...header.map((cell) => el("th", cell)))), el("tbody", ...rows.map(row)));
}

export function number(value, decimals = 0) {
  const options = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" };
  return value.toLocaleString("en", options).replace("-", "−");
}

export const signed = (value) => (value >= 0.5 ? "+" : "") + number(value);
export const kwh = (wh) => number(wh / 1000, Math.abs(wh) < 10_000 ? 2 : 1);
export const km = (metres) => `${number(metres / 1000, 1)} km`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${number(seconds / 60, minutes < 10 ? 1 : 0)} min`;
}

/** The value that `share` of the sorted values lie below. */
export const quantile = (sorted, share) => sorted[Math.round(share * (sorted.length - 1))];

/** The least of 1, 2 or 5 times a power of ten that is at least `size`. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= size);
}
