// The report's three answers: how good the predictions were, how the vehicles differ, and what could be electric.

import { keepAnswered } from "../answers.js";
import { call } from "../api.js";
import { failed } from "../dialogs.js";
import { byId, download, el, fill, refill, table } from "../dom.js";
import { Fields, problemNote } from "../fields.js";
import { counted, day, number, signed } from "../format.js";
import { follow, state } from "../state.js";

const TIMEOUT_S = 200;
const RELOAD_EVERY_MS = 5000;
const SURE = 0.95;

const percent = (share) => (share === null ? "–" : `${number(100 * share)}%`);
const monthName = (month) =>
  new Date(month).toLocaleDateString("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

/** A bar from `from` to `to`, as shares of its track, beside its text. */
function bar(text, from, to, kind = "") {
  const style = { left: `${100 * Math.max(from, 0)}%`, width: `${100 * (Math.min(to, 1) - Math.max(from, 0))}%` };
  return el("span.gauge", el(`span.track${kind}`, el("span", { style })), el("span", text));
}

function accuracy({ months }) {
  const scored = months.filter(({ energy_error }) => energy_error !== null);
  if (!months.length) return el("p.muted", "No trips are stored yet. Give the Logs view some.");
  const [last, most] = [scored.at(-1), Math.max(0.2, ...scored.map(({ energy_error }) => energy_error))];
  const row = (month) => [
    monthName(month.month),
    number(month.trips),
    month.energy_error === null ? "–" : bar(percent(month.energy_error), 0, month.energy_error / most),
    percent(month.energy_coverage),
    percent(month.time_error),
  ];
  return [
    el(
      "p.answer",
      last
        ? `In ${monthName(last.month)}, energy was off by ${percent(last.energy_error)}.`
        : "No trip has measured its energy.",
    ),
    el(
      "p.muted",
      "Each trip is scored as it was predicted before it was learned. About 90% should lie inside their interval.",
    ),
    table(["Month", "Trips", "Energy error", "Inside", "Time error"], months.toReversed().map(row)),
  ];
}

function vehicles(report) {
  const all = report.vehicles.filter(({ trips }) => trips > 0);
  if (!all.length) return el("p.muted", "No vehicle has a stored trip yet.");
  const thirsty = all.filter(({ probability_more }) => probability_more >= SURE);
  const reach = Math.max(10, ...all.flatMap((each) => [-each.excess_low_percent, each.excess_high_percent]));
  const at = (value) => 0.5 + value / (2 * reach);
  const excess = (each) =>
    bar(
      `${signed(each.excess_percent)}%`,
      at(each.excess_low_percent),
      at(each.excess_high_percent),
      `.centred${thirsty.includes(each) ? ".high" : ""}`,
    );
  const row = (each) => [
    [each.id, el("span.muted", ` · ${each.type}`), each.warning && el("p.warning", each.warning)],
    number(each.trips),
    each.wh_per_km === null ? "–" : number(each.wh_per_km),
    each.excess_percent === null ? "–" : excess(each),
    percent(each.probability_more),
    each.wear_percent === null
      ? `${number(each.battery_kwh, 1)} kWh`
      : `${number(each.usable_kwh, 1)} of ${number(each.battery_kwh, 1)} kWh`,
    each.wear_percent === null ? "not measured" : `${number(each.wear_percent)}%`,
  ];
  const named = thirsty.length > 3 ? counted(thirsty.length, "vehicle") : thirsty.map(({ id }) => id).join(", ");
  return [
    el(
      "p.answer",
      thirsty.length
        ? `${named} ${thirsty.length > 1 ? "use more than their" : "uses more than its"} like.`
        : "No vehicle surely uses more than its like.",
    ),
    el(
      "p.muted",
      `On the same roads, with the same load and weather. A bar is a 90% interval, and “surely” is ${percent(SURE)}.`,
    ),
    table(
      ["Vehicle", "Trips", "Wh/km", "Against its like", "Chance of more", "Battery", "Wear"],
      all.toSorted((a, b) => (b.excess_percent ?? -Infinity) - (a.excess_percent ?? -Infinity)).map(row),
    ),
  ];
}

function electrification({ electrification: found }) {
  if (!found)
    return el("p.muted", "This needs logs of the vehicles to be replaced, with positions and times but no energy.");
  const row = (each) => [
    each.id,
    number(each.days),
    bar(percent(each.share_fitting), 0, each.share_fitting),
    `${number(each.longest_day_km)} km`,
    `${number(Math.ceil(each.battery_needed_kwh))} kWh`,
  ];
  const weather = found.temperature_c === null ? "" : `, at ${number(found.temperature_c)} °C`;
  return [
    el("p.answer", `${percent(found.share_fitting)} of ${counted(found.vehicle_days, "vehicle-day")} fit one charge.`),
    el(
      "p.muted",
      `For a ${found.type} with ${number(found.battery_kwh)} kWh${weather}. A battery of ${number(Math.ceil(found.battery_needed_kwh))} kWh would do for 95% of the days.`,
    ),
    table(["Vehicle", "Days", "Fit one charge", "Longest", "Needs"], found.vehicles.map(row)),
  ];
}

export function showReport() {
  const fields = new Fields("whatIf", byId("report-fields"));
  const path = (query) => `report?${new URLSearchParams(query)}`;
  const ask = (s) => (s.view === "fleet" && !fields.problem(s.whatIf) ? fields.values(s.whatIf) : null);
  keepAnswered("report", ask, (query, options) => call(path(query), { ...options, timeoutS: TIMEOUT_S }), {
    restMs: RELOAD_EVERY_MS,
  });
  follow(
    (s) => [s.report.value],
    (report) => {
      for (const [id, answer] of Object.entries({ accuracy, vehicles, electrification }))
        fill(byId(`report-${id}`), report && answer(report));
      const span =
        report?.trips &&
        `${counted(report.trips, "trip")} and ${number(report.distance_km)} km, from ${day(report.first_trip)} to ${day(report.last_trip)}`;
      byId("report-span").textContent = span || "";
      byId("save-report").disabled = !report;
    },
  );
  follow(
    (s) => [s.report, s.whatIf],
    ({ error, isCurrent }, texts) => {
      const problem = fields.problem(texts);
      const note = error
        ? el("p.note.fault", error.message)
        : !isCurrent && el("p.note.busy", "Going through the trips…");
      refill(byId("report-state"), problem ? problemNote(problem) : note);
    },
  );
  byId("save-report").onclick = () =>
    call(path({ ...state.report.question, format: "html" }), { read: "blob", timeoutS: TIMEOUT_S }).then(
      (blob) => download("fleet-report.html", blob),
      failed("No report was made"),
    );
}
