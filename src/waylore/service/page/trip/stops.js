// The list of stops. A row lasts as long as its stop, so that it keeps the focus.

import { byId, el, fill, iconButton } from "../dom.js";
import { flawOf, showText, textOf } from "../fields.js";
import { charge, clock, coordinates, distance } from "../format.js";
import { follow, state, update } from "../state.js";
import { PlaceField } from "./search.js";
import {
  VISIT_FIELDS,
  addStop,
  changeStop,
  isVisit,
  moveStop,
  newStop,
  removeStop,
  stopMark,
  stopName,
  tripFields,
} from "./trip.js";

export const FAR_FROM_ROAD_M = 100;

/** What the stop is called: as typed, or else after the nearest road that has a name. */
export function stopLabel(stop, roads) {
  if (stop.text || stop.lat === null) return stop.text;
  return (
    roads?.name[roads.nearest(L.latLng(stop.lat, stop.lon), 16, 60, (road) => roads.name[road])] || coordinates(stop)
  );
}

export const pinOf = (s, index) =>
  el(`span.pin${stopMark(s, index) === "B" ? ".destination" : ""}`, { "aria-hidden": "true" }, stopMark(s, index));
const arrivalText = (verb, { arrival, arrival_soc_percent }) =>
  `${verb} ${clock(arrival)} with ${charge(arrival_soc_percent)}`;

class Row {
  constructor({ id }) {
    this.field = new PlaceField(id);
    this.pin = el("span");
    this.up = iconButton("up", "", () => moveStop(this.index, this.index - 1));
    this.down = iconButton("down", "", () => moveStop(this.index, this.index + 1));
    this.remove = iconButton("close", "", () => removeStop(this.index));
    this.inputs = Object.fromEntries(
      Object.entries(VISIT_FIELDS).map(([key, { type, min, max }]) => {
        const oninput = ({ target }) => changeStop({ id }, { [key]: textOf(target) });
        return [key, el("input", { type, min, max, step: "any", placeholder: "0", oninput })];
      }),
    );
    this.visit = el(
      "div.visit",
      el("label", this.inputs.minutes, "min"),
      el("label", { title: "A delivery is negative" }, this.inputs.load_kg, "± kg"),
    );
    this.facts = el("p.facts");
    this.element = el(
      "li",
      this.pin,
      this.field.element,
      this.up,
      this.down,
      this.remove,
      el("div.more", this.visit, this.facts),
    );
  }

  show(s, index) {
    this.index = index;
    const [stop, name, { input }] = [s.stops[index], stopName(s, index), this.field];
    fill(this.pin, pinOf(s, index));
    showText(input, stopLabel(stop, s.roads.value));
    Object.assign(input, {
      ariaLabel: name,
      ariaInvalid: stop.problem ? "true" : null,
      placeholder: `${name}: street or map`,
    });
    for (const [control, label] of [
      [this.up, "Move # up"],
      [this.down, "Move # down"],
      [this.remove, "Remove #"],
    ]) {
      control.title = control.ariaLabel = label.replace("#", name.toLowerCase());
    }
    this.up.disabled = index === 0;
    this.down.disabled = index === s.stops.length - 1;
    this.visit.hidden = !isVisit(s, index);
    this.inputs.minutes.ariaLabel = `Time at stop ${index}, min`;
    this.inputs.load_kg.ariaLabel = `Load change at stop ${index}, ± kg. A delivery is negative`;
    for (const [key, each] of Object.entries(this.inputs)) {
      showText(each, stop[key]);
      each.ariaInvalid = flawOf(VISIT_FIELDS[key], stop[key]) ? "true" : null;
    }
    const route = s.plan.isCurrent && s.plan.value;
    const [leg, awayM] = route ? [route.legs[index - 1], route.waypoints[index]?.distance_m] : [];
    fill(
      this.facts,
      route && el("span", leg ? arrivalText("Arrives", leg) : `Leaves ${clock(route.departure)}`),
      route && index === 0 && s.trip.round_trip && el("span", arrivalText("· back", route.legs.at(-1))),
      awayM > FAR_FROM_ROAD_M && el("span.warning", `${distance(awayM)} from the road`),
    );
  }
}

export function showStops() {
  const list = byId("stops");
  let rows = new Map();
  let isAdding = false;
  follow(
    (s) => [s.stops, s.trip.round_trip, s.plan, s.roads.value],
    (stops) => {
      const [old, focused] = [rows, document.activeElement];
      const hadFocus = list.contains(focused);
      rows = new Map(stops.map((stop) => [stop.id, old.get(stop.id) ?? new Row(stop)]));
      const ordered = [...rows.values()];
      if (`${[...rows.keys()]}` !== `${[...old.keys()]}`)
        fill(
          list,
          ordered.map(({ element }) => element),
        );
      ordered.forEach((row, index) => row.show(state, index));
      if (isAdding) rows.get(stops.find(({ id }) => !old.has(id)).id).field.input.focus();
      else if (hadFocus && !focused.isConnected) byId("add-stop").focus();
      else if (hadFocus && focused.disabled) focused.parentElement.querySelector("button:enabled").focus();
      else if (hadFocus) focused.focus();
      isAdding = false;
    },
  );
  byId("add-stop").onclick = () => {
    isAdding = true;
    addStop();
  };
  byId("reverse").onclick = () => update({ stops: state.stops.toReversed() });
  byId("clear").onclick = () =>
    update({ stops: [newStop(), newStop()], trip: { ...tripFields.defaults, vehicle: state.trip.vehicle } });
}
