// Writing figures. Whatever a driver relies on is rounded to the safe side.

const formats = [];

export function number(value, decimals = 0) {
  formats[decimals] ??= new Intl.NumberFormat("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: "negative",
  });
  return formats[decimals].format(value).replace("-", "−");
}

export const signed = (value) => (value >= 0.5 ? "+" : "") + number(value);
export const kwh = (wh) => number(wh / 1000, Math.abs(wh) < 10_000 ? 2 : 1);
export const distance = (metres) =>
  metres < 995 ? `${number(metres < 50 ? metres : 10 * Math.round(metres / 10))} m` : `${number(metres / 1000, 1)} km`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const charge = (percent) => `${Math.floor(percent + 1e-9)}%`;
export const chance = (share) => (share > 0.999 ? "Over 99.9%" : `${number(Math.floor(1000 * share + 1e-6) / 10, 1)}%`);
export const coordinates = ({ lat, lon }) => `${lat.toFixed(5)}, ${lon.toFixed(5)}`;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${number(seconds / 60, minutes < 10 ? 1 : 0)}\u00a0min`;
}

export const wholeMinutes = (seconds) => `${Math.max(Math.round(seconds / 60), 1)}\u00a0min`;

// The service writes times on the store's clock, which the browser's own zone must not change.
export const clock = (iso) => iso.slice(11, 16);
export const day = (iso) =>
  new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const moment = (iso) => `${day(iso)}, ${clock(iso)}`;

const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
export const compass = (bearingDeg) => COMPASS[Math.round(bearingDeg / 45 + 8) % 8];

/** The least of 1, 2 or 5 times a power of ten that is at least `size`. */
export function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= size);
}
