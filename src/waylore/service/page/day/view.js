// The day view: jobs and shifts in, rounds out.

import { failed } from "../dialogs.js";
import { button, byId, el, fill, refill } from "../dom.js";
import { chosenFiles, takeDropsIn } from "../drop.js";
import { problemNote } from "../fields.js";
import { chance, charge, clock, counted, day, distance, duration, kwh } from "../format.js";
import { saveGpx, shareLink } from "../handover.js";
import { reveal } from "../map/map.js";
import { halts, printIn, sheet } from "../sheet.js";
import { follow, state, update } from "../state.js";
import { TABLES, asTrip, canPlan, dayFields, doubtOf, planDay, roundColour, setTable } from "./day.js";
import { drawDay } from "./layer.js";
import { showTimeline } from "./timeline.js";

const namesOf = (round) => ["Depot", ...round.jobs, "Depot"];

/** A file goes by its name, then by the box that it fell on, and then to a table that is missing. */
async function takeTables(files, target) {
  const byName = ({ name }) => TABLES.find((kind) => name.split("/").at(-1).toLowerCase().includes(kind.slice(0, -1)));
  const box = target.closest?.("[data-table]")?.dataset.table;
  const free = TABLES.filter((kind) => !files.some((each) => byName(each) === kind)).sort(
    (a, b) => Boolean(state.tables[a]) - Boolean(state.tables[b]),
  );
  for (const each of files) {
    const kind = (files.length === 1 && box) || byName(each) || free.shift();
    if (kind) await setTable(kind, each).catch(failed(`${each.name} cannot be read`));
  }
  planDay();
}

function verdict(s) {
  const { value: plan, error, isCurrent } = s.dayPlan;
  const problem = dayFields.problem(s.day);
  if (problem) return problemNote(problem);
  if (error) return el("p.note.fault", dayFields.reworded(error.message), error.isPassing && " Trying again…");
  if (!isCurrent) return el("p.note.busy", "Planning the day. This takes some seconds…");
  if (!plan)
    return el(
      "p.note",
      `Drop the ${TABLES.filter((kind) => !s.tables[kind]).join(" and the ") || "tables"} here, as CSV or Excel.`,
    );
  if (doubtOf(s)) return el("div.note.warning", el("p", doubtOf(s)), button(".small", "Plan again", planDay));
  const { rounds, unassigned } = plan;
  const total = (figure) => rounds.reduce((sum, round) => sum + figure(round), 0);
  const [served, charges] = [total(({ jobs }) => jobs.length), total(({ stops }) => stops.length)];
  const least = chance(Math.min(...rounds.map((round) => round.reserve_probability))).toLowerCase();
  return el(
    `div.note.${unassigned.length ? "warning" : "safe"}`,
    el(
      "p",
      el("strong", `${served} of ${counted(served + unassigned.length, "job")}`),
      ` in ${counted(rounds.length, "round")}`,
      rounds.length > 0 && `, on ${day(rounds[0].departure)}`,
    ),
    rounds.length > 0 && [
      el(
        "p.plainly",
        `Each is ${least.replace(/^\d/, "at least $&")} sure to keep the reserve${charges ? `, with ${counted(charges, "charging stop")} in all` : ""}.`,
      ),
      el(
        "p.plainly",
        `${distance(total((round) => round.length_m))} · ${duration(total((round) => round.duration_s))} · ${kwh(total((round) => round.energy_wh))} kWh`,
      ),
    ],
  );
}

function roundItem(round, index) {
  const last = round.legs.at(-1);
  const facts = [
    counted(round.jobs.length, "job"),
    distance(round.length_m),
    `back with ${charge(last.arrival_soc_percent)}`,
    round.stops.length > 0 && counted(round.stops.length, "charge"),
  ];
  const head = [
    el("strong", round.vehicle),
    el("span", `${clock(round.departure)} – ${clock(last.arrival)}`),
    el("span.muted", facts.filter(Boolean).join(" · ")),
  ];
  const choose = () => update({ round: state.round === index ? null : index });
  return el("li", { style: { "--round": roundColour(index) } }, button(".plain", head, choose), el("div.round-body"));
}

const roundBody = (round) => [
  el(
    "div.buttons",
    button(".small", "Link", () => shareLink(asTrip(round))),
    button(".small", "GPX", () => saveGpx(round.vehicle, round, round.jobs)),
    button(".small", "Print", () => print()),
    button(".small", "Open as a trip", () => update({ ...asTrip(round), view: "trip" })),
  ),
  halts(round, namesOf(round)),
];

function leftOut(jobs) {
  const item = (job) =>
    el(
      "li",
      button(".plain", [el("strong", job.id), el("span.muted", job.reason)], () => reveal([[job.lat, job.lon]], true)),
    );
  return jobs.length > 0 && [el("h2", `Left out: ${counted(jobs.length, "job")}`), el("ul.rows", jobs.map(item))];
}

export function showDay() {
  takeDropsIn("day", takeTables);
  for (const kind of TABLES) {
    byId(kind).onchange = ({ target }) => {
      takeTables(chosenFiles(target), target);
      target.value = "";
    };
    follow(
      (s) => [s.tables[kind]],
      (chosen) => {
        byId(`${kind}-name`).textContent = chosen?.name ?? "Drop or choose a file";
        byId(kind).parentElement.classList.toggle("filled", Boolean(chosen));
      },
    );
  }
  byId("plan-day").onclick = planDay;
  byId("clear-day").onclick = () => update({ tables: {}, dayAsked: null, round: null });
  byId("print-day").onclick = () => {
    update({ round: null });
    print();
  };
  follow(
    (s) => [s.tables, s.day, s.dayPlan, s.session, s.outage],
    () => {
      refill(byId("day-verdict"), verdict(state));
      byId("plan-day").disabled = !canPlan(state);
      byId("print-day").hidden = !state.dayPlan.value;
    },
  );
  follow(
    (s) => [s.dayPlan.value],
    (plan) => {
      fill(byId("rounds"), plan?.rounds.map(roundItem));
      fill(byId("left-out"), plan && leftOut(plan.unassigned));
      byId("day-help").hidden = Boolean(plan);
      byId("day-fields").elements.temperature_c.placeholder = plan?.rounds.length
        ? `${Math.round(plan.rounds[0].assumed.temperature_c)} (assumed)`
        : "estimated";
    },
  );
  follow(
    (s) => [s.dayPlan.value, s.round],
    (plan, chosen) => {
      [...byId("rounds").children].forEach((item, index) => {
        item.firstChild.ariaExpanded = `${index === chosen}`;
        fill(item.lastChild, index === chosen && roundBody(plan.rounds[index]));
      });
    },
  );
  follow(
    (s) => [s.round],
    (chosen) => byId("rounds").children[chosen]?.scrollIntoView({ block: "nearest" }),
  );
  printIn("day", (s) =>
    s.dayPlan.value?.rounds.map(
      (round, i) => (s.round ?? i) === i && sheet(round.vehicle, round, namesOf(round), doubtOf(s)),
    ),
  );
  showTimeline();
  drawDay();
}
