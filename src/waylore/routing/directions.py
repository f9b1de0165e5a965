"""Turn-by-turn directions for a route."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from waylore.arrays import Floats, Ints
from waylore.energy.turns import BEARING_M
from waylore.roads.network import Network
from waylore.routing.instructions import instruction, road_label
from waylore.routing.manoeuvres import Junctions, Manoeuvre, is_same_road, modifier_of
from waylore.routing.observations import NO_FLOATS, NO_INTS
from waylore.routing.route import Route
from waylore.routing.tracing import Trace

_ONE_JUNCTION_M = 30.0
"""A driver takes two manoeuvres this close as one, as across the middle of a divided road."""
_SLIP_ROAD_M = 150.0
_U_TURN_DEG = 150.0
_TURNING = {"turn", "continue", "end of road", "fork", "new name"}


@dataclass(frozen=True)
class Step:
    """A manoeuvre, and the drive from it to the next. `type` and `modifier` are those of OSRM's API."""

    instruction: str
    type: str
    modifier: str | None
    name: str
    ref: str
    """The road's number."""
    exit: int | None
    """Which exit of a roundabout to take."""
    ferry: bool
    lat: float
    lon: float
    bearing_before_deg: int
    bearing_after_deg: int
    length_m: float
    duration_s: float
    energy_wh: float
    leg: int
    """The index of its leg."""
    point: int
    """Where it lies among the coordinates of the route's geometry."""


def _at_junctions(junctions: Junctions, edges: list[int]) -> list[Manoeuvre]:
    found = [Manoeuvre(0, "depart", None)]
    circling, n_exits = junctions.network.roundabout[edges].tolist(), 0
    for part, (before, after) in enumerate(pairwise(edges), 1):
        passage = junctions.passage(before, after)
        if circling[part - 1] and circling[part]:
            n_exits += passage.passes_an_exit
        elif circling[part]:
            found.append(Manoeuvre(part, "roundabout", modifier_of(passage.angle_deg)))
            n_exits = int(passage.passes_an_exit)
        elif circling[part - 1]:
            exit_number = n_exits + 1 if found[-1].type == "roundabout" else None
            found[-1] = found[-1]._replace(exit=exit_number)
            found.append(Manoeuvre(part, "exit roundabout", modifier_of(passage.angle_deg), exit=exit_number))
        elif passage.told:
            found.append(Manoeuvre(part, *passage.told, passage.angle_deg))
    return found


def _as_one(
    network: Network, edges: list[int], first: Manoeuvre, second: Manoeuvre, is_unnamed: bool
) -> Manoeuvre | None:
    """Two close turns as one, if they make a U-turn, or go the same way with an unnamed road between."""
    angle_deg = first.angle_deg + second.angle_deg
    is_same = is_same_road(network, edges[first.part - 1], edges[second.part])
    if is_same and abs(angle_deg) >= _U_TURN_DEG:
        return Manoeuvre(first.part, "continue", "uturn", angle_deg)
    if not is_unnamed or first.angle_deg * second.angle_deg <= 0:
        return None
    kind = "end of road" if first.type == "end of road" else "turn"
    return Manoeuvre(first.part, kind, modifier_of(angle_deg), angle_deg)


