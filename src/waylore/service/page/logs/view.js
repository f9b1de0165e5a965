// The logs view: what went wrong first, by cause, and then each file.

import { button, byId, el, fill, refill } from "../dom.js";
import { chosenFiles, takeDropsIn } from "../drop.js";
import { counted, number } from "../format.js";
import { follow, state, update } from "../state.js";
import { addUploads, isOpen, sendAgain } from "./uploads.js";

const OPEN_UP_TO = 3;

const vehicle = () => byId("log-vehicle").value.trim();
/** Messages that differ only in their figures and quotations have one cause. */
const causeOf = (message) => message.replace(/'[^']*'|"[^"]*"|\d[\d.,:]*/g, "#");
const largestFirst = (groups) => [...groups.values()].sort((a, b) => b.length - a.length);

/** A long list is built when it is opened. */
function group(kind, title, text, members, item, action) {
  const list = el("ul");
  const ontoggle = () => fill(list, members.map(item));
  const details = el("details", { open: members.length <= OPEN_UP_TO, ontoggle }, el("summary", title), list);
  return el(`li.note.${kind}`, el("p", text), details, action);
}

function failures(uploads) {
  const refused = Map.groupBy(
    uploads.filter(({ error }) => error),
    ({ error }) => causeOf(error.message),
  );
  const rejections = uploads.flatMap(({ name, result }) =>
    (result?.rejections ?? []).map((each) => ({ ...each, name })),
  );
  const rejected = Map.groupBy(rejections, ({ cause }) => cause);
  const ifOther = (text, first) => text !== first && el("span.muted", text);
  return [
    largestFirst(refused).map((files) => {
      const { message } = files[0].error;
      const item = ({ name, error }) => el("li", name, ifOther(error.message, message));
      return group(
        "fault",
        `${counted(files.length, "file")} not read`,
        message,
        files,
        item,
        button(".small", "Send again", () => sendAgain(files, vehicle())),
      );
    }),
    largestFirst(rejected).map((trips) => {
      const item = ({ name, vehicle, trip, reason }) =>
        el("li", `${name}: ${vehicle}, trip ${trip}`, ifOther(reason, trips[0].reason));
      return group(
        "warning",
        `${counted(trips.length, "trip")} rejected: ${trips[0].cause}`,
        trips[0].reason,
        trips,
        item,
      );
    }),
  ];
}

const countsText = ({ learned, duplicates, rejected }) =>
  [
    `${counted(learned, "trip")} learned`,
    duplicates && `${number(duplicates)} already known`,
    rejected && `${number(rejected)} rejected`,
  ]
    .filter(Boolean)
    .join(", ");

function remarks({ time_only_km, losses, verdicts, warnings, bad_cells, unused_columns, waiting_samples }) {
  return [
    time_only_km >= 0.05 && `${number(time_only_km, 1)} km had no energy, and taught only travel times.`,
    ...losses.filter(({ km }) => km >= 0.05).map(({ km, cause }) => `${number(km, 1)} km lost: ${cause}.`),
    ...verdicts.map(({ vehicle, reason }) => `${vehicle}: ${reason}`),
    ...warnings,
    ...Object.entries(bad_cells).map(([column, count]) => `${counted(count, "unreadable cell")} in ${column}.`),
    waiting_samples > 0 && `Waiting for positions: ${counted(waiting_samples, "battery sample")}.`,
    unused_columns.length > 0 && `Columns not used: ${unused_columns.join(", ")}.`,
  ].filter(Boolean);
}

const items = new WeakMap();

function fileItem(upload) {
  const { name, result, error } = upload;
  const outcome = result ? [countsText(result), ...remarks(result)] : [error ? "Not read" : "Waiting"];
  if (!items.has(upload))
    items.set(
      upload,
      el(
        "li",
        el("strong", name),
        outcome.map((text) => el("span.muted", text)),
      ),
    );
  return items.get(upload);
}

function summary(uploads) {
  if (!uploads.length) return null;
  const open = uploads.filter(isOpen);
  if (open.length)
    return el(
      "p.note.busy",
      `Learning from ${open[0].name}… ${number(uploads.length - open.length)} of ${counted(uploads.length, "file")} done.`,
    );
  const total = (name) => uploads.reduce((sum, { result }) => sum + (result?.[name] ?? 0), 0);
  const counts = { learned: total("learned"), duplicates: total("duplicates"), rejected: total("rejected") };
  const refused = uploads.filter(({ error }) => error).length;
  return el(
    `p.note.${refused || counts.rejected ? "warning" : "safe"}`,
    `${counted(uploads.length, "file")}: ${countsText(counts)}.`,
    refused > 0 && ` ${counted(refused, "file")} not read.`,
  );
}

export function showLogs() {
  update({ uploads: [] });
  const take = (files) => {
    update({ view: "logs" });
    addUploads(files, vehicle());
  };
  takeDropsIn("logs", take);
  for (const input of [byId("log"), byId("log-folder")]) {
    input.onchange = () => {
      take(chosenFiles(input));
      input.value = "";
    };
  }
  const trouble = ({ error, result }) => (error ? 2 : Number(result?.rejected > 0));
  follow(
    (s) => [s.uploads],
    (uploads) => {
      refill(byId("learned"), summary(uploads));
      fill(byId("log-files"), uploads.toSorted((a, b) => trouble(b) - trouble(a)).map(fileItem));
      onbeforeunload = uploads.some(isOpen) ? (event) => event.preventDefault() : null;
    },
  );
  // A group that is being read stays open while other files go well.
  follow(
    (s) => [s.uploads.map(trouble).join("").replace(/0+$/, "")],
    () => fill(byId("log-failures"), failures(state.uploads)),
  );
}
