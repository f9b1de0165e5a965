// Building elements. Strings only ever become text nodes, so no name can be markup.

export const byId = (id) => document.getElementById(id);

const isShown = (child) => child !== false && child !== null && child !== undefined && child !== "";

function build(element, classes, parts) {
  element.classList.add(...classes);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    // The content policy forbids the attribute, but not the properties.
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (isShown(value)) element.setAttribute(name, value);
  }
  return fill(element, ...parts);
}

/** `el("p.muted", {title}, "text", child)`. The attributes are optional. */
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** Replace the children. Lists are flattened, and what is false, null or empty is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

/** As `fill`, but the old children stay if they read the same, so that they keep the focus and are not announced again. */
export function refill(element, ...children) {
  const fresh = fill(element.cloneNode(), ...children);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
}

export const button = (selector, text, onclick, attributes = {}) =>
  el(`button${selector}`, { type: "button", onclick, ...attributes }, text);

const icon = (name) => svg("svg.icon", { "aria-hidden": "true" }, svg("use", { href: `#${name}-icon` }));

export const iconButton = (name, label, onclick) =>
  button(".bare", icon(name), onclick, { "aria-label": label, title: label });

/** The first cell of each row is its heading. */
export function table(header, rows) {
  const row = ([first, ...cells]) =>
    el(
      "tr",
      el("th", { scope: "row" }, first),
      cells.map((cell) => el("td", cell)),
    );
  const top = header.map((cell) => (cell ? el("th", { scope: "col" }, cell) : el("td")));
  return el("table", el("thead", el("tr", top)), el("tbody", rows.map(row)));
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