def _simplified(
    network: Network, edges: list[int], along_m: Floats, found: list[Manoeuvre]
) -> list[tuple[Manoeuvre, int]]:
    """The manoeuvres worth telling, each with the edge whose name it gives."""
    told = [(found[0], edges[0])]
    for this in found[1:]:
        (last, named), edge = told[-1], edges[this.part]
        gap_m = along_m[this.part] - along_m[last.part]
        is_unnamed = not network.name.item(named)
        is_slip_road = is_unnamed and network.is_link[named] and gap_m < _SLIP_ROAD_M
        is_close = gap_m < _ONE_JUNCTION_M
        are_close_turns = is_close and {last.type, this.type} <= _TURNING
        are_close_turns &= "uturn" not in (last.modifier, this.modifier)
        if this.type == "exit roundabout" and last.type == "roundabout":
            told[-1:] = [(last, edge), (this, edge)]
        elif this.type == "new name" and (not network.name.item(edge) or is_same_road(network, named, edge)):
            continue
        elif this.type == "new name" and (is_close or is_slip_road) and last.part:
            # The last step names this road instead of the short piece before it.
            if last.type == "exit roundabout" and told[-2][0].type == "roundabout":
                told[-2] = told[-2][0], edge
            told[-1] = last._replace(type="turn") if last.type == "continue" else last, edge
            if last.type == "new name" and is_same_road(network, told[-2][1], edge):
                told.pop()
        elif are_close_turns and last.type == "new name":
            told[-1] = this, edge
        elif are_close_turns and (joined := _as_one(network, edges, last, this, is_unnamed)):
            told[-1] = joined, edge
        else:
            told.append((this, edge))
    return told


def _bearings_deg(trace: Trace, at: Ints) -> list[list[int]]:
    """Up to those points and on from them, over a few metres. The line's ends have 0 on their open side."""
    along_m = np.append(0.0, np.cumsum(trace.step_length_m))
    places_m = along_m[at] + np.array([[-BEARING_M], [0.0], [BEARING_M]])
    north, east = (np.diff(np.interp(places_m, along_m, axis), axis=0) for axis in trace.points.T[:2])
    degrees = np.degrees(np.arctan2(east * math.cos(math.radians(trace.points.item(0))), north))
    rows: list[list[int]] = (degrees.round().astype(np.int64) % 360).T.tolist()
    return rows


def directions(
    route: Route, junctions: Junctions, arrival: str, leg: int = 0, first_point: int = 0
) -> list[Step]:
    """The steps of one drive, from "depart" to "arrive", whose instruction is `arrival`."""
    network, edges = route.tracer.network, route.edges.tolist()
    totals = np.zeros((len(edges) + 1, 3))
    totals[1:] = np.cumsum([route.edge_length_m, route.edge_duration_s, route.edge_energy_wh], axis=1).T
    if edges:
        trace = route.tracer.trace(route.edges, route.starts, route.fractions)
        told = _simplified(network, edges, totals[:, 0], _at_junctions(junctions, edges))
    else:
        trace, told = Trace(route.points[:1], NO_INTS, NO_FLOATS), [(Manoeuvre(0, "depart", None), -1)]
    told.append((Manoeuvre(len(edges), "arrive", None), edges[-1] if edges else -1))
    parts = [this.part for this, _ in told]
    at = trace.step_part.searchsorted(parts)
    places, bearings = trace.points[at, :2].round(7).tolist(), _bearings_deg(trace, at)
    drives = np.diff(totals[[*parts, len(edges)]], axis=0).tolist()
    steps = []
    for (this, edge), point, place, bearing, drive in zip(
        told, at.tolist(), places, bearings, drives, strict=True
    ):
        name, ref = (network.name.item(edge), network.ref.item(edge)) if edges else ("", "")
        name, is_ferry = "" if name == ref else name, bool(edges) and network.ferry.item(edge)
        if this.type == "arrive" or not edges:
            text = arrival if this.type == "arrive" else "Stay where you are"
        else:
            text = instruction(
                this.type, this.modifier, road_label(name, ref), bearing[1], this.exit, is_ferry
            )
        steps.append(
            Step(
                instruction=text,
                type=this.type,
                modifier=this.modifier,
                name=name,
                ref=ref,
                exit=this.exit,
                ferry=is_ferry,
                lat=place[0],
                lon=place[1],
                bearing_before_deg=bearing[0],
                bearing_after_deg=bearing[1],
                length_m=drive[0],
                duration_s=drive[1],
                energy_wh=drive[2],
                leg=leg,
                point=first_point + point,
            )
        )
    return steps
