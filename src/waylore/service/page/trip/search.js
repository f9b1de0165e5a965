// A stop's field: it suggests streets, and takes one by itself only if no other could be meant.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { compass, distance } from "../format.js";
import { map, placeOf } from "../map/map.js";
import { state, update } from "../state.js";
import { changeStop, putPlace } from "./trip.js";

const PAUSE_MS = 120;
const COORDINATES = /^\(?([-+]?\d+\.\d+)°?\s*[,;\s]\s*([-+]?\d+\.\d+)°?\)?$/;

function whereabouts({ lat, lon, crossing }, centre) {
  const bearingDeg =
    (Math.atan2((lon - centre.lng) * Math.cos((lat * Math.PI) / 180), lat - centre.lat) * 180) / Math.PI;
  return [crossing && `by ${crossing}`, `${distance(centre.distanceTo([lat, lon]))} ${compass(bearingDeg)}`]
    .filter(Boolean)
    .join(" · ");
}

const bestOf = (places) => places.filter(({ match }) => match === places[0].match);

/** `{place}` if the text means one place, and otherwise `{problem}`. */
function reading(text, places) {
  const best = bestOf(places);
  if (!best.length) return { problem: `No street is called “${text}”. Type a street, two joined by &, or “lat, lon”.` };
  if (best[0].match === "similar") return { problem: `No street is called “${text}”. Did you mean ${best[0].name}?` };
  if (best[0].match === "start") return { problem: `“${text}” is only part of a name. Choose from the list.` };
  return best.length === 1
    ? { place: best[0] }
    : { problem: `“${text}” is in several places. Choose one from the list or the map.` };
}

export class PlaceField {
  constructor(id) {
    this.id = id;
    this.list = el("ul.suggestions", {
      id: `places-${id}`,
      role: "listbox",
      "aria-label": "Places",
      onmousedown: (event) => event.preventDefault(),
    });
    this.input = el("input", {
      role: "combobox",
      "aria-autocomplete": "list",
      "aria-controls": this.list.id,
      autocomplete: "off",
      spellcheck: "false",
      enterkeyhint: "search",
      maxlength: 200,
      oninput: () => this.type(),
      onkeydown: (event) => this.press(event),
      onfocus: () => (this.stop.problem ? this.settle() : this.input.select()),
      onblur: () => (this.stop?.isTyping ? this.settle() : this.suggest([])),
    });
    this.element = el("div.place", this.input, this.list);
    this.suggest([]);
  }

  get stop() {
    return state.stops.find(({ id }) => id === this.id);
  }

  type() {
    const text = this.input.value;
    changeStop(this, { text, lat: null, lon: null, isTyping: true, problem: null });
    this.activate(-1);
    clearTimeout(this.timer);
    const suggest = (places) => this.stop?.isTyping && this.stop.text === text && this.suggest(places);
    if (text.trim().length < 2 || COORDINATES.test(text.trim())) this.suggest([]);
    else this.timer = setTimeout(() => this.search(text).then(suggest, () => suggest([])), PAUSE_MS);
  }

  async search(text) {
    return (await call("streets", { json: { text, near: placeOf(map.getCenter().wrap()) } })).places;
  }

  /** Make a place of what has been typed, or say why not. */
  async settle() {
    clearTimeout(this.timer);
    const typed = this.stop.text;
    const text = typed.trim();
    const [, lat, lon] = text.match(COORDINATES) ?? [];
    if (Math.abs(lat) <= 90 && Math.abs(lon) <= 180) return this.choose({ lat: Number(lat), lon: Number(lon) });
    if (!text) return this.choose({ lat: null, lon: null });
    const places = await this.search(text).catch((error) => error);
    if (this.stop?.text !== typed || this.stop.lat !== null) return;
    const { place, problem } =
      places instanceof Error ? { problem: `${places.message} Press Enter to search again.` } : reading(text, places);
    if (place) return this.choose(place);
    changeStop(this, { isTyping: false, problem });
    this.suggest(places instanceof Error ? [] : bestOf(places));
    update({ choices: { stop: this.id, places: this.places } });
  }

  choose(place) {
    this.suggest([]);
    putPlace(this, place);
  }

  suggest(places) {
    this.places = places;
    const centre = map.getCenter();
    fill(
      this.list,
      places.map((place, i) => {
        const attributes = { id: `${this.list.id}-${i}`, role: "option", onclick: () => this.choose(place) };
        return el(
          "li",
          attributes,
          el("span.pin.choice", { "aria-hidden": "true" }, `${i + 1}`),
          el("strong", place.name),
          el("span.muted", whereabouts(place, centre)),
        );
      }),
    );
    this.open(places.length > 0 && document.activeElement === this.input);
  }

  open(isOpen) {
    this.list.hidden = !isOpen;
    this.input.ariaExpanded = `${isOpen}`;
    this.activate(-1);
  }

  activate(index) {
    this.active = index;
    [...this.list.children].forEach((option, i) => (option.ariaSelected = `${i === index}`));
    const option = this.list.children[index];
    if (option) this.input.setAttribute("aria-activedescendant", option.id);
    else this.input.removeAttribute("aria-activedescendant");
    option?.scrollIntoView({ block: "nearest" });
  }

  press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && this.places.length) {
      const from = this.active < 0 && step < 0 ? 0 : this.active;
      this.open(true);
      this.activate((from + step + this.places.length) % this.places.length);
    } else if (event.key === "Enter") {
      if (this.active >= 0) this.choose(this.places[this.active]);
      else if (this.stop.lat === null) this.settle();
    } else if (event.key === "Escape") this.open(false);
    else return;
    event.preventDefault();
  }
}
