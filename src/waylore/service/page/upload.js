// Logs that are dropped on the page or chosen from disk.

import { call } from "./api.js";
import { byId, counted, el } from "./dom.js";

const REJECTIONS_SHOWN = 20;

async function learn(file) {
  const note = el("div.note", `Learning from ${file.name}…`);
  byId("learned").prepend(note);
  try {
    const result = await call("trips", { body: file, type: "application/octet-stream" });
    const counts = `${counted(result.learned, "trip")} learned, ${result.duplicates} already known, ${result.rejected} rejected`;
    const reasons = result.rejections.slice(0, REJECTIONS_SHOWN).map(({ vehicle, trip, reason }) => `${vehicle}, trip ${trip}: ${reason}`);
    note.replaceChildren(`${file.name}: ${counts}.`);
    if (reasons.length) note.append(el("details", el("summary", "Why"), ...reasons.map((line) => el("p.muted", line))));
    note.classList.toggle("warning", result.rejected > 0);
  } catch (error) {
    note.replaceChildren(`${file.name}: ${error.message}`);
    note.classList.add("fault");
  }
}

export function acceptLogs(onLearned) {
  async function learnAll(files) {
    byId("learned").replaceChildren();
    for (const file of files) await learn(file);
    onLearned();
  }
  const input = byId("log");
  input.onchange = () => {
    learnAll([...input.files]);
    input.value = "";
  };
  const show = (isOver) => document.body.classList.toggle("dragging", isOver);
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    show(true);
  };
  document.ondragleave = (event) => show(event.relatedTarget !== null && event.dataTransfer.types.includes("Files"));
  document.ondrop = (event) => {
    show(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    learnAll([...event.dataTransfer.files]);
  };
}
