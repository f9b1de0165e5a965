// The trip being planned: its places and options, and asking for its routes.

import { call } from "./api.js";
import { byId, el } from "./dom.js";
import { pointsOf } from "./map.js";
import { ProfileChart } from "./profile.js";
import { account, failure, hint, isSameRoute } from "./result.js";

const CONDITIONS = ["vehicle", "payload_kg", "temperature_c", "departure"];
const SUGGESTIONS = 12;

const asText = (place) => `${place.lat.toFixed(5)}, ${place.lng.toFixed(5)}`;
const asJson = (place) => ({ lat: +place.lat.toFixed(6), lon: +place.lng.toFixed(6) });

export class Trip {
  /** `onConditions` is called when an option changes that the roads' costs depend on. */
  constructor(view, onConditions) {
    this.view = view;
    this.form = byId("trip");
    this.chart = new ProfileChart((place) => view.markOnRoute(place));
    this.places = [null, null];
    view.map.on("click", ({ latlng, originalEvent }) => this.add(latlng, originalEvent.shiftKey));
    byId("swap").onclick = () => this.setPlaces(this.places.toReversed());
    byId("clear").onclick = () => this.setPlaces([null, null]);
    byId("soc").oninput = () => this.showOptions();
    for (const [input, index] of [[byId("origin"), 0], [byId("destination"), -1]]) {
      input.oninput = () => this.suggest(input.value);
      input.onfocus = () => input.select();
      input.onchange = () => this.type(index, input.value.trim());
    }
    this.form.onsubmit = (event) => event.preventDefault();
    this.form.onchange = ({ target }) => {
      if (!target.name || !this.form.reportValidity()) return;
      if (CONDITIONS.includes(target.name)) onConditions();
      this.plan();
    };
    this.showOptions();
  }

  /** The filled-in fields, under their names in the API. */
  options() {
    const value = (field) => ({ checkbox: field.checked, number: +field.value, range: +field.value })[field.type] ?? field.value;
    const filled = [...this.form.elements].filter((field) => field.name && field.value !== "");
    return Object.fromEntries(filled.map((field) => [field.name, value(field)]));
  }

  conditions() {
    return Object.fromEntries(Object.entries(this.options()).filter(([name]) => CONDITIONS.includes(name)));
  }

  showOptions() {
    byId("soc-text").value = `${byId("soc").value}%`;
    byId("vehicle-text").textContent = byId("vehicle").value;
  }

  add(place, isStop) {
    const { places } = this;
    if (isStop && places[0] && places.at(-1)) this.setPlaces(places.toSpliced(-1, 0, place));
    else this.setPlaces(places.with(places[0] ? -1 : 0, place));
  }

  suggest(text) {
    const names = [...(this.view.roads?.byName.keys() ?? [])];
    const found = names.filter((name) => name.toLowerCase().includes(text.trim().toLowerCase()));
    byId("streets").replaceChildren(...found.slice(0, SUGGESTIONS).map((name) => new Option("", name)));
    return found.find((name) => name.length === text.trim().length) ?? found[0];
  }

  type(index, text) {
    const [, lat, lon] = text.match(/^(-?\d+(?:\.\d+)?)[,\s]+(-?\d+(?:\.\d+)?)$/) ?? [];
    const place = !text ? null : lat ? L.latLng(+lat, +lon) : this.view.roads?.street(this.suggest(text));
    if (text && !place) {
      this.show([el("p.note.fault", `No street's name contains “${text}”. Type part of a name, or “lat, lon”.`)]);
      return;
    }
    this.setPlaces(this.places.with(index, place));
    if (place && !lat) this.view.reveal([place]);
  }

  setPlaces(places) {
    this.places = places;
    const { roads } = this.view;
    for (const [input, place] of [[byId("origin"), places[0]], [byId("destination"), places.at(-1)]]) {
      input.title = place ? asText(place) : "";
      input.value = (place && roads?.name[roads.nearest(place, 16, 60)]) || input.title;
    }
    this.view.showPlaces(places, (index, place) => this.setPlaces(place ? places.with(index, place) : places.toSpliced(index, 1)));
    this.plan({ reveal: true });
  }

  async plan({ reveal = false } = {}) {
    this.showOptions();
    this.asking?.abort();
    const { signal } = (this.asking = new AbortController());
    if (this.places.includes(null)) return this.show([hint(Boolean(this.places[0]))]);
    const [origin, ...via] = this.places.map(asJson);
    const wanted = { ...this.options(), origin, destination: via.pop(), via };
    const routes = [{ ...wanted, profile: true }, { ...wanted, objective: "time", explore: false }];
    byId("result").ariaBusy = "true";
    const answers = await call("routes/batch", { body: JSON.stringify({ routes }), signal }).then(
      (batch) => batch.routes,
      (error) => [{ error: "failed", detail: error.message }],
    );
    if (signal.aborted) return;
    const [route, fastest] = answers.map((answer) => (answer.error ? null : answer));
    if (!route) return this.show([failure(answers[0], (percent) => this.setCharge(percent))]);
    this.show(account(route, fastest), route, fastest && !isSameRoute(route, fastest) ? fastest : null);
    if (reveal) this.view.reveal([...this.places, ...pointsOf(route)]);
  }

  setCharge(percent) {
    byId("soc").value = percent;
    this.plan();
  }

  show(elements, route = null, fastest = null) {
    byId("result").replaceChildren(...elements);
    byId("result").ariaBusy = "false";
    this.view.showRoutes(route, fastest);
    this.chart.show(route, this.options().reserve_percent, this.hasHeights);
  }
}
