// Forms whose fields are an entry of the state, as text. The markup holds each field's default and range.

import { button, el } from "./dom.js";
import { follow, state, update } from "./state.js";

/** Stands for what a browser shows but does not hand over, such as a date without its time. */
const UNREADABLE = "?";
const PATTERNS = { "datetime-local": /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?$/, date: /^\d{4}-\d\d-\d\d$/ };
const NEEDS = { "datetime-local": "needs a date and a time", date: "needs a whole date" };

export const textOf = (input) =>
  input.type === "checkbox" ? (input.checked ? "yes" : "") : input.validity.badInput ? UNREADABLE : input.value;

export function showText(input, text) {
  if (textOf(input) === text) return;
  if (input.type === "checkbox") input.checked = Boolean(text);
  else input.value = text === UNREADABLE ? "" : text;
}

/** What is wrong with this text for a field of this `type`, `min` and `max`, or null. */
export function flawOf({ type, min, max }, text) {
  if (text === "") return type === "range" ? "needs a value" : null;
  if (type in PATTERNS) return PATTERNS[type].test(text) ? null : NEEDS[type];
  const isInRange = Number(text) >= Number(min) && Number(text) <= Number(max);
  return max && !isInRange ? `must be a number from ${min} to ${max}` : null;
}

export class Fields {
  constructor(name, form) {
    this.name = name;
    this.inputs = [...form.querySelectorAll("[name]")];
    this.defaults = Object.fromEntries(this.inputs.map((input) => [input.name, textOf(input)]));
    update({ [name]: this.defaults });
    form.onsubmit = (event) => event.preventDefault();
    for (const input of this.inputs) {
      // A date that is half filled in sends no input event.
      for (const event of ["input", "keyup", "blur"]) input.addEventListener(event, () => this.read(input));
    }
    follow(
      (s) => [s[name]],
      (texts) => {
        for (const input of this.inputs) {
          showText(input, texts[input.name]);
          input.ariaInvalid = flawOf(input, texts[input.name]) ? "true" : null;
        }
      },
    );
  }

  read(input) {
    if (textOf(input) !== state[this.name][input.name]) this.set(input.name, textOf(input));
  }

  set(field, text) {
    update({ [this.name]: { ...state[this.name], [field]: text } });
  }

  /** The filled-in fields, as JSON values. A ticked box named "avoid.toll" is an entry of the list `avoid`. */
  values(texts) {
    const value = ({ type, name }) =>
      ({ checkbox: true, number: Number(texts[name]), range: Number(texts[name]) })[type] ?? texts[name];
    const values = {};
    for (const input of this.inputs.filter(({ name }) => texts[name] !== "")) {
      const [list, entry] = input.name.split(".");
      values[list] = entry ? [...(values[list] ?? []), entry] : value(input);
    }
    return values;
  }

  /** `{message, input}` for the first field that is wrong, or null. */
  problem(texts) {
    const input = this.inputs.find((each) => flawOf(each, texts[each.name]));
    return input ? { message: `${labelOf(input)} ${flawOf(input, texts[input.name])}.`, input } : null;
  }

  /** A message of the service, with the labels of the fields in the place of their names. */
  reworded(message) {
    return message.replace(/\b[a-z]+(_[a-z]+)+\b/g, (name) => {
      const input = this.inputs.find((each) => each.name === name);
      return input ? `“${labelOf(input)}”` : name;
    });
  }
}

const labelOf = (input) => input.labels[0].firstChild.textContent.split(",")[0].trim();

export function problemNote({ message, input }) {
  const show = () => {
    input.closest("details")?.setAttribute("open", "");
    input.focus();
  };
  return el("div.note.fault", el("p", message), input && button(".small", "Show the field", show));
}
