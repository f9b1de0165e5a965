// Files and folders that are dropped anywhere on the page.

import { state } from "./state.js";

const takers = {};

/** `take(files, target)` gets what is dropped in this view. The logs view takes it in a view that has no taker. */
export const takeDropsIn = (view, take) => (takers[view] = take);

/** `{name, file}` for each file, with its path in its folder as the name. Hidden files are left out. */
export const chosenFiles = (input) =>
  [...input.files]
    .map((file) => ({ name: file.webkitRelativePath || file.name, file }))
    .filter(({ name }) => !/\/\./.test(name));

async function filesUnder(entry) {
  if (entry.isFile)
    return [{ name: entry.fullPath.slice(1), file: await new Promise((...ends) => entry.file(...ends)) }];
  const [reader, found] = [entry.createReader(), []];
  // A folder is handed over a hundred entries at a time.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const each of batch) if (!each.name.startsWith(".")) found.push(...(await filesUnder(each)));
  }
  return found.sort((a, b) => a.name.localeCompare(b.name));
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const highlight = (isOver) => document.body.classList.toggle("dragging", isOver);

document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  highlight(true);
};
document.ondragleave = (event) => highlight(event.relatedTarget !== null && hasFiles(event));
document.ondrop = async (event) => {
  highlight(false);
  if (!hasFiles(event)) return;
  event.preventDefault();
  const reading = [...event.dataTransfer.items]
    .filter(({ kind }) => kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : [{ name: file.name, file }];
    });
  (takers[state.view] ?? takers.logs)((await Promise.all(reading)).flat(), event.target);
};
